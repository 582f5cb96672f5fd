# A call that waits for a tick can be interrupted, and holds nobody up.
use strict;
use warnings;

use IPC::Run;
use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main', conf => 'snowid.max_drift = 0');

# At 7 IDs a second, this takes days.
my $endless =
  q{SELECT snowid_next_batch(5000000, 'time:31 worker:10 sequence:3 epoch:2020-01-01 tick:1s')};
my $event = $node->pg_version >= 17 ? 'SnowidTick' : 'Extension';
my $waiter = "FROM pg_stat_activity WHERE wait_event = '$event' AND application_name = 'waiter'";

# The error of an endless call that is interrupted once it shows its wait event.
sub error_after
{
	my ($interrupt) = @_;
	my $connection = $node->connstr('postgres') . ' application_name=waiter';
	my $psql = IPC::Run::start([ 'psql', '-X', '-c', $endless, $connection ],
		'>&', \my $output, IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));

	$node->await("SELECT count(*) = 1 $waiter");
	$interrupt->();
	$psql->finish;
	return $output;
}

sub test_interruptions
{
	my (undef, undef, $error) = $node->psql(
		'postgres',
		"SET statement_timeout = '200ms'; $endless",
		timeout => $PostgreSQL::Test::Utils::timeout_default
	);
	like($error, qr/due to statement timeout/, 'ends on statement_timeout');

	$error = error_after(
		sub {
			is($node->sql('SELECT cardinality(snowid_next_batch(10000))'),
				10_000, 'lets other callers through');
			$node->await("SELECT pg_cancel_backend(pid) $waiter");
		}
	);
	like($error, qr/due to user request/, 'ends on cancel');
	like(
		error_after(sub { $node->restart }),
		qr/due to administrator command/,
		'ends on fast shutdown'
	);
	return;
}

subtest 'a wait for the clock' => \&test_interruptions;

subtest 'a burst that has used up its allowance' => sub {
	my $frozen = SnowidNode->primary('frozen', clock => 0, conf => 'snowid.max_drift = 2s');
	my $layout = q{'time:31 worker:10 sequence:6 epoch:2020-01-01 tick:1s'};

	for my $burst ("SELECT snowid_next_batch(5000, $layout)",
		"SELECT count(snowid_next($layout)) FROM generate_series(1, 5000)")
	{
		$frozen->stop;
		$frozen->freeze_clock(1000 * (time + 10 * length $burst));
		$frozen->start;

		my $greedy = $frozen->background_psql('postgres', on_error_stop => 0);
		$greedy->query_until(qr/sent/, "\\echo sent\n$burst;\n");
		$frozen->await(
			"SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE wait_event = '$event' AND backend_type = 'client backend'"
		);
		my $waits = $frozen->status('waits');
		$frozen->sql("SELECT snowid_next($layout); SELECT snowid_next_batch(3, $layout)");
		is($frozen->status('waits'), $waits, "delays no caller that takes a few IDs: $burst");
		$greedy->{run}->kill_kill;
	}
	$frozen->stop;
};

$node->sql(
	q{SELECT setval('snowid_internal.mark', (extract(epoch FROM now() + '8 h') * 1000)::bigint)});
subtest 'a wait while the clock is hours behind' => \&test_interruptions;

done_testing();
