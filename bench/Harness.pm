# Timing SQL in interleaved rounds, and reporting the results.
package Harness;

use strict;
use warnings;

use Exporter 'import';
use List::Util qw(max pairkeys pairs sum);

our @EXPORT_OK = qw(output_of sql timed pgbench pgbench_mix settle compare draw_chart write_file
  $chart $rounds $scale);
our ($chart, $rounds, $scale) = (undef, 7, 1);

sub write_file
{
	my ($path, $text) = @_;

	open my $file, '>', $path or die "$path: $!\n";
	print {$file} $text;
	close $file or die "$path: $!\n";
	return $path;
}

sub output_of
{
	my (@command) = @_;

	open my $pipe, '-|', @command or die "$command[0]: $!\n";
	chomp(my @lines = <$pipe>);
	close $pipe or die "$command[0] failed\n";
	return @lines;
}

# Runs a psql script in a new connection, and returns its lines.
sub sql
{
	my ($script) = @_;

	return output_of(qw(psql -XAtq -v ON_ERROR_STOP=1 -f),
		write_file("$ENV{WORK}/script.sql", "SET client_min_messages = warning;\n$script"));
}

# The nanoseconds that a statement takes, followed by what the script printed.
sub timed
{
	my ($statement, %script) = @_;
	my @lines = sql(join "\n", $script{before} // '',
		'\timing on', "$statement;", '\timing off', $script{after} // '');

	return (1e6 * sum(map { /^Time: ([\d.]+) ms/ } @lines), grep { !/^Time:/ } @lines);
}

# Transactions a second, and the 99th percentile of their latency in microseconds.
sub pgbench
{
	my ($statement, @options) = @_;

	return pgbench_mix([ 1 => "$statement;" ], @options);
}

# The same for pairs of a weight and a script.
sub pgbench_mix
{
	my ($mix, @options) = @_;
	my $log = "$ENV{WORK}/latency";
	my $count = 0;
	my @scripts =
	  map { ('-f', write_file("$ENV{WORK}/pgbench" . $count++, $_->value) . '@' . $_->key) }
	  pairs @$mix;
	my ($tps) =
	  map { /^tps = ([\d.]+)/ } output_of(qw(pgbench -n -l --log-prefix), $log, @scripts, @options);
	my @latencies = sort { $a <=> $b } output_of('cut', '-d', ' ', '-f', 3, glob "$log.*");

	unlink glob "$log.*";
	return ($tps, $latencies[ 0.99 * $#latencies ]);
}

# Lets the clock catch up, so that no run inherits another's borrowed ticks.
sub settle
{
	return sql(q{SELECT pg_sleep_for(ahead) FROM snowid_status});
}

sub round
{
	my ($value) = @_;

	return sprintf abs($value) < 100 ? '%.1f' : '%.0f', $value;
}

# Runs each named case once a round, starting one further along each time.  A
# case returns a figure for each column.  Prints each median with its quartiles,
# and returns the names with the first column's medians.
sub compare
{
	my ($title, $columns, @cases) = @_;
	my @order = pairs @cases;
	my (%samples, @medians);

	for (1 .. $rounds)
	{
		for my $case (@order)
		{
			push @{ $samples{ $case->key } }, [ $case->value->() ];
		}
		push @order, shift @order;
	}

	print "\n| ", join(' | ', $title, @$columns), " |\n|---|", '--:|' x @$columns, "\n";
	for my $name (pairkeys @cases)
	{
		print "| $name |";
		for my $column (0 .. $#$columns)
		{
			my @sorted = sort { $a <=> $b } map { $_->[$column] } @{ $samples{$name} };
			my ($low, $median, $high) = map { round($sorted[ $_ * $#sorted + 0.5 ]) } 0.25, 0.5,
			  0.75;

			print " $median", $low eq $high ? '' : " ($low-$high)", ' |';
			push @medians, $name, $median if $column == 0;
		}
		print "\n";
	}
	return @medians;
}

sub draw_chart
{
	my ($path, $title, @medians) = @_;
	my @bars = sort { $a->value <=> $b->value } pairs @medians;
	my $scale = 420 / max(map { $_->value } @bars);
	my $height = 50 + 28 * @bars;
	my $svg = <<~"SVG";
		<svg xmlns="http://www.w3.org/2000/svg" width="720" height="$height" font-family="sans-serif" font-size="14">
		<rect width="100%" height="100%" fill="white"/>
		<text x="10" y="24" font-weight="bold">$title</text>
		SVG

	for my $i (0 .. $#bars)
	{
		my ($name, $value) = @{ $bars[$i] };
		my ($top, $baseline, $width) = (40 + 28 * $i, 55 + 28 * $i, int($value * $scale));
		my $fill = $name =~ /snowid/ ? '#1f6fb2' : '#a8b0b8';

		$name =~ tr/`//d;
		$svg .= <<~"SVG";
			<text x="230" y="$baseline" text-anchor="end">$name</text>
			<rect x="240" y="$top" width="$width" height="20" fill="$fill"/>
			<text x="@{[ 246 + $width ]}" y="$baseline">$value</text>
			SVG
	}
	return write_file($path, "$svg</svg>\n");
}

1;
