# Queries by time and by public ID: on the key, on the columns that it replaces, and on a uuidv7() key.
use strict;
use warnings;

use Harness qw(sql timed compare $scale);
use List::Util qw(pairs sum);

# A table, and how a query spells its time.
my @on_key = (snowid_keyed => 'snowid_time(id)');
my @on_generated = (snowid_keyed => 'created_at');
my @on_index = (stamped => 'created_at');
my @on_uuid = (uuid_keyed => 'uuid_extract_timestamp(id)');

my $hour = q{BETWEEN '2024-01-02 01:00Z' AND '2024-01-02 02:00Z'};

# Queries on <table> and its <time>.  Where an index on created_at would not serve one either, a
# second form is what a careful user would write for it.
sub queries
{
	my ($last_hour) = @_;
	my $from = 'SELECT sum(n) FROM <table> WHERE';
	my $day = "$from <time> >= date '2024-01-01' AND <time> < date '2024-01-02'";

	return (
		'an hour' => ["$from <time> $hour"],
		'one instant' => ["$from <time> = '2024-01-02 01:00Z'"],
		'the first hour' => ["$from <time> < '2024-01-01 01:00Z'"],
		'the last hour, from `now()`' => ["$from <time> > now() - (now() - '$last_hour')"],
		'the last hour, from a subquery' =>
		  ["$from <time> BETWEEN (SELECT max(started) FROM runs) AND now()"],
		'a day, by `date` bounds' => [$day],
		'a day, by `::date`' => [ "$from <time>::date = '2024-01-01'", $day ],
		'an hour, by `date_trunc`' =>
		  [ "$from date_trunc('hour', <time>) = '2024-01-02 01:00Z'", "$from <time> $hour" ],
		'a join on five hours' => [
			q{SELECT sum(n) FROM runs JOIN <table> ON <time> BETWEEN started AND started + '1 hour'}
		],
		'an hour\'s `DELETE`, of no rows' => ["DELETE FROM <table> WHERE <time> $hour AND n < 0"],
		'the newest ten' => ['SELECT id, n FROM <table> ORDER BY <time> DESC LIMIT 10'],
		'the oldest ten' => ['SELECT id, n FROM <table> ORDER BY <time> LIMIT 10'],
		'Django admin\'s page, sorted by date' =>
		  ['SELECT id, n FROM <table> ORDER BY <time>, id DESC LIMIT 100'],
		'the newest ten, `DISTINCT`' =>
		  ['SELECT DISTINCT <time> FROM <table> ORDER BY 1 DESC LIMIT 10'],
		'three instants, by `IN`' =>
		  ["$from <time> IN ('2024-01-02 01:00Z', '2024-01-03 01:00Z', '2024-01-04 01:00Z')"],
		'an hour\'s counts by minute' => [
			"SELECT date_trunc('minute', <time>), count(*) FROM <table> WHERE <time> $hour GROUP BY 1"
		],
		'`max`' => ['SELECT max(<time>) FROM <table>']
	);
}

sub spell
{
	my ($query, $table, $time) = @_;

	return $query =~ s/<table>/$table/gr =~ s/<time>/$time/gr;
}

# A row a second.  The tables are unlogged only to load sooner.
sub create_tables
{
	my ($rows) = @_;

	return sql(<<~"SQL");
		SET maintenance_work_mem = '1GB';
		SET client_min_messages = error;
		CREATE UNLOGGED TABLE snowid_keyed (id bigint DEFAULT snowid_next(), n int,
		    created_at timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED);
		INSERT INTO snowid_keyed SELECT snowid_min(to_timestamp(1704067200 + n)), n
		FROM (SELECT generate_series(1, $rows)) g (n);
		CREATE UNLOGGED TABLE stamped AS SELECT n::bigint AS id, n, created_at FROM snowid_keyed;
		CREATE TABLE runs AS
		SELECT to_timestamp(1704067200 + $rows * part / 5 - 3600) AS started FROM generate_series(1, 5) part;
		ALTER TABLE snowid_keyed ADD PRIMARY KEY (id);
		ALTER TABLE stamped ADD PRIMARY KEY (id);
		CREATE INDEX ON stamped (created_at);
		VACUUM (FREEZE, ANALYZE) snowid_keyed, stamped, runs;
		SQL
}

