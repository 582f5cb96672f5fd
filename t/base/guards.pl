# What an ordinary role cannot do: change the identity, write a mark or redirect a function.
use strict;
use warnings;

use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main', conf => 'snowid.datacenter_id = 2');
my $identity = 2 * 32 + 1;
my $preloaded = $ENV{SNOWID_PRELOAD};

$node->sql(<<~'SQL');
	CREATE ROLE app LOGIN;
	GRANT ALL ON SCHEMA public TO app;
	GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO app;
	GRANT ALL ON ALL TABLES IN SCHEMA public TO app;
	CREATE FUNCTION nested_worker() RETURNS int PARALLEL SAFE LANGUAGE plpgsql
	    AS 'BEGIN RETURN snowid_worker(snowid_next()); END';
	SQL

# Nested, the call loads the library in the parallel worker only.
my $in_parallel =
  'SET ' . ($node->pg_version >= 16 ? 'debug_parallel_query' : 'force_parallel_mode') . ' = on;';
my %calls = (
	'in the session' => 'SELECT snowid_worker(snowid_next())',
	'in a parallel worker' => "$in_parallel SELECT snowid_worker(snowid_next())",
	'nested in a parallel worker' => "$in_parallel SELECT nested_worker()"
);

# The error of statements that the role runs, or else their output.
sub as_app
{
	my ($sql, $database) = @_;
	my ($failed, $output, $error) =
	  $node->psql($database // 'postgres', $sql, extra_params => [qw(-U app)]);

	return $failed ? $error : $output;
}

subtest 'with no interference' => sub {
	is(as_app($calls{$_}), $identity, "the identity holds $_") for sort keys %calls;
	like(as_app("$in_parallel EXPLAIN SELECT nested_worker()"),
		qr/Gather/, 'and the plan is parallel');
};

# Until the library loads, PostgreSQL accepts any value as a placeholder.
for my $setting (qw(snowid.worker_id snowid.datacenter_id))
{
	my $refused = $preloaded ? qr/"$setting" cannot be changed now/ : qr/$setting was rejected/;

	subtest "SET $setting" => sub {
		like(
			as_app("SELECT snowid_next(); SET $setting = 9"),
			qr/cannot be changed now/,
			'is refused once the library is loaded'
		);
		like(
			as_app("SET $setting = 9; $calls{$_}"),
			qr/\A$identity\z|$refused|worker_id is not set/,
			"gives no other identity $_"
		) for sort keys %calls;
	};

	subtest "$setting in PGOPTIONS" => sub {
		local $ENV{PGOPTIONS} = "-c $setting=9";
		like(as_app($calls{$_}), $refused, "is refused $_") for sort keys %calls;
	};

	subtest "ALTER ROLE SET $setting" => sub {
		my $alter = "ALTER ROLE app SET $setting = 9";

		like(as_app($alter), qr/permission denied|cannot be changed now/, 'is refused to the role');
		my (undef, undef, $error) = $node->psql('postgres', $alter);
		return like($error, $refused, 'and to a superuser') if $preloaded;

		like(as_app($calls{$_}), $refused, "by a superuser is refused $_") for sort keys %calls;
		$node->sql('ALTER ROLE app RESET ALL');
	};
}

subtest 'the mark' => sub {
	my $marks = $node->marks;
	my $setval = q{SELECT setval('snowid_internal.mark', 1)};

	like(as_app($_), qr/permission denied|must be owner/, "is safe from $_")
	  for $setval, q{SELECT nextval('snowid_internal.mark')},
	  'ALTER SEQUENCE snowid_internal.mark RESTART',
	  'DELETE FROM snowid_internal.backfill';
	is($node->marks, $marks, 'and has not moved');

	$node->sql('GRANT pg_write_all_data TO app');
	is(as_app($setval), 1, 'but is open to pg_write_all_data');
	$node->sql('REVOKE pg_write_all_data FROM app');
};

subtest 'look-alikes on the search_path, with the extension in an oddly named schema' => sub {
	my $schema = q{"it's ""odd"""};

	$node->sql('CREATE DATABASE odd OWNER app');
	$node->sql(
		"CREATE SCHEMA $schema; GRANT USAGE ON SCHEMA $schema TO app; CREATE EXTENSION snowid SCHEMA $schema",
		'odd'
	);
	is(as_app(<<~"SQL", 'odd'), 't|t|t', 'change no result');
		CREATE SCHEMA app;
		SET search_path = app, pg_catalog, $schema;
		CREATE SEQUENCE mark START 9000000000000;
		CREATE TEMP TABLE backfill (first_id bigint, taken bigint);
		CREATE FUNCTION never(bigint, bigint) RETURNS boolean RETURN false;
		CREATE OPERATOR >= (FUNCTION = never, LEFTARG = bigint, RIGHTARG = bigint);
		SELECT snowid_between(snowid_next(), '2020-01-01', now() + '1 min'),
		       snowid_between(snowid_at('2020-01-01'), '2020-01-01', '2020-01-02'),
		       NOT EXISTS (SELECT FROM backfill);
		SQL
	isnt($node->database_mark('odd'), 0, 'and the real mark is written');
};

done_testing();
