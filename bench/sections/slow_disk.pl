# Single-row inserts on a disk whose syncs are slow.
use strict;
use warnings;

use Generators qw(generators new_table);
use Harness qw(sql pgbench compare write_file $rounds);
use List::Util qw(min);

my $insert = 'INSERT INTO keyed (n) VALUES (1)';

# Cases that run $measure on a new table, with syncs that take this long.
sub with_syncs_of
{
	my ($ms, $measure) = @_;

	return generators(
		sub {
			sql(new_table($_[0]));
			write_file($ENV{SLOW_SYNC_FILE}, $ms);
			my @figures = $measure->();
			write_file($ENV{SLOW_SYNC_FILE}, 0);
			@figures;
		},
		'`snowid_next()`',
		'`bigserial`'
	);
}

sub slow_disk
{
	local $ENV{PGHOST} = $ENV{SLOW_HOST};
	local $Harness::rounds = min($rounds, 3);

	sql('CREATE SEQUENCE IF NOT EXISTS plain');

	my $sparse = sub {
		my @ms =
		  sort { $a <=> $b }
		  map { /^Time: ([\d.]+)/ }
		  sql("SET synchronous_commit = on;\n\\timing on\n" . "$insert;\n\\! sleep 1.2\n" x 9);
		$ms[ @ms / 2 ];
	};
	my $steady = sub {
		pgbench($insert, qw(-c 4 -R 1000 -T 3));
		(pgbench($insert, qw(-c 4 -R 1000 -T 8)))[1];
	};

	compare('an insert every 1.2 s, 20 ms syncs', ['median, ms'], with_syncs_of(20, $sparse));
	return compare('1,000 inserts a second, 400 ms syncs', ['p99, us'],
		with_syncs_of(400, $steady));
}

return (slow_disk => \&slow_disk);
