# A leap of the clock that was believed, and snowid_reset_clock().
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;

my $year = 365 * 86_400;
my $worker_and_truth =
  q{SELECT snowid_worker(id), snowid_time(id) < now() + '1 min' FROM snowid_next() id};
my $primary = SnowidNode->primary('primary', clock => 0);
$primary->skip_unless_clock_may_fall_far;

sub refuses
{
	my ($node, $worker_id, $name) = @_;

	return $node->fails_with("SELECT snowid_reset_clock($worker_id)",
		'55000', qr/needs an unused worker ID/, $name);
}

$primary->add_database($_) for qw(pattern idle);
$primary->fill;
my %standbys = (early => $primary->copy('early', standby => 1, clock => 0));
my $failed_over = $primary->copy('failed_over', standby => 1, conf => 'snowid.worker_id = 5');

subtest 'with nothing ahead' => sub {
	my (undef, undef, $notice) = $primary->psql('postgres', 'SELECT snowid_reset_clock(9)');
	like($notice, qr/NOTICE: +snowid is not ahead/, 'there is nothing to do');
	is($primary->sql('SELECT count(*) FROM pg_db_role_setting'), 0, 'and nothing is recorded');
};

$primary->restart_at($year);
$primary->fill($_) for qw(pattern idle);
my $future_id = $primary->fill;
$primary->sql('ALTER DATABASE pattern IS_TEMPLATE true ALLOW_CONNECTIONS false');
$primary->set_clock(0);

subtest 'a standby that is promoted while ahead' => sub {
	$primary->wait_for_catchup($failed_over);
	$failed_over->promote;
	$failed_over->fails_with('SELECT snowid_next()', '55000', qr/too far ahead/, 'refuses');
	refuses($failed_over, 1, "a reset refuses the primary's worker ID");
	$failed_over->sql('SELECT snowid_reset_clock(8)');
	$failed_over->restart;
	is($failed_over->sql($worker_and_truth, $_), '8|t', "and then $_ works") for qw(postgres idle);
	$failed_over->stop;
};

subtest 'correcting the clock is not enough' => sub {
	$primary->continues_after($future_id, 'IDs go on from the future');
	refuses($primary, 1, 'a reset refuses the worker ID in use');

	$primary->configure('snowid.worker_id' => 2);
	$primary->next_id;
	$primary->crash;
	$primary->configure('snowid.worker_id' => 1);
	$primary->next_id;
	refuses($primary, 2, 'and one that made a single ID before a crash');

	# Made now, this one has the bad mark in its file too.
	$standbys{late} = $primary->copy('late', standby => 1);
	is($standbys{late}->status(q{ahead > '364 days'}), 't', 'a standby would lead too');
};

subtest 'a call that is not valid' => sub {
	$primary->fails_with(
		"SELECT snowid_reset_clock($_)",
		'22023', qr/needs a new worker ID/,
		"with '$_'"
	) for '', 'NULL', -1;
	$primary->fails_with('SELECT snowid_reset_clock(1024)',
		'22003', qr/worker_id/, 'past the layout');
	$standbys{late}
	  ->fails_with('SELECT snowid_reset_clock(9)', '25006', qr/during recovery/, 'on a standby');
	$primary->fails_with(
		'CREATE ROLE app; SET ROLE app; SELECT snowid_reset_clock(9)',
		'42501',
		qr/permission denied/,
		'by an ordinary role'
	);
	like(
		($primary->psql('postgres', q{SET ROLE app; ALTER ROLE app SET snowid.clock_resets = ''}))
		[2],
		qr/permission denied/,
		'which cannot write the record either'
	);
};

subtest 'a reset that is rolled back' => sub {
	$primary->sql('BEGIN; SELECT snowid_reset_clock(7); ROLLBACK');
	$primary->restart;
	is($primary->sql($worker_and_truth), '1|f', 'does nothing');
};

subtest 'a reset' => sub {
	my $before = $primary->next_id;

	$primary->sql('SELECT snowid_reset_clock(9)');
	cmp_ok($primary->next_id, '>', $before, 'changes nothing yet');
	$primary->configure('snowid.worker_id' => 9);
	is($primary->sql($worker_and_truth), '1|f', 'even with the new worker ID configured');
	$primary->configure('snowid.worker_id' => 1);

	# Use up some seconds, which the retirement must cover too.
	my $mark = $primary->server_mark;
	$primary->next_id('time:33 worker:10 sequence:3 epoch:2020-01-01 tick:1s')
	  until $primary->server_mark > $mark + 1500;
	$future_id = $primary->fill;

	$primary->restart;
	is($primary->status(q{worker_id, ahead < '2 s'}), '9|t', 'shows after a restart');
	is($primary->sql($worker_and_truth), '9|t', 'brings IDs back');
	$primary->sql('CREATE DATABASE instance TEMPLATE pattern');
	is($primary->sql($worker_and_truth, 'instance'), '9|t', 'in a closed template too');

	my $id = $primary->fill && $primary->next_id;
	$primary->step_clock(-600);
	$primary->crash;
	$primary->continues_after($id, 'the marks protect as before', database => 'idle');
	$primary->restart_at(0);
	is($primary->sql($worker_and_truth), '9|t', 'and the lead does not return');
};

subtest 'standbys need no step' => sub {
	for my $name (sort keys %standbys)
	{
		my $standby = $standbys{$name};

		$primary->wait_for_catchup($standby);
		is($standby->status(q{worker_id, ahead < '1 min'}), '9|t', "the $name one shows it");
		$standby->promote;
		$standby->sql('CREATE DATABASE another TEMPLATE pattern');
		is($standby->sql($worker_and_truth, $_), '9|t', "and goes on in $_")
		  for qw(postgres another);
	}
	$standbys{late}->stop;
};

subtest 'when the future arrives' => sub {
	my $last_ms =
	  $primary->sql("SELECT (extract(epoch FROM snowid_time($future_id)) * 1000)::bigint");
	my $renamed =
	  SnowidNode->initialized('renamed', clock => 0, init => [ extra => [qw(-U admin)] ]);
	my ($globals) =
	  run_command([ qw(pg_dumpall --globals-only -d), $primary->connstr('postgres') ]);

	$renamed->start;
	$renamed->safe_psql(
		'postgres',
		"$globals\nCREATE EXTENSION snowid",
		extra_params => [qw(-U admin)]
	);

	for my $node ($primary, $standbys{early}, $renamed)
	{
		$node->stop;
		$node->freeze_clock($last_ms);
		$node->start;
		is($node->sql('SELECT snowid_worker(snowid_next())'),
			9, $node->name . ' keeps off the old worker ID');
	}

	$primary->restart_at($year + 8 * 86_400);
	is($primary->sql($worker_and_truth), '1|t', 'which is free again once its times are over');
};

done_testing();
