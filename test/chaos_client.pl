# A client of the chaos run: takes IDs until it loses its connection.
#
# usage: chaos_client.pl CONNECTION SEED LAYOUTS_JSON
#
# Prints a line of JSON for each call.  The IDs are given as runs, [first, last],
# in the order received; "began" and "ended" are by the monotonic clock.
use strict;
use warnings;

use IPC::Open2;
use JSON::PP;
use Time::HiRes qw(clock_gettime CLOCK_MONOTONIC);

my ($connection, $seed, $layouts_json) = @ARGV;
my $layouts = decode_json($layouts_json);
my @names = sort keys %$layouts;

# A query for its own start time and some IDs.  Half of them store their greatest ID.
sub random_query
{
	my ($name) = @_;
	my ($definition, $largest) = @{ $layouts->{$name} }{qw(definition largest_batch)};
	my $ids =
	  rand() < 0.5
	  ? sprintf(q{snowid_next_batch(%d, '%s')}, 1 + rand $largest, $definition)
	  : sprintf(q{ARRAY(SELECT snowid_next('%s') FROM generate_series(1, %d))},
		$definition, 1 + rand 50);
	my $store = rand() < 0.5 ? 'true' : 'false';

	return <<~"SQL";
		WITH made AS (SELECT $ids AS ids),
		     stored AS (INSERT INTO keys SELECT '$name', ids[cardinality(ids)] FROM made WHERE $store)
		SELECT floor(extract(epoch FROM statement_timestamp()) * 1000), ids FROM made;
		SQL
}

sub runs_of
{
	my ($list, $stride) = @_;
	my ($expected, @runs) = (-1);

	for my $id (split /,/, $list)
	{
		if ($id != $expected)
		{
			$runs[-1][1] = $expected - $stride if @runs;
			push @runs, [ 0 + $id ];
		}
		$expected = $id + $stride;
	}
	$runs[-1][1] = $expected - $stride;
	return \@runs;
}

srand $seed;
STDOUT->autoflush;
local $SIG{PIPE} = 'IGNORE';
my $psql = open2(my $answers, my $queries, qw(psql -XAtq -v ON_ERROR_STOP=1 -f - -d), $connection);

while (1)
{
	my $name = $names[ rand @names ];
	my %call = (layout => $name, began => clock_gettime(CLOCK_MONOTONIC));

	print {$queries} random_query($name);
	my $answer = <$answers> // last;
	$call{ended} = clock_gettime(CLOCK_MONOTONIC);

	($call{statement_ms}, my $list) = $answer =~ /^(\d+)\|\{(.+)\}$/
	  or die "ERROR: unexpected answer: $answer\n";
	$call{count} = 1 + $list =~ tr/,//;
	$call{runs} = runs_of($list, 1 << $layouts->{$name}{sequence_shift});
	print encode_json(\%call), "\n";
}
waitpid $psql, 0;
