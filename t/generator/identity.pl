# Setting, changing and unsetting the worker and datacenter IDs.
use strict;
use warnings;

use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main', worker_id => undef);
my $next = 'SELECT snowid_next()';
my $next_worker = 'SELECT snowid_worker(snowid_next())';

sub identify
{
	my ($datacenter_id, $worker_id) = @_;

	$node->configure('snowid.datacenter_id' => $datacenter_id, 'snowid.worker_id' => $worker_id);

	# The postmaster signals the open sessions before it accepts this one.
	return $node->sql('SELECT');
}

subtest 'an unset worker ID' => sub {
	my $marks = $node->marks;

	$node->fails_with("SELECT $_", '55000', qr/worker_id is not set/, "fails $_")
	  for 'snowid_next()', 'snowid_next_batch(2)', q{snowid_at('2020-01-01')};
	is($node->marks, $marks, 'moves no mark');
	is($node->status('worker_id IS NULL, ahead'), 't|00:00:00', 'shows in the status');
	is($node->sql('SELECT snowid_worker(1888944671579078978)'), 360, 'does not stop decoders');

	my (undef, undef, $error) = $node->psql('postgres', $next);
	my ($steps) = $error =~ /^HINT: .*?: (.*)$/m;
	$node->sql($steps);
	$node->await('SELECT worker_id IS NOT NULL FROM snowid_status');
	is($node->sql($next_worker), 1, "is cured by its hint's steps");
};

subtest 'a reload' => sub {
	my $session = $node->background_psql('postgres', on_error_stop => 0);
	my $blocker = $node->background_psql('postgres');

	$blocker->query_safe('SELECT pg_advisory_lock(1)');
	$session->query_until(qr/sent/,
		"\\echo sent\n$next_worker, pg_advisory_lock(1), snowid_worker(snowid_next());\n");
	$node->await('SELECT count(*) = 1 FROM pg_locks WHERE NOT granted');
	identify(undef, 7);
	$blocker->quit;
	like($session->query_safe(''), qr/^1\|\|1$/m, 'leaves a running statement alone');
	is($session->query_safe($next_worker), 7, 'changes the worker ID of an open session');

	identify(undef, undef);
	$session->query($next);
	like($session->{stderr}, qr/worker_id is not set/, 'and unsets it');
	$session->quit;
};

subtest 'a datacenter ID' => sub {
	identify(11, 8);
	is($node->status('datacenter_id, worker_id'), '11|8', 'shows in the status');
	is( $node->sql(
			q{SELECT datacenter_id, worker_id FROM snowid_decode(snowid_next('twitter'), 'twitter')}
		),
		'11|8',
		'has its own field in the twitter layout'
	);
	is($node->sql($next_worker), 11 * 32 + 8, 'shares the worker field in the default one');

	identify(31, 31);
	is($node->sql($next_worker), 1023, 'up to the last value');
};

subtest 'oversized IDs' => sub {
	my $marks = $node->marks;

	for my $case (
		[ undef, 1024, 'default', 'worker_id 1024' ],
		[ undef, 32, 'js53', 'worker_id 32' ],
		[ 0, 32, 'default', 'worker_id 32' ],
		[ 0, 32, 'twitter', 'worker_id 32' ],
		[ 32, 0, 'default', 'datacenter_id 32' ],
		[ 32, 0, 'twitter', 'datacenter_id 32' ],
		[ 1, 0, 'js53', 'datacenter_id 1' ]
	  )
	{
		my ($datacenter_id, $worker_id, $layout, $culprit) = @$case;

		identify($datacenter_id, $worker_id);
		$node->fails_with(
			"SELECT snowid_next('$layout')",
			'22003',
			qr/$culprit does not fit/,
			"$culprit in $layout"
		);
	}
	is($node->marks, $marks, 'move no mark');
};

subtest 'a mistyped datacenter ID in postgresql.conf' => sub {
	identify(undef, 1);
	$node->append_conf('postgresql.conf', q{snowid.datacenter_id = '1O'});
	$node->restart;
	$node->fails_with(
		$next, 'F0000',
		qr/datacenter_id was rejected/,
		'is not taken for an unset one'
	);
	is($node->status('worker_id IS NULL'), 't', 'leaves no identity in the status');

	$node->adjust_conf('postgresql.conf', 'snowid.datacenter_id', 10);
	$node->reload;
	$node->await('SELECT datacenter_id = 10 FROM snowid_status');
	is($node->sql($next_worker), 10 * 32 + 1, 'is cured by a reload');
};

done_testing();
