# Members and a registry whose clocks disagree, or leap.
use strict;
use warnings;

use Fleet ':all';
use Test::More;

my $DAY = 86_400;
my $registry = start_registry(clock => 0);

# How far the next ID is ahead of the true time, in seconds.
sub lead_of
{
	my ($node) = @_;
	my ($id) = take($node, 1);

	return $node->sql("SELECT extract(epoch FROM snowid_time($id, '$LAYOUT'))") - time;
}

sub await_renewal
{
	my ($node) = @_;
	my $worker_id = worker_of($node);
	my $version = "xmin::text FROM snowid_internal.leases WHERE worker_id = $worker_id";

	return $registry->await(sprintf "SELECT '%s' <> $version", $registry->sql("SELECT $version"));
}

subtest 'clocks that disagree' => sub {
	my $fast = member('fast', 40, 40, clock => 600);

	take($fast, 1000);
	$fast->set_clock(1000);
	cmp_ok(lead_of($fast), '>', 990, 'a step past the range extends it');
	my $highest = (take($fast, 1000))[-1];
	$fast->stop;

	my $slow = member('slow', 40, 40, clock => -600);
	cmp_ok((take($slow, 2000))[0], '>', $highest, 'a slow member starts above a fast one');
	$slow->stop;
};

subtest 'a member that starts ahead' => sub {
	$registry->sql(q{SELECT snowid_registry.reserve(41, 'old'), snowid_registry.unreserve(41)});
	my $node = member('early', 41, 41);

	await_lease($node, 'worker_id = 41');
	is($node->status(q{ahead > '50 min'}), 't', 'shows it before its first ID');
	$registry->stop;
	is(scalar(() = take($node, 5000)), 5000, 'has cover for an outage');
	$registry->start;
	$node->stop;

	$node->append_conf('postgresql.conf', "snowid.registry_max_worker_id = 42");
	$node->append_conf('postgresql.conf', "snowid.registry_min_worker_id = 42");
	$node->start;
	await_lease($node, 'worker_id = 42');
	$registry->stop;
	is(scalar(() = take($node, 5000)), 5000, 'also when its own mark is what leads');
	$registry->start;
	$node->stop;
};

subtest 'a brief leap of the time source that all share' => sub {
	my $node = member('sharing', 50, 59, clock => 0, lease => '2s');

	is(worker_of($node), 50, 'meets a member that has made IDs');
	$_->step_clock($DAY) for $node, $registry;
	await_renewal($node) for 1, 2;
	is($registry->sql(q{SELECT worker_id FROM snowid_registry.claim('app', '1 min', 50, 59)}),
		51, 'ends no lease');
	$_->step_clock(0) for $node, $registry;
	await_renewal($node);
	cmp_ok(lead_of($node), '<', 60, 'the member goes on with the true time');
	is( $registry->sql(
			q{SELECT count(*) FROM snowid_internal.leases
			  WHERE worker_id >= 50 AND greatest(ids_until, expires_at) > now() + '1 hour'}
		),
		0,
		'and the registry keeps no trace'
	);
	$node->stop;
};

subtest 'a member that believed a leap' => sub {
	my $node = member('believer', 60, 67, clock => 365 * $DAY);

	cmp_ok(lead_of($node), '>', 364 * $DAY, 'generates');
	$node->restart_at(0);
	is(worker_of($node), 60, 'goes on afterwards, with the ID that it has spoiled');
	for (1 .. 3)
	{
		$node->crash;
		take($node, 100);
	}
	is(held(60, 67), '60,61', 'and spoils a quarter of the pool at most');
	$node->stop;

	my $other = member('bystander', 60, 67);
	cmp_ok(lead_of($other), '<', 60, 'another member has the true time');
	$other->stop;
};

subtest 'snowid_reset_clock() on a member' => sub {
	my $node = member('resetting', 90, 90, clock => $DAY);
	my $used_until = 'SELECT ids_until FROM snowid_internal.leases WHERE worker_id = 90';
	my ($highest) = take($node, 1);

	$node->set_clock(0);
	$node->fails_with(
		'SELECT snowid_reset_clock(9)',
		'22023',
		qr/leases its worker ID/,
		'takes no argument'
	);
	$node->sql('SELECT snowid_reset_clock()');
	$node->restart;
	cmp_ok((take($node, 1))[0],
		'>', $highest, 'with no other ID to lease, the member goes on as it was');

	$node->configure('snowid.registry_max_worker_id' => 91, restart_after_crash => 'on');
	$node->sql('SELECT snowid_reset_clock()');

	# The postmaster outlasts this, and its lease must not.
	my $log_size = -s $node->logfile;
	kill 'KILL', lease_worker_of($node);
	$node->wait_for_log(qr/reinitializing.*ready to accept/s, $log_size);
	is(worker_of($node), 91, "a backend's crash counts as the restart");
	cmp_ok(lead_of($node), '<', 60, 'has the true time once one is free');
	is($registry->sql("SELECT ($used_until) > snowid_time($highest, '$LAYOUT')"),
		't', 'and the old times stay used');
	is( $registry->sql(
			q{SELECT ids_until < now() + '1 h' FROM snowid_registry.leases WHERE worker_id = 91}),
		't',
		'on the old ID alone'
	);
	$node->stop;
};

subtest 'a registry that believed a leap' => sub {
	my $node = member('steady', 70, 72);
	my $gone = member('gone', 71, 71, lease => '1s');

	is(worker_of($node), 70, 'has a member');
	kill 'STOP', my @worker = lease_worker_of($node);
	$registry->restart_at(365 * $DAY);
	await_renewal($gone);
	$gone->stop('immediate');
	my $new = member('newcomer', 70, 79);
	cmp_ok(lead_of($_), '<', 10, $_->name . ' has the true time') for $node, $new;
	isnt(worker_of($new), 70, 'and an ID of its own');
	$new->stop;
	kill 'CONT', @worker;

	$registry->restart_at(0);
	$registry->await('SELECT ids_until < now() FROM snowid_internal.leases WHERE worker_id = 71');
	is($registry->sql(q{SELECT worker_id FROM snowid_registry.claim('app', '1 min', 71, 71)}),
		71, 'a lease that was left to expire next year is not lost to the pool');
	$node->stop;
};

subtest 'a leap that all believed' => sub {
	$registry->restart_at($DAY);
	my $node = member('together', 80, 89, clock => $DAY, lease => '2s');

	await_lease($node, 'worker_id = 80');
	take($node, 100);
	$_->set_clock(0) for $node, $registry;
	await_renewal($node) for 1, 2;
	is($node->status('worker_id, lease_error'), '80|', 'stops no member');
	$node->stop;

	my $next = member('afterwards', 80, 89);
	cmp_ok(lead_of($next), '<', 60, 'and the next has the true time');
	$next->stop;
};

none_issued_twice(10_000);

done_testing();
