# snowid_horizon(): a reader that keeps below it misses no row.
use strict;
use warnings;

use Debugger;
use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main', clock => 0, conf => 'max_prepared_transactions = 2');
my $seconds = 'time:33 worker:10 sequence:16 epoch:2020-01-01 tick:1s';
my $in_parallel =
  'SET ' . ($node->pg_version >= 16 ? 'debug_parallel_query' : 'force_parallel_mode') . ' = on;';

$node->add_database('second');
$node->sql(<<~'SQL');
	CREATE TABLE outbox (id bigint PRIMARY KEY DEFAULT snowid_next(), note text);
	CREATE FUNCTION nested_next() RETURNS bigint PARALLEL SAFE LANGUAGE plpgsql
	    AS 'BEGIN RETURN snowid_next(); END';
	CREATE ROLE reader LOGIN;
	GRANT SELECT ON outbox TO reader;
	SQL

# Until a transaction has ended since a run's first horizon, old snapshots may err low.
my $settle = 'SELECT snowid_horizon(); SELECT txid_current();';

$node->sql($settle);

my $readable =
  q{SELECT coalesce(string_agg(note, ' ' ORDER BY id), '-') FROM outbox WHERE id < snowid_horizon()};

sub add
{
	my ($note) = @_;

	return "INSERT INTO outbox (note) VALUES ('$note');";
}

sub readable
{
	return $node->sql("SET ROLE reader; $readable");
}

# A session whose open transaction has run this, between two committed rows.
sub writer_between_rows
{
	my ($sql) = @_;
	my $writer = $node->background_psql('postgres');

	$node->sql('TRUNCATE outbox;' . add('before'));
	$writer->query_safe("BEGIN; $sql\n");
	$node->sql(add('after'));
	return $writer;
}

my $keep = q{INSERT INTO outbox VALUES (:id, 'late');};
my %ways = (
	'an insert' => [ add('late'), '' ],
	'an ID drawn before any write' => [ 'SELECT snowid_next() AS id \gset', $keep ],
	'a subtransaction that was rolled back' =>
	  [ "SAVEPOINT s; SELECT snowid_next() AS id \\gset\nROLLBACK TO s;", $keep ],
	'a batch' => [ 'SELECT (snowid_next_batch(5000))[1] AS id \gset', $keep ],
	'COPY' => [ q{COPY outbox (note) FROM PROGRAM 'echo late';}, '' ],
	'a second layout' => [ q{SELECT snowid_next('bulk'), pg_sleep(0.002);} . add('late'), '' ],
	'a parallel worker' => [ "$in_parallel SELECT snowid_next() AS id \\gset", $keep ],
	'a parallel worker whose leader never loads snowid' =>
	  [ "$in_parallel SELECT nested_next() AS id \\gset", $keep ],
	'a parallel worker, after a write' =>
	  [ "SELECT txid_current(); $in_parallel SELECT nested_next() AS id \\gset", $keep ]
);

for my $way (sort keys %ways)
{
	subtest $way => sub {
		my ($draw, $write) = @{ $ways{$way} };
		my $writer = writer_between_rows($draw);
		my $older = $node->background_psql('postgres');

		is(readable(), 'before', 'holds later rows back');
		$older->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
		$writer->query_safe("$write COMMIT");
		is(readable(), 'before late after', 'until it commits');
		is($older->query_safe($readable), 'before', 'and for a snapshot from before that');
		$_->quit for $writer, $older;
	};
}

subtest 'what does not hold it back' => sub {
	my $writer = writer_between_rows(q{CREATE TABLE unrelated (); SELECT snowid_next('js53');});
	my $elsewhere = $node->background_psql('second');

	$elsewhere->query_safe('BEGIN; SELECT snowid_next(), txid_current()');
	$node->sql(add('last'));
	is(readable(), 'before after last', 'another database, another kind of write, another counter');
	$_->quit for $writer, $elsewhere;

	$writer = writer_between_rows(add('never'));
	$writer->query_safe('ROLLBACK');
	is(readable(), 'before after', 'a transaction that was rolled back');
	is($node->status('horizon_lag, horizon_pid'), '00:00:00|', 'and the status shows no lag');
	$writer->quit;
};

subtest 'the status' => sub {
	my $writer = writer_between_rows(add('late') . 'SELECT pg_sleep(0.01);');

	is( $node->status(q{horizon_lag >= '10 ms', horizon_pid}),
		't|' . $writer->query_safe('SELECT pg_backend_pid()'),
		'shows how far it is held, and by whom'
	);
	$writer->quit;
};

sub commits
{
	my ($count, $pause) = @_;

	return
	  "DO 'BEGIN FOR i IN 1 .. $count LOOP PERFORM snowid_next(), txid_current(), pg_sleep($pause); COMMIT; END LOOP; END';";
}

subtest 'more commits than the record holds' => sub {
	my $writer = writer_between_rows(add('late'));
	my ($older, $idle) = map { $node->background_psql('postgres') } 1, 2;
	my $take_snapshot = 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1';

	$idle->query_safe('BEGIN; SELECT txid_current()');
	$older->query_safe($take_snapshot);
	$writer->query_safe('COMMIT; SELECT snowid_next();' . commits(400, 0.005));
	unlike($older->query_safe($readable), qr/after/, 'an old snapshot errs low');
	is(readable(), 'before late after', 'and a new one does not, even beside an old transaction');

	$older->query_safe("COMMIT; $take_snapshot");
	$writer->query_safe(commits(100, 0));
	$node->sql(commits(5000, 0), 'second');
	is($older->query_safe($readable), 'before late after', 'a slow reader still advances');
	$_->quit for $writer, $older, $idle;
};

