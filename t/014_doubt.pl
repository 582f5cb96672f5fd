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
	return abs($node->sql('SELECT extract(epoch FROM snowid_time(snowid_next()))') - time);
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

done_testing();
