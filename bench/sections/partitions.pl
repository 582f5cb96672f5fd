# Keeping partitions in step with the clock.
use strict;
use warnings;

use Harness qw(sql timed compare $scale);

# The milliseconds of a change, which is then undone.
sub undone
{
	my ($statement, $before) = @_;

	return (timed($statement, before => 'BEGIN; ' . ($before // ''), after => 'ROLLBACK;'))[0] /
	  1e6;
}

# A case that times a change with each of some numbers in place of COUNT.
sub for_each_count
{
	my ($counts, @script) = @_;

	return sub {
		map {
			my $count = $_;
			undone(map { s/COUNT/$count/gr } @script)
		} @$counts;
	};
}

# A table of hourly partitions up to three hours ahead, with a default one.
sub create_hourly
{
	my ($table, $count) = @_;

	return sql(<<~"SQL");
		CREATE TABLE $table (id bigint PRIMARY KEY DEFAULT snowid_next(), n int) PARTITION BY RANGE (id);
		CREATE TABLE ${table}_rest PARTITION OF $table DEFAULT;
		SELECT format('CREATE TABLE ${table}_%s PARTITION OF $table FOR VALUES FROM (%s) TO (%s)',
		              to_char(start AT TIME ZONE 'UTC', 'YYYY_MM_DD_HH24'),
		              snowid_min(start), snowid_min(start + '1 hour'))
		FROM generate_series(1, $count) n, date_trunc('hour', now() + (4 - n) * interval '1 hour', 'UTC') start
		\\gexec
		SQL
}

sub partitions
{
	my @counts = (10, 1000);
	my $rows = 1e5 * $scale;
	my $run = q{SELECT count(*) FROM snowid_maintain_partitions('hourly_COUNT', '1 hour'};
	my $strays = "INSERT INTO hourly_COUNT SELECT snowid_min(now() + '4 hours') + n, n"
	  . " FROM generate_series(1, $rows) n;";
	my $case = sub { for_each_count(\@counts, @_) };

	create_hourly("hourly_$_", $_) for @counts;
	compare(
		'ms, in a new connection',
		[ map { "$_ partitions" } @counts ],
		'`snowid_partitions`' => $case->(q{SELECT count(*) FROM snowid_partitions('hourly_COUNT')}),
		'a run with nothing to do' => $case->("$run, keep => '1 year')"),
		'a run that makes one and drops one' =>
		  $case->("$run, '4 hours', keep => (COUNT - 5) * interval '1 hour')"),
		"a run that makes one and moves $rows rows" => $case->("$run, '4 hours')", $strays)
	);
	return sql(join '', map { "DROP TABLE hourly_$_;" } @counts);
}

# Daily partitions for an import: three months, and ten times as many.
sub past_partitions
{
	my @counts = (90, 900);
	my $table =
	  'CREATE TABLE past (id bigint PRIMARY KEY DEFAULT snowid_next(), t text) PARTITION BY RANGE (id);';
	my $strays = <<~'SQL';
		CREATE TABLE past_rest PARTITION OF past DEFAULT;
		INSERT INTO past SELECT snowid_min(now() - n * interval '0.01 day') FROM generate_series(1, 100 * COUNT) n;
		SQL
	my $run = q{SELECT count(*) FROM snowid_maintain_partitions('past', '1 day',}
	  . q{ since => now() - interval 'COUNT days')};

	return compare(
		'ms, with `since`',
		[ map { "$_ partitions" } @counts ],
		'a run that makes them' => for_each_count(\@counts, $run, $table),
		'the same, moving 100 rows to each' => for_each_count(\@counts, $run, "$table $strays")
	);
}

return (partitions => \&partitions, past_partitions => \&past_partitions);
