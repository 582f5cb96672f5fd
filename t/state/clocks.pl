# A clock that steps back, stands still or leaves the layout's range.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main', clock => 0);
$node->skip_unless_clock_may_fall_far;

my $year = 365 * 86_400;
my $is_true =
  'SELECT snowid_time(snowid_next()) BETWEEN date_trunc(\'ms\', now()) AND clock_timestamp()';

# By tick.  Each holds 63 IDs a tick.
my %layouts = map { $_ => "time:41 worker:10 sequence:6 epoch:2020-01-01 tick:$_" } qw(1ms 10ms 1s);

# Each use stops the clock on a whole second, later than every ID so far.
my $frozen_ms = 1000 * time;

sub freeze_later
{
	$node->freeze_clock($frozen_ms += 100_000);
	return $frozen_ms;
}

sub batch
{
	my ($count, $layout) = @_;

	return split /\n/, $node->sql("SELECT unnest(snowid_next_batch($count, '$layout'))");
}

sub increasing
{
	my (@ids) = @_;

	return @ids > 1 && !grep { $ids[$_] <= $ids[ $_ - 1 ] } 1 .. $#ids;
}

sub lead_reports
{
	return scalar(() = slurp_file($node->logfile) =~ /LOG: +snowid is [\d.]+ seconds ahead/g);
}

subtest "before the layout's epoch" => sub {
	my $marks = $node->marks;

	$node->set_clock(86_400 - time);
	$node->fails_with('SELECT snowid_next()', '55000', qr/has not begun/, 'is an error');
	is($node->marks, $marks, 'which moves no mark');
	$node->restart_at(0);
	is($node->sql($is_true), 't', 'once corrected, the time is true');
};

subtest "past the layout's end" => sub {
	$node->restart_at(70 * $year);
	my $marks = $node->marks;

	$node->fails_with("SELECT $_", '2200H', qr/has run out/, "$_ is an error")
	  for 'snowid_next()', 'snowid_next_batch(2)';
	is($node->marks, $marks, 'which moves no mark');
	$node->set_clock(0);
	$node->await(q{SELECT ahead = '0' FROM snowid_status});
	is($node->sql($is_true), 't', 'once corrected, the time is true');
};

subtest 'other errors while the clock is a year ahead' => sub {
	$node->restart_at($year);
	my $marks = $node->marks;

	$node->fails_with(
		q{SELECT snowid_next('twitter')},
		'55000',
		qr/needs snowid.datacenter_id/,
		'no datacenter ID'
	);
	$node->fails_with(
		q{SELECT snowid_next('mastodon')},
		'22003',
		qr/does not fit/,
		'an oversized worker ID'
	);
	$node->fails_with(
		'BEGIN; ALTER SEQUENCE snowid_internal.mark RENAME TO moved; SELECT snowid_next()',
		'42704',
		qr/missing or altered/,
		'no mark in the database'
	);
	$node->set_clock(0);
	is($node->marks, $marks, 'move no mark');
	is($node->status(q{ahead < '2 s'}), 't', 'and no counter');
	is(lead_reports(), 0, 'and no lead is logged');
};

subtest 'a step back' => sub {
	my %steps_ms =
	  ('by 1 ms' => 1, 'by 5 s' => 5000, 'by 8 hours' => 8 * 3_600_000, 'to 1970' => undef);
	my $began = time;

	for my $step (sort keys %steps_ms)
	{
		my $now_ms = freeze_later();
		my %before = map { $_ => [ batch(5, $layouts{$_}) ] } keys %layouts;
		my $steps = $node->status('backward_clock_steps');

		$node->freeze_clock($now_ms - ($steps_ms{$step} // $now_ms));
		for my $tick (sort keys %layouts)
		{
			ok(increasing(@{ $before{$tick} }, batch($tick eq '1s' ? 5 : 500, $layouts{$tick})),
				"$step, with $tick ticks");
		}
		is($node->status('backward_clock_steps'), $steps + 1, "$step is counted once");
	}
	cmp_ok(lead_reports(), '>=', 1, 'the lead is logged');
	cmp_ok(lead_reports(), '<=', 1 + (time - $began + 1) / 60, 'at most once a minute');
};

subtest 'a frozen clock, with no drift allowed' => sub {
	$node->configure('snowid.max_drift' => 0);
	freeze_later();
	ok(increasing(batch($_ eq '1s' ? 64 : 500, $layouts{$_})), "does not stall $_ ticks")
	  for sort keys %layouts;
	$node->configure('snowid.max_drift' => undef);
};

subtest 'a batch that reaches the end of its layout' => sub {
	my $layout = 'time:3 worker:10 sequence:4 epoch:' . freeze_later();

	$node->fails_with("SELECT snowid_next_batch(1000, '$layout')",
		'2200H', qr/has run out/, 'fails');
	$node->fails_with(
		"SELECT snowid_next('$layout')",
		'2200H',
		qr/has run out/,
		'and has used up its earlier IDs'
	);
};

subtest 'a restart with the clock behind' => sub {
	for my $offset (-8 * 3600, 86_400 - time)
	{
		$node->stop;
		freeze_later();
		$node->start;
		my %before = map { $_ => $node->next_id($layouts{$_}) } keys %layouts;

		$node->stop;
		$node->set_clock($offset);
		$node->start;
		$node->continues_after(
			$before{$_},
			"by ${\ -$offset} s, with $_ ticks",
			layout => $layouts{$_}
		) for sort keys %layouts;
	}
};

done_testing();
