# Time queries and the layout check, where they depend on connections, locks or the version.
use strict;
use warnings;

use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main', conf => "timezone = 'UTC'\nautovacuum = off");
my $version = $node->sql('SHOW server_version_num') / 10_000;

my $events = <<~'SQL';
	CREATE TABLE events (id bigint PRIMARY KEY DEFAULT snowid_next(), n int);
	INSERT INTO events
	SELECT snowid_min(timestamptz '2024-01-01' + n * interval '1 hour'), n FROM generate_series(0, 4999) n;
	CREATE TABLE posts (LIKE events INCLUDING ALL,
	                    created_at timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED);
	INSERT INTO posts TABLE events;
	CREATE VIEW dated AS SELECT *, snowid_time(id) AS created_at FROM events;
	CREATE TABLE likes (id bigint PRIMARY KEY DEFAULT snowid_next('js53'));
	INSERT INTO likes DEFAULT VALUES;
	ANALYZE events, posts;
	SQL
$node->sql($events);

# Each call of sql() is a new connection, which has not loaded the library.
for my $query (
	q{SELECT * FROM events WHERE snowid_time(id) < '2024-01-02'},
	q{SELECT * FROM events WHERE (snowid_decode(id)).created_at::date = '2024-01-02'},
	q{SELECT * FROM events WHERE snowid_between(id, (SELECT now()), now())},
	q{SELECT * FROM dated ORDER BY created_at DESC LIMIT 10},
	q{SELECT max(snowid_time(id)) FROM events}
  )
{
	like($node->sql("EXPLAIN $query"), qr/(using|on) \w+_pkey/, "as a first query: $query");
}
my $dump = $node->basedir . '/dump';

is($node->sql(<<~'SQL'), 24, 'parallel workers compute the bounds');
	SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
	SET enable_indexscan = off; SET enable_bitmapscan = off; SET parallel_leader_participation = off;
	SET TimeZone = 'Europe/Paris';
	SELECT count(*) FROM events WHERE snowid_time(id)::date = '2024-03-30';
	SQL

# Planning reads the definitions of tables that the query does not need.
$node->sql(<<~'SQL');
	CREATE TABLE parted (LIKE posts INCLUDING GENERATED, FOREIGN KEY (id) REFERENCES events)
	    PARTITION BY RANGE (id);
	CREATE TABLE early PARTITION OF parted FOR VALUES FROM (MINVALUE) TO (snowid_min('2024-02-01'));
	CREATE TABLE late PARTITION OF parted FOR VALUES FROM (snowid_min('2024-02-01')) TO (MAXVALUE);
	INSERT INTO parted TABLE events;
	SQL
my $holder = $node->background_psql('postgres');
$holder->query_safe('BEGIN; LOCK events, late');
is( $node->sql(
		<<~'SQL'), "24\n24", 'neither a pruned partition nor a referenced table is waited for');
	SET lock_timeout = '10s'; LOAD 'snowid';
	SELECT count(*) FROM parted WHERE snowid_time(id) < '2024-01-02';
	SELECT count(*) FROM parted WHERE created_at < '2024-01-02';
	SQL
$holder->quit;

SKIP:
{
	skip 'MERGE came with 15', 1 if $version < 15;
	like($node->sql(<<~'SQL'), qr/(using|on) events_pkey/, 'MERGE uses the key');
		EXPLAIN MERGE INTO events USING (VALUES (1), (2)) v (n)
		ON events.n = v.n AND snowid_time(id) < '2024-01-02' WHEN MATCHED THEN DELETE
		SQL
}

SKIP:
{
	skip 'SET EXPRESSION came with 17', 1 if $version < 17;
	is( $node->sql(
			<<~'SQL'), "24\n4280", 'a pruned partition that gets its own expression is noticed');
		LOAD 'snowid';
		PREPARE old AS SELECT count(*) FROM parted WHERE created_at < '2024-01-02';
		EXECUTE old;
		ALTER TABLE late ALTER created_at SET EXPRESSION AS ('2000-01-01Z');
		EXECUTE old;
		SQL
}

