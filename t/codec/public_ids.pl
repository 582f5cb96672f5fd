# What docs/public-ids.md says: its test vectors, where the key stays, and rotation.
use strict;
use warnings;

use Docs qw(code_blocks);
use PostgreSQL::Test::Utils qw(run_command slurp_file);
use SnowidNode;
use Test::More;

my ($modules) = run_command([qw(pg_config --pkglibdir)]);
plan skip_all => 'this PostgreSQL lacks its contrib modules' unless glob "$modules/auto_explain.*";

my $page = 'docs/public-ids.md';
my $node = SnowidNode->primary('main', conf => <<~'CONF');
	shared_preload_libraries = 'pg_stat_statements, auto_explain'
	pg_stat_statements.track = all
	log_statement = all
	auto_explain.log_min_duration = 0
	auto_explain.log_nested_statements = on
	auto_explain.log_verbose = on
	CONF

sub recipe
{
	my ($text) = @_;

	return code_blocks($page, 'sql', $text);
}

sub as_web
{
	my ($sql, $database) = @_;

	return join '',
	  ($node->psql($database // 'postgres', "SET ROLE web; SET app.tenant = 'acme'; $sql"))[ 1, 2 ];
}

sub dump_of
{
	my (@options) = @_;

	return (run_command([ 'pg_dump', @options, $node->connstr('postgres') ]))[0];
}

my @vectors = slurp_file($page) =~ tr/`//dr =~ /^\| (\d+ \|.*) \|$/gm;
is(scalar @vectors, 7, 'the page has its test vectors');
for my $vector (@vectors)
{
	my ($id, $key, $prefix, $token) = split / \| /, $vector;

	is( $node->sql(
			"SELECT snowid_to_public($id, '$key', '$prefix'), snowid_from_public('$token', '$key', '$prefix')"
		),
		"$token|$id",
		"vector $token"
	);
}

$node->sql('CREATE EXTENSION pg_stat_statements');
$node->sql(recipe('CREATE SCHEMA private'));
$node->sql(recipe('CREATE POLICY') . recipe('CREATE ROLE web'));
$node->sql(<<~'SQL');
	INSERT INTO private.customers (tenant) SELECT (ARRAY['acme', 'other'])[1 + n % 2] FROM generate_series(1, 1000) n;
	INSERT INTO private.orders (customer, tenant, item) SELECT id, tenant, n FROM private.customers, generate_series(1, 6) n;
	ANALYZE;
	SQL

my $key = $node->sql('SELECT key FROM private.token_key');
my $prepare = recipe('PREPARE');
my $customer = as_web(q{INSERT INTO api.customers (name) VALUES ('Ada') RETURNING id});
my $token = as_web("$prepare EXECUTE add_order('$customer', 'skis')");
my $find = "SELECT id, item FROM api.orders WHERE id = (SELECT api.current_token('$token', 'ord'))";

is(as_web($find), "$token|skis", 'the API role adds a row by tokens, and finds it');
is(as_web("$prepare EXECUTE orders_of('$customer')"), 'skis', '... also through a join');
like(
	as_web("$prepare EXECUTE add_order('$token', 'wax')"),
	qr/violates not-null(?!.*\d{12})/s,
	'a wrong token is refused, without showing an ID'
);
like(as_web("TABLE private.$_"), qr/permission denied/, "it cannot read private.$_")
  for qw(token_key orders);

is(as_web('SELECT count(*) FROM api.orders'), 3001, "it sees only its tenant's rows");
is(as_web("SET app.tenant = 'other'; $_"), '', "... and cannot reach another's by token")
  for $find, "DELETE FROM api.orders WHERE id = '$token' RETURNING id";

my ($after, %paged) = q{'infinity', ''};
while (my @rows = split /\n/,
	as_web(($prepare =~ s/LIMIT 20/LIMIT 700/r) . "EXECUTE next_page($after)"))
{
	$paged{$_}++ for @rows;
	$after = sprintf q{'%3$s', '%1$s'}, (split /\|/, $rows[-1])[ 0 .. 2 ];
}
is_deeply([ values %paged ], [ (1) x 3001 ], 'pages give each row once');

for my $mode (qw(force_custom_plan force_generic_plan))
{
	my $plans = as_web(<<~"SQL");
		SET plan_cache_mode = $mode; $prepare
		EXPLAIN (ANALYZE, VERBOSE) EXECUTE orders_of('$customer');
		EXPLAIN (ANALYZE, VERBOSE) EXECUTE next_page(now(), '');
		EXPLAIN (ANALYZE, VERBOSE) $find;
		SQL

	like($plans, qr/customer_idx.*orders_pkey.*orders_pkey/s, "$mode: they use the indexes");
	unlike($plans, qr/$key|Seq Scan on private.(orders|customers)/,
		"$mode: the plans lack the key");
}

my $visible = as_web(<<~"SQL");
	EXPLAIN (ANALYZE, VERBOSE) TABLE api.orders;
	EXPLAIN (ANALYZE, VERBOSE) $find;
	SELECT pg_get_viewdef('api.orders'), pg_get_functiondef('api.current_token'::regproc);
	SELECT * FROM pg_stats WHERE schemaname = 'private';
	SQL
like($visible, qr/snowid_to_public.*snowid_from_public/s, 'it reads plans and definitions');
unlike($visible, qr/$key|ERROR/, '... which lack the key, as statistics do');

my $statements = $node->sql('SELECT query FROM pg_stat_statements');
like($statements, qr/snowid_from_public/, 'pg_stat_statements has the queries');
unlike($statements, qr/$key/, '... without the key');

$node->fails_with("SELECT snowid_to_public($_) FROM private.token_key",
	'22\d+', 'public ID', "($_) is refused")
  for '-1, key', '1, key, key::text';
unlike(slurp_file($node->logfile),
	qr/$key/, 'the log of statements, plans and errors lacks the key');

$node->sql('CREATE DATABASE restored');
$node->sql(dump_of(), 'restored');
is(as_web($find, 'restored'), "$token|skis", 'a token outlives a dump and restore');
unlike(dump_of('--schema-only'), qr/$key/, 'a dump of the schema lacks the key');

$node->sql(recipe('old_key = key'));
my ($new_token, $item) = split /\|/, as_web($find);
is($item, 'skis', 'after a rotation, an old token works');
isnt($new_token, $token, '... and a new one is given out');
$node->sql(recipe('old_key = NULL'));
is(as_web($find), '', 'once the old key is gone, its token finds nothing');
is(as_web($find =~ s/$token/$new_token/r), "$new_token|skis", '... and the new one works');

# The places that the page warns of.
$node->sql(<<~"SQL");
	CREATE FUNCTION private.folded() RETURNS uuid IMMUTABLE LANGUAGE plpgsql
	    AS 'BEGIN RETURN (SELECT old_key FROM private.token_key); END';
	UPDATE private.token_key SET old_key = '$key';
	CREATE FUNCTION private.written() RETURNS uuid LANGUAGE sql AS \$\$ SELECT '$key'::uuid \$\$;
	ALTER DATABASE postgres SET app.key = '$key';
	SQL
like(slurp_file($node->logfile), qr/$key/, 'a key in a statement reaches the log');
like(
	$node->sql('EXPLAIN VERBOSE SELECT snowid_to_public(id, private.folded()) FROM private.orders'),
	qr/$key/, 'an immutable function puts the key in plans'
);
like(as_web("SELECT prosrc FROM pg_proc WHERE proname = 'written'"),
	qr/$key/, 'any role reads a key in a function');
is(as_web('SHOW app.key'), $key, '... or in a setting');
unlike(dump_of(), qr/app\.key/, '... which a plain dump leaves out');

done_testing();