# The microseconds of each run, as psql sees them, after the library is loaded.
sub run_times
{
	my ($start, @statements) = @_;

	return map { /^Time: ([\d.]+) ms/ ? 1000 * $1 : () } sql(
		join '',
		"SET TimeZone = 'Europe/Paris'; LOAD 'snowid'; $start\n\\timing on\n",
		map { "$_;\n" } @statements
	);
}

# The statements take turns in one connection, for about a tenth of a second, and each gives its median.
sub medians
{
	my ($start, @statements) = @_;
	my $turns = 3 + 2 *
	  int(5e4 / sum((run_times($start, (@statements) x 2))[ @statements .. 2 * $#statements + 1 ]));
	my @times = run_times($start, (@statements) x $turns);

	return map {
		my $place = $_;

		(sort { $a <=> $b } @times[ map { $_ * @statements + $place } 0 .. $turns - 1 ])
		  [ $turns / 2 ]
	} 0 .. $#statements;
}

# Each as it is, and then each prepared.
sub latencies
{
	my (@statements) = @_;
	my $prepare = join '', map { "PREPARE q$_ AS $statements[$_];" } 0 .. $#statements;

	return (medians('', @statements), medians($prepare, map { "EXECUTE q$_" } 0 .. $#statements));
}

sub columns
{
	my (@names) = @_;

	return [ @names, map { "$_, prepared" } @names ];
}

sub compare_with_index
{
	my ($rows, @queries) = @_;

	return compare(
		"$rows rows, microseconds",
		columns('`snowid_time(id)`', 'generated column', 'indexed `created_at`'),
		map {
			my ($name, $forms) = @$_;
			my @statements = (
				spell($forms->[0], @on_key),
				spell($forms->[0], @on_generated),
				spell($forms->[-1], @on_index)
			);
			$name => sub { latencies(@statements) }
		} pairs @queries
	);
}

# Every query reads the whole table, so three stand for all.
sub compare_with_uuids
{
	my ($rows, %queries) = @_;

	return if !sql(q{SELECT 1 FROM pg_proc WHERE proname = 'uuid_extract_timestamp'});
	sql(<<~'SQL');
		SET maintenance_work_mem = '1GB';
		CREATE UNLOGGED TABLE uuid_keyed AS SELECT snowid_to_uuid(id) AS id, n FROM snowid_keyed;
		ALTER TABLE uuid_keyed ADD PRIMARY KEY (id);
		VACUUM (FREEZE, ANALYZE) uuid_keyed;
		SQL
	compare(
		"$rows rows, microseconds",
		['`uuid_extract_timestamp(id)`'],
		map {
			my $statement = spell($queries{$_}[0], @on_uuid);
			$_ => sub { run_times('', $statement) }
		} ('an hour', 'the newest ten', '`max`')
	);
	return sql('DROP TABLE uuid_keyed');
}

sub estimate
{
	my ($condition, @place) = @_;
	my ($plan) = sql(spell("EXPLAIN SELECT FROM <table> WHERE <time> $condition", @place));

	return $plan =~ /rows=(\d+)/;
}

sub compare_estimates
{
	my (@conditions) = @_;

	return compare(
		'rows expected',
		[ '`snowid_time(id)`', '`created_at`', 'found' ],
		map {
			my @counts = (
				estimate($_, @on_key),
				estimate($_, @on_index),
				sql("SELECT count(*) FROM stamped WHERE created_at $_")
			);
			"`$_`" => sub { @counts }
		} @conditions
	);
}

sub compare_tokens
{
	my ($rows) = @_;
	my $shown = q{snowid_to_public(id, (SELECT key FROM token_key), 'ord') AS id, n};

	sql(<<~"SQL");
		SET maintenance_work_mem = '1GB';
		CREATE TABLE token_key AS SELECT gen_random_uuid() AS key;
		CREATE VIEW by_token AS SELECT $shown FROM snowid_keyed;
		CREATE UNLOGGED TABLE by_uuid AS SELECT md5(n::text)::uuid AS id, n FROM snowid_keyed;
		CREATE UNIQUE INDEX ON by_uuid (id);
		CREATE VIEW uuid_view AS TABLE by_uuid;
		VACUUM (FREEZE, ANALYZE) by_uuid, token_key;
		SQL
	my ($token) = sql('SELECT id FROM by_token OFFSET 999 LIMIT 1');
	my ($uuid) = sql(q{SELECT md5('1000')::uuid});

	compare(
		"$rows rows, microseconds",
		columns('token, through the view', 'UUID column', 'UUID column, through a view'),
		'a row by its public ID' => sub {
			latencies("SELECT * FROM by_token WHERE id = '$token'",
				map { "SELECT * FROM $_ WHERE id = '$uuid'" } qw(by_uuid uuid_view));
		}
	);
	return sql('DROP TABLE token_key, by_uuid CASCADE');
}

sub compare_polls
{
	my ($rows) = @_;
	my ($cursor) = sql('SELECT id FROM snowid_keyed WHERE n = 1000 LIMIT 1; SELECT snowid_next()');

	return compare(
		"$rows rows, microseconds",
		columns('with `snowid_horizon()`', '`bigserial`'),
		'a poll of 100 rows' => sub {
			latencies(
				"SELECT n FROM snowid_keyed WHERE id > $cursor AND id < snowid_horizon() ORDER BY id LIMIT 100",
				'SELECT n FROM stamped WHERE id > 1000 ORDER BY id LIMIT 100'
			);
		}
	);
}

# What the hooks cost a query that does not use snowid, and how planning grows with a query.
sub planning
{
	my $loop = sub {
		my ($query, $count, $start) = @_;

		(   timed(
				"DO \$\$ BEGIN FOR i IN 1 .. $count LOOP EXECUTE \$q\$EXPLAIN $query\$q\$; END LOOP; END \$\$",
				before => $start
			)
		  )[0] /
		  $count / 1e3;
	};
	my $other =
	  'SELECT * FROM stamped a JOIN stamped b USING (id) WHERE a.created_at > now() ORDER BY a.created_at LIMIT 1';

	create_tables(10_000);
	compare(
		'planning a query that does not use snowid', ['microseconds'],
		'library not loaded' => sub { $loop->($other, 2000, '') },
		'library loaded' => sub { $loop->($other, 2000, q{LOAD 'snowid';}) }
	);
	compare(
		'planning a `UNION ALL`, microseconds',
		[ '`snowid_time(id)`', 'generated column', 'indexed `created_at`' ],
		map {
			my $query = join ' UNION ALL ',
			  (q{SELECT n FROM <table> WHERE <time> > '2024-01-02Z'}) x $_;
			"$_ arms" => sub {
				map {
					$loop->(spell($query, @$_), 1, q{LOAD 'snowid'; SELECT snowid_time(0) \gset})
				} \@on_key, \@on_generated, \@on_index;
			}
		} 160,
		1600
	);
	return sql('DROP TABLE snowid_keyed, stamped, runs');
}

sub time_queries
{
	my $rows = 2e6 * $scale;

	create_tables($rows);

	my ($last_hour) = sql('SELECT max(started) FROM runs');
	compare_with_index($rows, queries($last_hour));
	compare_tokens($rows);
	compare_polls($rows);
	compare_estimates($hour, q{< '2024-01-02Z'}, "> '$last_hour'");
	compare_with_uuids($rows, queries($last_hour));
	return sql('DROP TABLE snowid_keyed, stamped, runs');
}

return (time_queries => \&time_queries, planning => \&planning);