SKIP:
{
	skip 'postgres_fdw is not installed', 2
	  unless $node->sql(q{SELECT 1 FROM pg_available_extensions WHERE name = 'postgres_fdw'});
	$node->sql('CREATE DATABASE remote');
	$node->sql("CREATE EXTENSION snowid; $events", 'remote');
	$node->sql(<<~"SQL");
		CREATE EXTENSION postgres_fdw;
		CREATE SERVER remote FOREIGN DATA WRAPPER postgres_fdw
		    OPTIONS (host '@{[ $node->host ]}', port '@{[ $node->port ]}', dbname 'remote', extensions 'snowid');
		CREATE USER MAPPING FOR CURRENT_USER SERVER remote;
		CREATE FOREIGN TABLE far (id bigint) SERVER remote OPTIONS (table_name 'events');
		SQL
	like(
		$node->sql(q{EXPLAIN VERBOSE SELECT * FROM far WHERE snowid_time(id) < '2024-01-02'}),
		qr/Remote SQL: .* WHERE \(\(id <= \d+/,
		'a foreign server gets constant bounds'
	);
	is($node->sql(<<~'SQL'), "24\n24", 'and works out the others');
		SELECT count(*) FROM far WHERE snowid_time(id) < (SELECT timestamptz '2024-01-02');
		SELECT count(*) FROM far WHERE snowid_between(id, (SELECT timestamptz '2024-01-02'), '2024-01-03');
		SQL
}

# Version 1.0's SQL lacks what a rewritten query calls, and its users could forget a layout.
$node->sql('CREATE DATABASE old');
$node->sql(<<~"SQL", 'old');
	CREATE EXTENSION snowid VERSION '1.0';
	SET check_function_bodies = off;
	$events
	ALTER TABLE likes ADD created_at timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED;
	CREATE INDEX ON likes (snowid_time(id));
	CREATE MATERIALIZED VIEW liked AS SELECT snowid_time(id) FROM likes;
	CREATE FUNCTION inlined(n int) RETURNS int RETURN n;
	SQL
my $counts = <<~'SQL';
	SELECT count(*) FROM dated WHERE created_at < '2024-01-02' AND inlined(n) >= 0;
	SELECT count(*) FROM posts WHERE created_at::date = '2024-01-02';
	SELECT (snowid_decode(id)).sequence FROM events ORDER BY snowid_time(id), inlined(n) LIMIT 1;
	SELECT count(*) FROM liked;
	SQL
is($node->sql($counts, 'old'), "24\n24\n0\n1", "version 1.0's SQL works");

$node->sql('CREATE DATABASE restored');
$node->command_ok([ qw(pg_dump -Fc -f), $dump, 'old' ], 'it is dumped');
$node->command_ok(
	[ qw(pg_restore --exit-on-error -d restored), $dump ],
	'the dump restores, forgotten layouts and all'
);
$node->sql('ALTER EXTENSION snowid UPDATE', 'old');

for my $database (qw(old restored))
{
	is($node->sql($counts, $database), "24\n24\n0\n1", "$database: the same answers");
	like(
		$node->sql(q{EXPLAIN SELECT * FROM dated WHERE created_at < '2024-01-02'}, $database),
		qr/(using|on) events_pkey/,
		"$database: a view made under 1.0 uses the key"
	);
	$node->fails_with(
		'REFRESH MATERIALIZED VIEW liked',
		'22023',
		'needs the layout',
		"$database: the mistake is now refused",
		database => $database
	);
}

$node->sql('CREATE DATABASE without');
is( $node->sql(
		<<~'SQL', 'without'), 1, "a user's function of the same name is not taken for snowid's");
	LOAD 'snowid';
	CREATE FUNCTION snowid_time(id bigint, layout text DEFAULT '') RETURNS timestamptz
	    IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN to_timestamp(-id); END';
	CREATE FUNCTION inlined(n bigint) RETURNS bigint RETURN n;
	CREATE TABLE t AS SELECT generate_series(0::bigint, 1) AS id;
	SELECT inlined(id) FROM t ORDER BY snowid_time(id) LIMIT 1;
	SQL

done_testing();
