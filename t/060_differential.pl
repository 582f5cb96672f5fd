# Random queries on a key's time return what they do on an ordinary column with the same times.
#
# SNOWID_SEED chooses the queries, and SNOWID_QUERIES how many there are.
use strict;
use warnings;

use FindBin;
use lib "$FindBin::RealBin/planner";

use PostgreSQL::Test::Utils qw(slurp_file);
use Queries qw(pick chance random_query);
use SnowidNode;
use Test::More;

my $seed = $ENV{SNOWID_SEED} // 1;
my $total = $ENV{SNOWID_QUERIES} // 6000;
my $per_scene = $total > 30_000 ? 1000 : 300;

# Zones with years in which their clocks did something odd.
my @places = (
	[ 'America/St_Johns', 1988, 2006, 2010 ],    # back from 00:01 to the day before
	[ 'America/Havana', 2012, 2025 ],    # midnight twice, or not at all
	[ 'America/Sao_Paulo', 2017, 2018 ],
	[ 'Australia/Lord_Howe', 2024, 2060 ],    # by half an hour
	[ 'Pacific/Apia', 2011 ],    # a day skipped
	[ 'Pacific/Kwajalein', 1969, 1993 ],    # a day repeated
	[ 'America/Juneau', 1867 ],
	[ 'Antarctica/Casey', 2010, 2020, 2023 ],
	[ 'Africa/Monrovia', 1971, 1972 ],    # an offset with seconds
	[ 'Europe/Moscow', 2011, 2014 ],
	[ 'Europe/Berlin', 1945, 2026, 2045, 2500 ],
	[ 'AAA12BBB-14,M3.2.0/23,M11.1.0/1', 2026 ],    # by 26 hours
	[ 'AAA0BBB,J100/0,J100/3', 2026 ],    # for two hours
	[ 'Asia/Kathmandu', 2026 ],
	[ 'UTC', 2026 ]
);

my $node = SnowidNode->primary('main', conf => "jit = off\nautovacuum = off");
my @layouts = (
	split(/\n/, $node->sql('SELECT name FROM snowid_layouts')),
	'time:47 sequence:16 epoch:0001-01-01',
	'time:50 sequence:8 epoch:1800-01-01 tick:1s',    # ends with timestamptz
	'time:44 worker:4 sequence:8 epoch:1850-01-01 tick:10ms'
);
my $scene_script = slurp_file("$FindBin::RealBin/planner/scene.sql");

# Makes the tables, and returns values to compare with, by type.
sub set_scene
{
	my (%variables) = @_;
	my $preamble = join '', map { "\\set $_ '$variables{$_}'\n" } keys %variables;
	my %values;

	for (split /\n/, $node->sql("SET client_min_messages = warning;\n$preamble$scene_script"))
	{
		my @row = split /\|/;

		push @{ $values{$_} }, shift @row for qw(timestamptz timestamp date);
	}
	return \%values;
}

# A query's text for the reference table, and for one that has the time in its key.
sub both_ways
{
	my ($query, $layout) = @_;
	my $table = pick(qw(keyed keyed keyed parted parted indexed viewed guarded));
	my $argument = $layout eq 'default' && chance(0.5) ? '' : ", '$layout'";

	$argument = ", (SELECT '$layout'::snowid_layout)" if chance(0.03) && $query !~ /GROUP|DISTINCT/;

	my $time = pick(
		'%s.created_at', "snowid_time(%s.id$argument)",
		"snowid_time(%s.id$argument)", "(snowid_decode(%s.id$argument)).created_at"
	);
	my $plain = $query =~ s/<table>/plain/gr =~ s/<time (\w)>/$1.created_at/gr =~
	  s/<between (\w)\|(.*?)\|(.*?)\|>/($1.created_at >= $2 AND $1.created_at < $3)/gr;
	my $keyed = $query =~ s/<table>/$table/gr =~ s/<time (\w)>/sprintf $time, $1/ger =~
	  s/<between (\w)\|(.*?)\|(.*?)\|>/snowid_between($1.id, $2, $3$argument)/gr;

	return ($plain, $keyed);
}

# A prepared statement gets a generic plan, made in another zone than it then runs in.
sub script_for
{
	my ($query, $zone, @parameters) = @_;
	my $execute = 'EXECUTE q' . (@parameters ? '(' . join(', ', @parameters) . ')' : '');

	$query =
		"SET TimeZone = 'Asia/Tokyo'; PREPARE q AS $query; EXPLAIN $execute \\g /dev/null\n"
	  . "SET TimeZone = '$zone'; $execute; DEALLOCATE q"
	  if @parameters;
	return $query =~ /changed AS/ ? "BEGIN; $query; ROLLBACK;\n" : "$query;\n";
}

srand $seed;
my ($ran, $with_rows) = (0, 0);
for (my $scene = 0; $ran < $total; $scene++)
{
	my $layout = $layouts[ ($seed + $scene) % @layouts ];
	my ($zone, @years) = @{ pick(@places) };
	my $year = pick(@years);
	my $values = set_scene(layout => $layout, zone => $zone, year => $year, seed => rand);
	my $session_zone = chance(0.8) ? $zone : pick(@places)->[0];
	my $scans = pick('on', 'off', 'off');
	my @scripts = map {
		my ($query, @parameters) = random_query($zone, $values);

		map { script_for($_, $session_zone, @parameters) } both_ways($query, $layout);
	} 1 .. $per_scene;
	my @results = split /\n/, $node->sql(<<~"SQL" . join '', @scripts);
		SET search_path = scene, public;
		SET TimeZone = '$session_zone';
		SET enable_seqscan = $scans;
		SET plan_cache_mode = force_generic_plan;
		SQL
	my @wrong = grep { $results[ 2 * $_ ] ne $results[ 2 * $_ + 1 ] } 0 .. $per_scene - 1;

	ok(@results == @scripts && !@wrong, "seed $seed: $layout, $zone in $year")
	  or diag "in $session_zone:\n", map { @scripts[ 2 * $_, 2 * $_ + 1 ] } splice @wrong, 0, 3;
	$ran += $per_scene;
	$with_rows += grep({ !/^0\|/ } @results) / 2;
}
cmp_ok($with_rows, '>', $ran / 2, "most of the $ran queries return rows");

done_testing();
