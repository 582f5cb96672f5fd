# The immutable functions.
use strict;
use warnings;

use Harness qw(sql timed compare $scale);
use List::Util qw(pairmap);

sub functions
{
	my $rows = 2e6 * $scale;
	my %inputs = (
		ids => 'id',
		times => 'snowid_time(id)',
		base32 => 'snowid_to_base32(id)',
		base62 => 'snowid_to_base62(id)',
		uuids => 'snowid_to_uuid(id)'
	);
	my $case = sub {
		my ($input, $query) = @_;
		my $warm_up = "SELECT count(floor_of(x)), snowid_time(0) FROM $input;";

		sub {
			my ($floor) = timed("SELECT count(floor_of(x)) FROM $input", before => $warm_up);
			my ($ns) = timed($query, before => $warm_up);
			(($ns - $floor) / $rows, $floor / $rows);
		}
	};

	sql("CREATE TABLE $_ AS SELECT $inputs{$_} AS x
	     FROM (SELECT hashint8extended(generate_series(1, $rows), 0) & (2^61)::bigint - 1) g (id);
	     VACUUM FREEZE $_;"
	) for keys %inputs;

	return compare(
		"$rows stored values",
		[ 'ns over the floor', 'the floor' ],
		(   pairmap { "`$a`" => $case->($b, "SELECT count($a) FROM $b") } 'snowid_time(x)' => 'ids',
			'snowid_worker(x)' => 'ids',
			'snowid_decode(x)' => 'ids',
			"snowid_between(x, '2015-01-01', '2020-01-01')" => 'ids',
			'snowid_make(x, 1, 2)' => 'times',
			'snowid_min(x)' => 'times',
			'snowid_max(x)' => 'times',
			'snowid_to_base32(x)' => 'ids',
			'snowid_from_base32(x)' => 'base32',
			'snowid_to_base62(x)' => 'ids',
			'snowid_from_base62(x)' => 'base62',
			'snowid_to_uuid(x)' => 'ids',
			'snowid_from_uuid(x)' => 'uuids'
		),
		'`(snowid_decode(x)).*`, all four fields' => sub {
			my ($floor, $ns) = map {
				(   timed(
						"EXPLAIN (ANALYZE, TIMING OFF) SELECT $_ FROM ids",
						before => "LOAD 'snowid';"
					)
				)[0]
			} 'floor_of(x)', '(snowid_decode(x)).*';
			(($ns - $floor) / $rows, $floor / $rows);
		}
	);
}

return (functions => \&functions);
