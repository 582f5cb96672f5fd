# snowid_reset_clock() when a crash, a cancel or another database gets in its way.
use strict;
use warnings;

use SnowidNode;
use Test::More;

my $DAY = 86_400;
my $is_true = q{SELECT snowid_time(snowid_next()) < now() + '1 min'};
my $node = SnowidNode->primary('main', clock => 0);
my $worker_id = 1;

# The reset visits them in this order.
$node->add_database($_) for qw(unused last);

# Leaves IDs ahead, under a mark that has room, and a new worker ID that has made none.
sub leap_and_correct
{
	my ($days) = @_;

	$node->restart_at($days * $DAY);
	$node->next_id;
	$node->set_clock(0);
	return $node->configure('snowid.worker_id' => ++$worker_id);
}

# Starts a reset that waits in the last database, behind this change to its mark's sequence.
sub blocked_reset
{
	my ($change) = @_;
	my $blocker = $node->background_psql('last');
	my $reset = $node->background_psql('postgres', on_error_stop => 0);

	$blocker->query_safe("BEGIN; ALTER SEQUENCE snowid_internal.mark $change");
	$reset->query_until(qr/sent/, "\\echo sent\nSELECT snowid_reset_clock();\n");
	$node->await('SELECT count(*) = 1 FROM pg_locks WHERE NOT granted');
	return ($blocker, $reset);
}

subtest "a database's first ID, just after the reset has read its mark" => sub {
	leap_and_correct(1);
	my @sessions = blocked_reset('RENAME TO locked');
	$node->next_id(undef, 'unused');
	$_->quit for @sessions;
	$node->restart;
	is($node->sql($is_true, 'unused'), 't', 'leaves no lead behind');
};

subtest "a crash just after the new worker ID's first ID" => sub {
	leap_and_correct(2);
	my $id = $node->next_id;
	my $ms = $node->sql("SELECT (extract(epoch FROM snowid_time($id)) * 1000)::bigint");
	$node->crash;
	$node->sql('SELECT snowid_reset_clock()');
	is($node->sql($is_true), 't', 'does not stop the reset');

	my $future = $node->copy('future', clock => 0);
	$future->stop;
	$future->freeze_clock($ms);
	$future->start;
	is($future->sql("SELECT snowid_time(snowid_next()) > snowid_time($id)"),
		't', "and that ID's time is skipped when it comes");
	$future->stop;
};

subtest 'a reset that is cancelled after its record' => sub {
	leap_and_correct(3);
	my @sessions = blocked_reset('CACHE 1');
	my (undef, undef, $error) =
	  $node->psql('postgres', q{SET statement_timeout = '100ms'; SELECT snowid_next()});
	like($error, qr/due to statement timeout/, 'has held calls off');

	$node->sql(
		q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE query ~ '^SELECT snowid_reset'}
	);
	my $id = $node->next_id;
	$_->quit for @sessions;
	$node->crash;
	$node->continues_after($id, 'does not void the IDs made since', database => 'unused');
	$node->sql('SELECT snowid_reset_clock()');
	is($node->sql($is_true), 't', 'and can be repeated');
};

subtest "another server's record, as pg_dumpall brings it" => sub {
	$node->restart_at(4 * $DAY);
	my $id = $node->next_id;
	my ($at_ms, $until_ms) = map { 1000 * (time + $_ * $DAY) } 1, 5;

	$node->sql(
		"ALTER ROLE CURRENT_USER SET snowid.clock_resets = '$at_ms,$until_ms,$until_ms,90,91;'");
	$node->restart_at(0);
	$node->continues_after(
		$id,
		'lowers no mark of a worker ID that it does not retire',
		database => 'unused'
	);
};

done_testing();