subtest 'more counters than a hold has room for' => sub {
	my $writer = writer_between_rows(
		q{SELECT snowid_next('js53'), snowid_next('bulk'), snowid_next('yitter');} . add('late'));

	unlike(readable(), qr/after/, 'are held by their time');
	$writer->quit;
};

subtest 'a reader that is stopped in its search' => sub {
	Debugger::skip_unless_allowed();
	my ($reader, $writer) = map { $node->background_psql('postgres') } 1, 2;

	$writer->query_safe('TRUNCATE outbox;' . add('before'));
	my $debugger =
	  Debugger->break_at($reader->query_safe(q{LOAD 'snowid'; SELECT pg_backend_pid()}),
		'snowid_read_slot');
	$reader->query_until(qr/sent/, "\\echo sent\nSELECT snowid_horizon() AS horizon \\gset\n");
	$debugger->await_stop;
	$writer->query_safe(add('after'));
	is(readable(), 'before after', 'holds up no writer and no other reader');
	$debugger->resume;
	is($reader->query_safe('SELECT note FROM outbox WHERE id < :horizon'),
		'before', 'and keeps below their IDs');
	$_->quit for $writer, $reader;
};

subtest 'a prepared transaction' => sub {
	for my $way ('an insert', 'a parallel worker')
	{
		my ($draw, $write) = @{ $ways{$way} };

		# After a crash IDs run ahead of the clock, and would all share a tick.
		$node->sql('SELECT snowid_next(); SELECT pg_sleep_for(ahead) FROM snowid_status');

		my $writer = writer_between_rows("SELECT pg_sleep(0.002); $draw");

		$writer->query_safe("$write PREPARE TRANSACTION 'late'");
		$writer->quit;
		$node->sql(q{BEGIN; SELECT txid_current(); PREPARE TRANSACTION 'unrelated'});
		is(readable(), 'before', "holds it back after $way");
		is( $node->status(
				q{horizon_xid = (SELECT transaction FROM pg_prepared_xacts WHERE gid = 'late')}),
			't',
			'as the status shows'
		);
		$node->crash;
		is(readable(), 'before', 'across a crash too');
		$node->sql($settle);

		my $older = $node->background_psql('postgres');
		$older->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
		$node->sql(q{COMMIT PREPARED 'late'});
		is(readable(), 'before late after', 'until it commits');
		is($older->query_safe($readable), 'before', 'and for a snapshot from before that');
		$older->quit;
		$node->sql(q{ROLLBACK PREPARED 'unrelated'});
	}

	is( $node->sql(
			join '',
			map {
				"BEGIN; SELECT FROM snowid_next(); PREPARE TRANSACTION 'x'; COMMIT PREPARED 'x';"
			} 1 .. 5
		) =~ s/\s//gr,
		'',
		'ended ones make room for more'
	);
};

subtest 'a promotion' => sub {
	my $writer = writer_between_rows(add('late'));

	$writer->query_safe(q{PREPARE TRANSACTION 'late'});
	$writer->quit;
	my $standby = $node->copy('standby', standby => 1, clock => -600);
	$standby->fails_with(
		'SELECT snowid_horizon()',
		'55000',
		qr/during recovery/,
		'a standby refuses'
	);
	$standby->promote;
	$node->sql(q{COMMIT PREPARED 'late'});

	# It ends before anything on this server has looked for it.
	my $older = $standby->background_psql('postgres');
	$older->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
	$standby->sql(q{COMMIT PREPARED 'late'});
	unlike($older->query_safe($readable), qr/after/, 'an old snapshot errs low');
	$older->quit;

	my $horizon = $standby->sql('SELECT snowid_horizon()');
	is( $standby->sql($readable),
		'before late after',
		'all rows are readable before the first new ID'
	);
	cmp_ok($standby->next_id, '>=', $horizon, 'which is not below the horizon');
	$standby->stop;
};

subtest 'within one tick' => sub {
	my $draw = "SELECT snowid_next('$seconds')";
	my $horizon = "SELECT snowid_horizon('$seconds')";
	my $writer = $node->background_psql('postgres');

	$node->freeze_clock(1000 * (time + 20));
	my $committed = $node->sql($draw);
	is($node->sql($horizon), $committed + 1, 'it is just past the last ID');
	my $open = $writer->query_safe("BEGIN; $draw");
	$node->sql($draw);
	is($node->sql($horizon), $open, "or at an open transaction's");
	$writer->query_safe('COMMIT');
	$writer->quit;

	my $before = $node->sql($horizon);
	$node->configure('snowid.worker_id' => 0);
	cmp_ok($node->sql($draw), '>=', $before, 'and a lower worker ID stays above it');
};

subtest 'a hold made under a worker ID that has since changed' => sub {
	Debugger::skip_unless_allowed();
	my $draw = "SELECT snowid_next('$seconds')";
	my ($overtaken, $writer) = map { $node->background_psql('postgres') } 1, 2;

	$node->configure('snowid.worker_id' => 5);
	$node->freeze_clock(1000 * (time + 60));
	my $debugger =
	  Debugger->break_at($overtaken->query_safe(q{LOAD 'snowid'; SELECT pg_backend_pid()}),
		'snowid_counter_swap');
	$overtaken->query_until(qr/sent/, "\\echo sent\n$draw;\n");
	$debugger->await_stop;

	# That hold has the tick's lowest sequence number, and yet is above these IDs.
	$node->configure('snowid.worker_id' => 4);
	$node->sql($draw);
	my $open = $writer->query_safe("BEGIN; $draw");
	cmp_ok($node->sql("SELECT snowid_horizon('$seconds')"), '<=', $open, 'hides no later one');
	$debugger->resume;
	$_->quit for $overtaken, $writer;
};

done_testing();
