# A lease that ends while a process, held by a debugger, is about to rely on it.
use strict;
use warnings;

use Debugger;
use Fleet ':all';
use Test::More;

Debugger::skip_unless_allowed();

my $registry = start_registry();

subtest 'a release between planning an ID and covering it' => sub {
	my $node = member('releasing', 1, 1);
	my $session = $node->background_psql('postgres');

	await_lease($node, 'worker_id = 1');
	my $debugger =
	  Debugger->break_at($session->query_safe('SELECT pg_backend_pid()'), 'snowid_marks_cover');
	$session->query_until(qr/started/, "\\echo started\nSELECT snowid_next() AS id \\gset\n");
	$debugger->await_stop;

	$node->configure('snowid.registry_min_worker_id' => 2, 'snowid.registry_max_worker_id' => 2);
	kill 'TERM', lease_worker_of($node);
	await_lease($node, 'worker_id = 2');
	is( $registry->sql(
			q{SELECT ids_from < '2000-01-01' FROM snowid_registry.claim('next', '1 h', 1, 1)}),
		't',
		'the next holder is given the time that was planned'
	);

	$debugger->resume;
	is($session->query_safe('SELECT snowid_worker(:id)'), 2, 'so the call plans again');
	$session->quit;
	$node->stop;
};

subtest 'a release reads the mark only once the lease is gone' => sub {
	my $node = member('stopping', 3, 3);

	await_lease($node, 'worker_id = 3');
	my ($worker) = lease_worker_of($node);
	my $debugger =
	  Debugger->break_at($worker, 'snowid_server_mark_ms if *(int *) &ShutdownRequestPending');
	kill 'TERM', $worker;
	$debugger->await_stop;
	is($node->status('worker_id'), '', 'so no ID can pass the mark that it gives');
	$debugger->resume;
	$node->stop;
};

subtest 'a shutdown during a renewal, with no connection left' => sub {
	my $node = member('interrupted', 10, 10, lease => '10s');

	$registry->await(
		q{SELECT count(*) = 1 FROM pg_stat_activity WHERE usename = 'member' AND query LIKE '%connlimit%'}
	);
	my ($worker) = lease_worker_of($node);
	my $debugger = Debugger->break_at($worker, 'snowid_registry_call');
	$debugger->await_stop;
	$registry->sql('ALTER ROLE member CONNECTION LIMIT 0');
	my $log_size = -s $node->logfile;
	kill 'TERM', $worker;
	$debugger->resume;
	$node->wait_for_log(qr/exited with exit code 1/, $log_size);
	is(held(10, 10), '', 'still releases the lease');
	$node->stop;
	$registry->sql('ALTER ROLE member CONNECTION LIMIT -1');
};

done_testing();
