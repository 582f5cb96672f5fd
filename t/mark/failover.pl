# Standbys, promotion and pg_rewind, with one worker ID and a clock that is behind.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;

my $old = SnowidNode->primary('old', clock => 0, conf => 'wal_consistency_checking = all');

$old->add_database($_) for qw(second third);
my $first_id = $old->fill;

# From here on the standby's mark file is out of date.
my $new = $old->copy('new', standby => 1, clock => 0);

subtest 'a standby' => sub {
	$new->fails_with("SELECT $_", '25006', qr/during recovery/, "refuses $_")
	  for 'snowid_next()', 'snowid_next_batch(2)', q{snowid_at('2020-01-01')};

	my $decode =
	  "SELECT snowid_decode($first_id), snowid_time($first_id), snowid_worker($first_id)";
	is($new->sql($decode), $old->sql($decode), 'decodes');

	# An unlogged nextval changes the mark's low byte here only, and the next mark keeps that byte.
	# Only 1.0's sequence allows one.
	$old->sql('ALTER SEQUENCE snowid_internal.mark INCREMENT 1');
	$old->leap;
	$old->fill;
	my $stray = $old->sql(q{SELECT nextval('snowid_internal.mark')});
	$old->freeze_clock($stray + 256 * 100 - 1000);
	$old->fill;
	$old->wait_for_catchup($new);
	is($new->database_mark, $old->database_mark, 'gets the mark, even after a stray nextval');
	is($new->status(q{worker_id, ahead > '1 min'}), '1|t', 'shows the lead it would start with');
};

subtest 'promotion' => sub {
	my $narrow = 'time:41 worker:10 sequence:3 epoch:2020-01-01';
	my $later_ms = 1000 * (time + 170);
	my $stored = $old->fill;

	# 600 ticks, all under one mark.
	$old->freeze_clock($later_ms);
	my $under_mark = $old->sql("SELECT (snowid_next_batch(4200, '$narrow'))[4200]", 'second');

	$old->leap;
	my $session = $old->background_psql('third');
	my $uncommitted = $session->query_safe('BEGIN; SELECT snowid_next()');
	$new->await(
		'SELECT last_value = ' . $old->database_mark('third') . ' FROM snowid_internal.mark',
		'third');
	$session->quit;

	$new->promote;
	$new->continues_after($stored, 'continues after the rows');

	# Later by enough to outweigh what a slow write added to the old mark.
	$new->freeze_clock($later_ms + 550);
	$new->next_id($narrow);
	cmp_ok($new->database_mark('second'),
		'<=', $new->server_mark, "a second database's mark is below the fresh one");
	$new->continues_after($under_mark, 'and still counts', database => 'second', layout => $narrow);

	$new->set_clock(0);
	$new->continues_after(
		$uncommitted,
		'an uncommitted ID counts once its WAL has arrived',
		database => 'third'
	);
};

subtest 'pg_rewind and failing back' => sub {
	$old->sql('CREATE TABLE diverged AS SELECT snowid_next()');
	$old->stop;
	$new->sql('CHECKPOINT');
	command_ok(
		[   'pg_rewind', '--no-sync',
			'-D', $old->data_dir,
			'--source-server', $new->connstr('postgres')
		],
		'pg_rewind succeeds'
	);

	# The rewound server needs WAL that a stepped clock can keep the WAL writer from flushing.
	$new->sql('CHECKPOINT');

	$old->append_conf('postgresql.conf', 'port = ' . $old->port);
	$old->enable_streaming($new);
	$old->set_clock(0);
	$old->start;

	$new->leap;
	my $id = $new->fill;
	$new->wait_for_catchup($old);
	$new->stop('immediate');
	$old->promote;
	is($old->sql(q{SELECT to_regclass('diverged')}), '', 'the diverged history is gone');
	$old->continues_after($id, "continues after the other server's rows");
};

done_testing();
