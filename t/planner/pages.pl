# Each query in queries.sql gives the same rows on the key as on an indexed created_at, from about as few pages.
use strict;
use warnings;

use FindBin;

use PostgreSQL::Test::Utils qw(slurp_file);
use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main', conf => <<~'CONF');
	shared_preload_libraries = 'snowid'
	timezone = 'UTC'
	random_page_cost = 1.1
	autovacuum = off
	jit = off
	max_parallel_workers_per_gather = 0
	CONF

my $generated = 'created_at timestamptz NOT NULL GENERATED ALWAYS AS (snowid_time(id)) STORED';

# Each schema has "posts" and "archive".  In "plain", the reference, the time is an ordinary column.
sub make_schema
{
	my ($schema, $time, $also) = @_;
	my $columns = 'id, author, title' . ($schema eq 'plain' ? ', created_at' : '');
	my $ordered = $schema eq 'plain' ? 'created_at' : 'id';

	$node->sql(<<~"SQL") for qw(posts archive);
		CREATE SCHEMA IF NOT EXISTS $schema; SET search_path = $schema, public;
		CREATE TABLE $_ (id bigint PRIMARY KEY, author int NOT NULL, title text, $time);
		INSERT INTO $_ SELECT $columns FROM source WHERE (created_at >= '2024-01-01') = ('$_' = 'posts');
		CREATE INDEX ON $_ (author, $ordered);
		@{[ $also =~ s/<table>/$_/gr ]};
		SQL
	return $node->sql(<<~"SQL");
		SET search_path = $schema, public;
		CREATE VIEW everything AS TABLE posts UNION ALL TABLE archive;
		SQL
}

# Three rows share each time.
$node->sql(<<~'SQL');
	CREATE TABLE source AS
	SELECT snowid_min(created_at) + n % 3 AS id, n % 200 AS author, md5(n::text) AS title, created_at
	FROM generate_series(0, 79055) n, LATERAL (SELECT timestamptz '2023-07-03' + n / 3 * interval '30 min') t (created_at);
	CREATE TABLE authors (id int PRIMARY KEY, name text, last_seen timestamptz);
	INSERT INTO authors SELECT n, n, timestamptz '2024-12-31' - n * interval '1 day' FROM generate_series(0, 199) n;
	SQL
make_schema(plain => 'created_at timestamptz NOT NULL', 'CREATE INDEX ON <table> (created_at)');
make_schema(generated => $generated, '');
make_schema(viewed => 'spare bigint DEFAULT 0', <<~'SQL');
	ALTER TABLE <table> RENAME TO <table>_base;
	CREATE VIEW <table> AS SELECT id, author, title, snowid_time(id) AS created_at FROM <table>_base
	SQL
make_schema(indexed => $generated, <<~'SQL');
	CREATE INDEX ON <table> USING brin (created_at);
	CREATE INDEX ON <table> USING hash (created_at);
	CREATE INDEX ON <table> (created_at) WHERE title IS NULL
	SQL
isnt($node->psql('postgres', 'CREATE UNIQUE INDEX CONCURRENTLY ON indexed.posts (created_at)'),
	0, 'an index is left invalid');
$node->sql('VACUUM (FREEZE, ANALYZE)');

# For each query, a hash of its rows and the pages that it read.
sub measure
{
	my ($start, @queries) = @_;
	my $script = join '', map {
		"SELECT md5(string_agg(q::text, '')), count(*) FROM (SELECT * FROM ($_) q ORDER BY q::text) q;\n"
		  . "EXPLAIN (ANALYZE, BUFFERS) $_;\n\\echo =\n"
	} @queries;

	return map {
		my ($rows) = /^(\w*\|\d+)$/m;
		my ($hit, $read) = /Buffers: shared(?: hit=(\d+))?(?: read=(\d+))?/;

		{ rows => $rows, pages => ($hit // 0) + ($read // 0), plan => $_ }
	} split /^=$/m, $node->sql("$start;\n$script");
}

sub compare
{
	my ($start, $schemas, @queries) = @_;
	my @reference = measure("$start; SET search_path = plain, public", @queries);

	for my $schema (@$schemas)
	{
		my @found = measure("$start; SET search_path = $schema, public", @queries);

		for my $i (0 .. $#queries)
		{
			my ($want, $got) = ($reference[$i], $found[$i]);

			ok( $want->{rows} !~ /\|0$/
				  && $got->{rows} eq $want->{rows}
				  && $got->{pages} <= 1.25 * $want->{pages} + 6,
				"$schema: $queries[$i]" =~ s/\s+/ /gr
			) or diag $got->{plan}, $want->{plan};
		}
	}
	return;
}

compare(
	'',
	[qw(generated viewed indexed)],
	slurp_file("$FindBin::RealBin/queries.sql") =~ s/^--.*//gmr =~ /\s*([^;]+);/g
);

$node->sql('CREATE ROLE reader');
$node->sql(<<~"SQL") for qw(plain generated indexed);
	GRANT USAGE ON SCHEMA $_ TO reader; GRANT SELECT ON ALL TABLES IN SCHEMA $_ TO reader;
	ALTER TABLE $_.posts ENABLE ROW LEVEL SECURITY;
	CREATE POLICY recent ON $_.posts USING (created_at >= '2024-12-01');
	SQL
compare(
	'SET ROLE reader',
	[qw(generated indexed)],
	'TABLE posts',
	q{SELECT * FROM posts WHERE created_at > (SELECT timestamptz '2024-12-31 12:00')},
	q{SELECT count(*) FROM posts WHERE created_at < '2025-01-01'}
);

done_testing();
