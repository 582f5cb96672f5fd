# Queries by time: on the key, on an indexed created_at, and on a uuidv7() key.
use strict;
use warnings;

use Harness qw(sql compare $scale);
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
	my (@statements) = @_;

	return map { /^Time: ([\d.]+) ms/ ? 1000 * $1 : () } sql(
		join '',
		"SET TimeZone = 'Europe/Paris'; LOAD 'snowid';\n\\timing on\n",
		map { "$_;\n" } @statements
	);
}

# The statements take turns in one connection, for about a fifth of a second, and each gives its median.
sub latencies
{
	my (@statements) = @_;
	my $turns = 3 + 2 * int(1e5 / sum(run_times(@statements)));
	my @times = run_times((@statements) x $turns);

	return map {
		my $place = $_;

		(sort { $a <=> $b } @times[ map { $_ * @statements + $place } 0 .. $turns - 1 ])
		  [ $turns / 2 ]
	} 0 .. $#statements;
}

sub compare_with_index
{
	my ($rows, @queries) = @_;

	return compare(
		"$rows rows, microseconds",
		[ '`snowid_time(id)`', 'generated column', 'indexed `created_at`' ],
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
			$_ => sub { run_times($statement) }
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

sub time_queries
{
	my $rows = 2e6 * $scale;

	create_tables($rows);

	my ($last_hour) = sql('SELECT max(started) FROM runs');
	compare_with_index($rows, queries($last_hour));
	compare_estimates($hour, q{< '2024-01-02Z'}, "> '$last_hour'");
	compare_with_uuids($rows, queries($last_hour));
	return sql('DROP TABLE snowid_keyed, stamped, runs');
}

return (time_queries => \&time_queries);
