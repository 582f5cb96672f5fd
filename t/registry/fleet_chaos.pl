# Members with different clocks pass a few worker IDs among them, under seeded faults.
use strict;
use warnings;

use Fleet ':all';
use List::Util 'shuffle';
use Test::More;

my $seed = $ENV{SNOWID_CHAOS_SEED} // 1;
my $count = $ENV{SNOWID_CHAOS_FAULTS} // 7;

# Bursts outrun the clock, so each member uses every ID of a long stretch of time.
$LAYOUT .= ' tick:10ms';

my $registry = start_registry(clock => 0);
my @members =
  map {
	member("member_$_", 0, 2, clock => -15 * $_, lease => '1s', conf => 'snowid.max_drift = 1h')
  } 0 .. 2;

my %faults = (
	'crash' => sub { $_[0]->crash },
	'end of the worker' => sub { kill 'TERM', lease_worker_of($_[0]) },
	'step of its clock' => sub { $_[0]->set_clock(-int rand 60) },
	'crash of the registry' => sub { $registry->crash },
	"step of the registry's clock" => sub { $registry->set_clock(int(rand 200) - 100) },
	'restart of all' => sub {
		$_->stop for @members;
		$_->start for shuffle @members;
	},
	'freeze past its lease' => sub {
		my ($node) = @_;

		kill 'STOP', my @worker = lease_worker_of($node);
		await_lease($node, 'worker_id IS NULL');
		$registry->sql(<<~'SQL');
			DO $$ BEGIN
			    PERFORM snowid_registry.release(token, ids_from)
			    FROM snowid_registry.claim('passer-by', '1 s', 0, 2);
			EXCEPTION WHEN configuration_limit_exceeded THEN NULL; END $$
			SQL
		kill 'CONT', @worker;
	}
);

srand $seed;
my @deck;
for (1 .. $count)
{
	@deck = shuffle sort keys %faults unless @deck;
	my ($fault, $node) = (pop @deck, $members[ rand @members ]);

	note $node->name, ": $fault";
	$faults{$fault}->($node);

	for my $member (@members)
	{
		my $deadline = time + 60;

		until (eval { take($member, 5000) })
		{
			die "$@\n" if $@ !~ /no lease on a worker ID/ || time > $deadline;
		}
	}
}
none_issued_twice(15_000 * $count);

done_testing();
