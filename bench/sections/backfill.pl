# IDs for past times.
use strict;
use warnings;

use Harness qw(timed compare $scale);

sub backfill
{
	my $rows = 1e6 * $scale;
	my %milliseconds = (
		'ascending times' => 'n * 10::bigint',
		'random times' => 'hashint8extended(n, 0) % 1e11::bigint',
		'one time' => '0',
		'random among 730 dates' => 'hashint4(n) % 365 * 86400000::bigint',
		'random among 1000 crowded times' => 'hashint4(n) % 500'
	);

	return compare(
		"`snowid_at`, $rows calls",
		[ 'thousand IDs a second', 'stored bytes an ID' ],
		map {
			my $time = "timestamptz '2020-01-01' + ($milliseconds{$_}) * interval '1 ms'";
			$_ => sub {
				my ($ns, undef, $bytes) = timed(
					"SELECT count(snowid_at($time)) FROM (SELECT generate_series(1, $rows)) g (n)",
					before => 'TRUNCATE snowid_internal.backfill;',
					after => q{SELECT pg_total_relation_size('snowid_internal.backfill');}
				);
				($rows / $ns * 1e6, $bytes / $rows);
			}
		} sort keys %milliseconds
	);
}

return (backfill => \&backfill);
