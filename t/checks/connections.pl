# The checks, where they depend on what a connection has loaded, on the version or on other extensions.
use strict;
use warnings;

use PostgreSQL::Test::Utils qw(run_command);
use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main', conf => "shared_preload_libraries = ''");
my $time = 'created_at timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED';

$node->sql(<<~'SQL');
	CREATE TABLE likes (id bigint PRIMARY KEY DEFAULT snowid_next('js53'));
	INSERT INTO likes DEFAULT VALUES;
	CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowid_next());
	INSERT INTO orders VALUES (1), (snowid_min('2024-01-01'));
	SQL

# Each statement has a new connection, which has not loaded the library.
$node->fails_with($_, '22023', 'needs the layout of column likes.id', $_)
  for (
	q{DELETE FROM likes WHERE id < snowid_min('2024-01-01')},
	q{DELETE FROM likes WHERE abs(id) < snowid_at(now() - interval '1 day')},
	q{WITH c AS (SELECT * FROM snowid_min(now() - interval '90 days') cutoff) DELETE FROM likes USING c WHERE id < cutoff},
	q{WITH c AS (SELECT * FROM snowid_min('2024-01-01') cutoff) DELETE FROM likes USING c WHERE id < cutoff},
	"ALTER TABLE likes ADD $time"
  );

my @purges = (
	q{DELETE FROM orders WHERE id < snowid_min('2020-01-01')},
	q{DELETE FROM orders WHERE id < snowid_min('2020-01-01', 'default')},
	q{DELETE FROM orders WHERE id IN (SELECT id FROM orders WHERE id < snowid_min(now()) LIMIT 5)},
	q{WITH c AS (SELECT * FROM snowid_min('2020-01-01') cutoff) DELETE FROM orders USING c WHERE id < cutoff},
	q{INSERT INTO orders VALUES (1) ON CONFLICT (id) DO UPDATE SET id = 2 WHERE orders.id < snowid_min(now(), 'default')},
	q{LOAD 'snowid'; WITH u AS (INSERT INTO orders VALUES (1) ON CONFLICT (id) DO UPDATE SET id = 2 WHERE snowid_time(orders.id, 'default') < now()) SELECT},
	"ALTER TABLE orders ADD $time"
);
my $merge =
  q{MERGE INTO orders o USING orders s ON o.id = s.id WHEN MATCHED AND o.id %s snowid_min('2020-01-01') THEN DELETE};
if ($node->pg_version >= 15)
{
	push @purges, sprintf $merge, '<';
	is($node->sql(sprintf "BEGIN; $merge; TABLE orders", '>'), 1, 'MERGE works on a recent range');
}
$node->fails_with($_, '22008', 'has no time', $_) for @purges;
is($node->sql('SELECT snowid_time(id) IS NULL FROM orders ORDER BY snowid_time(id) DESC'),
	"f\nt", 'a first query shows no date, and sorts that row as the oldest');

SKIP:
{
	skip 'postgres_fdw is not installed', 1
	  unless $node->sql(q{SELECT 1 FROM pg_available_extensions WHERE name = 'postgres_fdw'});
	$node->sql(<<~"SQL");
		CREATE EXTENSION postgres_fdw;
		CREATE SERVER self FOREIGN DATA WRAPPER postgres_fdw
		    OPTIONS (host '@{[ $node->host ]}', port '@{[ $node->port ]}', dbname 'postgres');
		CREATE USER MAPPING FOR CURRENT_USER SERVER self;
		CREATE FOREIGN TABLE far (id bigint) SERVER self OPTIONS (table_name 'orders');
		SQL
	$node->fails_with(q{DELETE FROM far WHERE id < snowid_min('2020-01-01')},
		'22008', 'has no time', 'a purge is not sent whole to a foreign server');
}

subtest 'a generated time' => sub {
	my (undef, undef, $warning) = $node->psql('postgres', <<~"SQL");
		CREATE ROLE maker; CREATE SCHEMA first AUTHORIZATION maker; CREATE SCHEMA second;
		SET ROLE maker; CREATE TABLE first.posts (id bigint PRIMARY KEY, $time); INSERT INTO first.posts VALUES (1);
		SQL
	like($warning, qr/WARNING: .* needs snowid to be preloaded/, 'warns without preloading');

	is(($node->psql('postgres', <<~'SQL'))[2], '', 'leaves nothing behind its table');
		ALTER TABLE first.posts OWNER TO CURRENT_USER;
		ALTER TABLE first.posts SET SCHEMA second;
		DROP SCHEMA first; DROP ROLE maker;
		SQL

	$node->append_conf('postgresql.conf', "shared_preload_libraries = 'snowid'");
	$node->restart;
	is(($node->psql('postgres', "CREATE TABLE quiet (id bigint, $time)"))[2],
		'', 'and does not with it');
	like($node->sql('EXPLAIN SELECT * FROM second.posts WHERE created_at < now()'),
		qr/id <=/, 'a first query then uses the key');
	$node->fails_with('DELETE FROM second.posts WHERE created_at < now()',
		'22008', 'has no time', 'and is checked');

	my ($dump) = run_command([ 'pg_dump', $node->connstr('postgres') ]);
	$node->sql('CREATE DATABASE copy');
	$node->sql($dump, 'copy');
	is($node->sql('SELECT id FROM second.posts', 'copy'), 1, 'a dump with a fixture restores');
};

done_testing();
