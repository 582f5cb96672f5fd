# snowid_reset_clock() beside other work, and beside marks that it must or must not follow.
use strict;
use warnings;

use SnowidNode;
use Test::More;

my $DAY = 86_400;
my $is_true = q{SELECT snowid_time(snowid_next()) < now() + '5 s'};
my $node = SnowidNode->primary('main', clock => 0);
my $worker_id = 1;

$node->add_database($_) for qw(unused other);

sub leap_and_correct
{
	my ($seconds) = @_;

	$node->restart_at($seconds);
	my $id = $node->next_id;
	$node->set_clock(0);
	return $id;
}

sub reset_call
{
	return sprintf 'SELECT snowid_reset_clock(%d)', ++$worker_id;
}

sub restore_mark
{
	my ($seconds, $database) = @_;

	return $node->sql(
		sprintf(q{SELECT setval('snowid_internal.mark', %d)}, 1000 * (time + $seconds)), $database);
}

subtest 'in a transaction that has altered the role' => sub {
	leap_and_correct($DAY);
	$node->sql('CREATE ROLE app; ALTER DATABASE other SET role = app');
	my $session = $node->background_psql('postgres');
	$session->query_safe(
		"SET client_min_messages = warning; BEGIN; ALTER ROLE CURRENT_USER SET work_mem = '5MB';"
		  . reset_call());
	is($node->sql($is_true, 'other'), 'f', 'holds no insert up');
	$session->query_safe('COMMIT');
	$session->quit;
	$node->crash;
	is($node->sql($is_true, $_), 't', "and works in $_") for qw(postgres other);
	$node->sql('ALTER DATABASE other RESET role');
};

subtest 'a refused mark elsewhere' => sub {
	leap_and_correct(15);
	restore_mark(100 * 365 * $DAY, 'other');
	$node->fails_with(
		'SELECT snowid_next()',
		'55000', qr/too far ahead/,
		'is refused', database => 'other'
	);
	$node->sql(reset_call());
	$node->restart;
	is($node->sql($is_true), 't', 'does not stop the reset');
	$node->restart_at(15);
	is($node->sql($is_true), 't', 'nor inserts when the lead would have ended');

	$node->sql(reset_call(), 'other');
	$node->restart;
	is($node->sql($is_true, 'other'), 't', 'and can be reset where it is');
};

subtest 'a restored mark, which names no writer' => sub {
	leap_and_correct($DAY);
	restore_mark($DAY + 60, 'other');
	$node->sql(reset_call());
	$node->restart;
	is($node->sql($is_true, 'other'), 't', 'goes if it came before the reset');

	restore_mark(3600, 'other');
	is($node->sql(q{SELECT snowid_time(snowid_next()) > now() + '59 min'}, 'other'),
		't', 'and is followed if it came after');
};

subtest 'a second leap before the restart' => sub {
	$node->sql(reset_call());

	# The record is for the next run, so keep it from this one.
	my $record = $node->sql(
		q{SELECT setting FROM pg_db_role_setting, unnest(setconfig) setting WHERE setting ~ '^snowid'}
	);
	my ($before) = $record =~ /=(.*;)[^;]+;$/;
	$node->sql("ALTER ROLE CURRENT_USER SET snowid.clock_resets = '$before'");
	my $id = leap_and_correct(20 * $DAY);
	$node->sql('ALTER ROLE CURRENT_USER SET ' . ($record =~ s/=(.*)/ = '$1'/r));

	$node->restart;
	$node->continues_after($id, 'passes the retirement, and so is followed', database => 'unused');
	$node->sql(reset_call());
	$node->restart;
	is($node->sql($is_true), 't', 'until the next reset');
};

subtest "another server's record, as pg_dumpall brings it" => sub {
	my $id = leap_and_correct(4 * $DAY);
	my ($at_ms, $until_ms) = map { 1000 * (time + $_ * $DAY) } 1, 5;

	$node->sql("ALTER ROLE app SET snowid.clock_resets = '$at_ms,$until_ms,$until_ms,90,91;'");
	$node->restart;
	$node->continues_after(
		$id,
		'lowers no mark of a worker ID that it does not retire',
		database => 'unused'
	);
};

done_testing();
