# A leap of the clock that was believed, and snowid_reset_clock().
use strict;
use warnings;

use IPC::Run;
use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;

my $year = 365 * 86_400;
my $reset = 'SELECT snowid_reset_clock()';
my $worker_and_truth =
  q{SELECT snowid_worker(id), snowid_time(id) < now() + '1 min' FROM snowid_next() id};
my $primary = SnowidNode->primary('primary', clock => 0);

sub insists
{
	my ($node, $name) = @_;

	return $node->fails_with($reset, '55000', qr/needs an unused worker ID/, $name);
}

$primary->add_database('pattern');
$primary->fill;
my %standbys = (early => $primary->copy('early', standby => 1, clock => 0));
my $failed_over = $primary->copy('failed_over', standby => 1);

subtest 'with nothing ahead' => sub {
	my (undef, undef, $notice) = $primary->psql('postgres', $reset);
	like($notice, qr/NOTICE: +snowid is not ahead/, 'there is nothing to do');
};

$primary->restart_at($year);
$primary->fill('pattern');
my $future_id = $primary->fill;
$primary->sql('ALTER DATABASE pattern IS_TEMPLATE true ALLOW_CONNECTIONS false');
$primary->set_clock(0);

# Made now, this one has the bad mark in its file too.
$standbys{late} = $primary->copy('late', standby => 1);

subtest 'a standby that is promoted while ahead' => sub {
	$primary->wait_for_catchup($failed_over);
	$failed_over->promote;
	$failed_over->fails_with('SELECT snowid_next()', '55000', qr/too far ahead/, 'refuses');
	insists($failed_over, "a reset insists on leaving the primary's worker ID");
	$failed_over->configure('snowid.worker_id' => 9);
	$failed_over->sql($reset);
	is($failed_over->sql($worker_and_truth), '9|t', 'and then works');
	$failed_over->stop;
};

subtest 'correcting the clock is not enough' => sub {
	$primary->continues_after($future_id, 'IDs go on from the future');
	is($standbys{late}->status(q{ahead > '364 days'}), 't', 'as they would on a standby');
	insists($primary, 'a reset insists on another worker ID');
	$primary->fails_with(
		$reset, '25006',
		qr/during recovery/,
		'and on a primary',
		connstr => $standbys{late}->connstr('postgres')
	);

	my (undef, undef, $error) = $primary->psql('postgres', "CREATE ROLE app; SET ROLE app; $reset");
	like($error, qr/permission denied/, 'and on a superuser');
};

subtest 'a reset under load' => sub {
	my $script = $primary->basedir . '/insert.sql';

	# Going back to the first worker ID does not make it unused, even after a crash.
	$primary->configure('snowid.worker_id' => 2);
	$primary->fill;
	$primary->crash;
	$primary->configure('snowid.worker_id' => 1);
	insists($primary, 'the old worker ID stays refused');
	$primary->configure('snowid.worker_id' => 2);

	append_to_file($script, 'INSERT INTO keys SELECT FROM generate_series(1, 50)');
	my $load = IPC::Run::start(
		[ qw(pgbench -n -c 2 -R 500 -T 180 -f), $script, $primary->connstr('postgres') ],
		'>&', \my $output);
	my $rows = $primary->sql('SELECT count(*) FROM keys');
	$primary->await("SELECT count(*) > $rows + 1000 FROM keys");

	$primary->sql("BEGIN; $reset; ROLLBACK");
	$primary->await(
		q{SELECT count(*) > 1000 FROM keys WHERE snowid_worker(id) = 2 AND id < snowid_min(now())});
	$load->kill_kill;
	unlike($output, qr/error/i, 'fails no insert');
	is($primary->sql($worker_and_truth), '2|t', 'brings IDs back, whatever its transaction does');

	$primary->sql('CREATE DATABASE instance TEMPLATE pattern');
	is($primary->sql($worker_and_truth, 'instance'), '2|t', 'in a closed template too');

	my $id = $primary->fill && $primary->next_id;
	$primary->step_clock(-600);
	$primary->crash;
	$primary->continues_after($id, 'the marks protect as before', database => 'instance');
	$primary->restart_at(0);
	is($primary->sql($worker_and_truth), '2|t', 'and the lead does not return');
};

subtest 'standbys need no step' => sub {
	for my $name (sort keys %standbys)
	{
		my $standby = $standbys{$name};

		$primary->wait_for_catchup($standby);
		is($standby->status(q{worker_id, ahead < '1 min'}), '2|t', "the $name one shows it");
		$standby->promote;
		is($standby->sql($worker_and_truth), '2|t', 'and goes on with the new worker ID');
	}
	$standbys{late}->stop;
};

subtest 'when the future arrives' => sub {
	my ($first_ms, $highest) = split /\|/, $primary->sql(<<~"SQL");
		SELECT (extract(epoch FROM snowid_time(min(id) FILTER (WHERE snowid_worker(id) = 2))) * 1000)::bigint, max(id)
		FROM keys WHERE id > $future_id
		SQL

	# As pg_upgrade does.  The role exists already, which is an error.
	my $upgraded = SnowidNode->primary('upgraded', clock => 0, worker_id => 2);
	my ($globals) =
	  run_command([ qw(pg_dumpall --globals-only -d), $primary->connstr('postgres') ]);
	$upgraded->psql('postgres', $globals, on_error_stop => 0);

	for my $node ($primary, $standbys{early}, $upgraded)
	{
		$node->stop;
		$node->freeze_clock($first_ms);
		$node->start;
		cmp_ok($node->next_id, '>', $highest, $node->name . ' skips the times that were used');
	}
};

done_testing();
