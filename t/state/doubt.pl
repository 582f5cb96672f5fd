# A clock that leaps forward under a running server.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main', clock => 0);
$node->skip_unless_clock_may_fall_far;

my $year = 365 * 86_400;

# How far the next ID's time is from the true time, in seconds.
sub error_of_next_id
{
	my ($server) = @_;

	return
	  abs(($server // $node)->sql('SELECT extract(epoch FROM snowid_time(snowid_next()))') - time);
}

sub doubts_logged
{
	return scalar(() = slurp_file($node->logfile) =~ /LOG: +snowid doubts a forward clock step/g);
}

subtest 'a brief leap of a year' => sub {
	my $before = $node->fill;

	$node->step_clock($year);
	cmp_ok(error_of_next_id(), '<', 60, 'is not followed');
	cmp_ok($node->fill, '>', $before, 'inserts go on');
	is($node->status(q{doubted_step BETWEEN '364 days' AND '366 days', ahead < '2 s'}),
		't|t', 'the status shows it');
	is(doubts_logged(), 1, 'it is logged once');
	cmp_ok($node->server_mark, '<', 1000 * (time + 60), 'and moves no mark');

	$node->fails_with('SELECT snowid_reset_clock(9)', '55000', qr/in doubt/, 'a reset must wait');

	$node->step_clock(0);
	is($node->status('doubted_step IS NULL'), 't', 'once it is undone, the doubt ends');
	cmp_ok(error_of_next_id(), '<', 60, 'and times are true');
};

subtest 'a step that undoes a backward one' => sub {
	$node->step_clock(-$year);
	$node->next_id;
	$node->step_clock(0);
	is($node->status(q{doubted_step IS NULL}), 't', 'is not doubted');
};

subtest 'a step that stands' => sub {
	$node->next_id;
	$node->step_clock(1000);
	$node->await(q{SELECT snowid_time(snowid_next()) >= date_trunc('second', now())});
	cmp_ok(error_of_next_id(), '>', 900, 'is believed in the end');
};

subtest 'a correction of a slow clock ends at once' => sub {
	my $slow = -30 * 86_400;
	my $primary = SnowidNode->primary('primary', clock => -time);

	$primary->fails_with(
		'SELECT snowid_next()',
		'55000',
		qr/has not begun/,
		'an outage after a start in 1970'
	);
	$primary->step_clock(0);
	cmp_ok(error_of_next_id($primary), '<', 60, '... ends');

	$primary->add_database('unused');
	my $standby = $primary->copy('standby', standby => 1, clock => $slow);
	$primary->wait_for_catchup($standby);
	$standby->promote;

	# As a standby that is older than the first ID.
	$standby->stop;
	unlink $standby->mark_file or die "could not remove the mark file: $!\n";
	$standby->start;
	$standby->next_id(undef, 'unused');
	$standby->fails_with(
		'SELECT snowid_next()',
		'55000',
		qr/too far ahead/,
		'an outage after a promotion, while another database generates'
	);
	$standby->step_clock(0);
	$standby->next_id;
	$standby->await('SELECT doubted_step IS NULL FROM snowid_status');
	cmp_ok(error_of_next_id($standby), '<', 60, '... ends');

	$primary->restart_at($slow);
	$primary->next_id;
	is($primary->status(q{ahead > '29 days'}), 't', 'frozen times after a reboot');
	$primary->step_clock(0);
	is($primary->status(q{ahead < '1 min', coalesce(doubted_step, '0') < '3 min'}),
		't|t', '... end');
	$primary->await('SELECT doubted_step IS NULL FROM snowid_status');
	like(($primary->psql('postgres', 'SELECT snowid_reset_clock(9)'))[2],
		qr/not ahead/, '... and leave nothing to reset');
};

done_testing();
