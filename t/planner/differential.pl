# Random queries on a key's time return what they do on an ordinary column with the same times.
#
# SNOWID_SEED chooses the queries, and SNOWID_QUERIES at least how many are run.
use strict;
use warnings;

use FindBin;

use PostgreSQL::Test::Utils qw(slurp_file);
use Queries qw(pick chance random_query);
use SnowidNode;
use Test::More;

my $seed = $ENV{SNOWID_SEED} // 1;
my $total = $ENV{SNOWID_QUERIES} // 9000;
my $groups_per_scene = $total > 10_000 ? 200 : 50;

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

# PostgreSQL's own merge join of a date with a timestamptz fails in some of those zones.
my $node =
  SnowidNode->primary('main', conf => "jit = off\nautovacuum = off\nenable_mergejoin = off");
my @layouts = (
	split(/\n/, $node->sql('SELECT name FROM snowid_layouts')),
	'time:47 sequence:16 epoch:0001-01-01',
	'time:50 sequence:8 epoch:1800-01-01 tick:1s',    # ends with timestamptz
	'time:44 worker:4 sequence:8 epoch:1970-01-01 tick:7ms',
	'time:30 sequence:8 epoch:1850-01-01 tick:900s',
	'time:30 sequence:8 epoch:1800-01-01 tick:86400s'
);
my $scene_script = slurp_file("$FindBin::RealBin/scene.sql");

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

sub on_plain_column
{
	my ($query) = @_;

	return $query =~ s/<table>/plain/gr =~ s/<time (\w)>/$1.created_at/gr =~
	  s/<between (\w)\|(.*?)\|(.*?)\|>/($1.created_at >= $2 AND $1.created_at < $3)/gr;
}

# With some kind of table, and some way to spell its time.
sub on_key
{
	my ($query, $layout) = @_;
	my $table = pick(qw(keyed keyed keyed parted parted indexed indexed doubled viewed guarded),
		$query =~ /changed/ ? () : qw(united mixed));
	my $argument =
	  $layout eq 'default' && chance(0.5) ? '' : ", '$layout'" . pick('', '', '::text');

	$argument = ", (SELECT '$layout'::snowid_layout)"
	  if chance(0.03) && $query !~ /GROUP|DISTINCT|changed/;

	my $time = pick(
		'%s.created_at',
		("snowid_time(%s.id$argument)") x 2,
		"(snowid_decode(%s.id$argument)).created_at"
	);
	return $query =~ s/<table>/$table/gr =~ s/<time (\w)>/sprintf $time, $1/ger =~
	  s/<between (\w)\|(.*?)\|(.*?)\|>/snowid_between($1.id, $2, $3$argument)/gr;
}

# Prints a line for each run of a query, and then a line with a dash.  A prepared
# statement gets a generic plan, made in another zone than it then runs in.
sub script_for
{
	my ($query, $zone, @arguments) = @_;
	my $run = $query =~ /changed AS/ ? "BEGIN; %s; ROLLBACK;\n" : "%s;\n";

	return sprintf($run, $query) . "\\echo -\n" if !@arguments;
	return <<~"SQL";
		SET TimeZone = 'Asia/Tokyo' \\; PREPARE q AS $query;
		EXPLAIN (COSTS OFF) EXECUTE q($arguments[0]) \\g /dev/null
		SET TimeZone = '$zone';
		@{[ map { sprintf $run, "EXECUTE q($_)" } @arguments ]} DEALLOCATE q;
		\\echo -
		SQL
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
	my $sorts = pick('on', 'off');
	my @wrong;

	# Each group is a reference, and then three scripts that must agree with it.
	my @groups = map {
		my ($query, @arguments) = random_query($zone, $values);

		[   map { script_for($_, $session_zone, @arguments) } on_plain_column($query),
			map { on_key($query, $layout) } 1 .. 3
		];
	} 1 .. $groups_per_scene;
	my @results = split /^-$/m, $node->sql(<<~"SQL" . join '', map { @$_ } @groups);
		SET search_path = scene, public;
		SET TimeZone = '$session_zone';
		SET enable_seqscan = $scans;
		SET enable_sort = $sorts;
		SET plan_cache_mode = force_generic_plan;
		\\echo
		SQL

	for my $group (@groups)
	{
		my ($reference, @scripts) = @$group;
		my $expected = shift @results;

		for my $script (@scripts)
		{
			push @wrong, $reference . $script if shift @results ne $expected;
			$ran += $expected =~ tr/|//;
			$with_rows += () = $expected =~ /^[1-9]/gm;
		}
	}
	is(scalar @wrong, 0, "seed $seed: $layout, $zone in $year")
	  or diag "in $session_zone:\n", splice @wrong, 0, 3;
}
cmp_ok($with_rows, '>', $ran / 2, "most of the $ran queries return rows");

done_testing();
