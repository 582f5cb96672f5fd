# Races between a planned ID and a change of the marks, staged with a debugger.
use strict;
use warnings;

use Debugger;
use SnowidNode;
use Test::More;

Debugger::skip_unless_allowed();

my $node = SnowidNode->primary('main', clock => 0);

# Holds a new session's query at a function while $meanwhile runs, and returns its output.
sub overtaken
{
	my ($query, $function, $meanwhile) = @_;
	my $session = $node->background_psql('postgres');
	my $pid = $session->query_safe(q{LOAD 'snowid'; SELECT pg_backend_pid()});
	my $debugger = Debugger->break_at($pid, $function);

	$session->query_until(qr/sent/, "\\echo sent\n$query;\n");
	$debugger->await_stop;
	$meanwhile->();
	$debugger->resume;

	my ($output) = $session->query_safe('') =~ /(\S+)\s*\z/;
	$session->quit;
	return $output;
}

subtest "a restore's setval, too far ahead" => sub {
	my $restored_ms = 1000 * (time + 365 * 86_400);

	is( overtaken(
			q{DO 'BEGIN PERFORM snowid_next(); EXCEPTION WHEN SQLSTATE ''55000'' THEN END';
			  SELECT last_value FROM snowid_internal.mark},
			'snowid_marks_cover',
			sub { $node->sql("SELECT setval('snowid_internal.mark', $restored_ms)") }
		),
		$restored_ms,
		'is not overwritten'
	);
	cmp_ok($node->server_mark, '<', 1000 * (time + 60), 'and does not drag the server ahead');
	$node->sql(q{SELECT setval('snowid_internal.mark', 0)});
	$node->restart;
};

subtest "a restore's setval" => sub {
	my $restored_ms = 1000 * (time + 600);
	my $id = overtaken('SELECT snowid_next()',
		'snowid_marks_cover',
		sub { $node->sql("SELECT setval('snowid_internal.mark', $restored_ms)") });

	cmp_ok(
		$id, '>=',
		$node->sql("SELECT snowid_min(to_timestamp($restored_ms / 1000))"),
		'makes the ID start above the restored mark'
	);
};

subtest "another database's first ID" => sub {
	my $restored_ms = 1000 * (time + 1200);

	$node->add_database('second');
	$node->sql("SELECT setval('snowid_internal.mark', $restored_ms)", 'second');
	$node->next_id('js53', 'second');
	cmp_ok(
		$node->next_id('tsid'),
		'>=',
		$node->sql("SELECT snowid_min(to_timestamp($restored_ms / 1000), 'tsid')"),
		'raises the floor of every layout'
	);
};

subtest 'a new mark file' => sub {
	my $renamed;

	unlink $node->mark_file or die "could not remove the mark file: $!\n";
	$node->restart;
	overtaken('SELECT snowid_next()', 'fsync_fname', sub { $renamed = -e $node->mark_file });
	ok($renamed, 'has its name synced before the first ID');
};

# At each of these, a call from before the reset could put a mark or a counter back ahead.
my $worker_id = 1;
for my $function (
	qw(snowid_marks_cover snowid_server_raise_floor snowid_mark_sequence_replace snowid_worker_range_stands)
  )
{
	subtest "a reset, with a call held at $function" => sub {
		$node->restart_at(86_400);
		$node->next_id;
		$node->configure('snowid.worker_id' => ++$worker_id);
		$node->restart_at(0);

		is( overtaken(
				q{SELECT snowid_time(snowid_next()) < now() + '1 min'},
				$function,
				sub { $node->sql('SELECT snowid_reset_clock()') }
			),
			't',
			'the call plans again'
		);
		is($node->status(q{ahead < '1 min'}), 't', 'and leaves no lead');
		cmp_ok($node->server_mark, '<', 1000 * (time + 60), 'not in the file either');
	};
}

subtest 'a reset and another call, between reading the marks and the counter' => sub {
	$node->restart_at(86_400);
	$node->next_id;
	$node->configure('snowid.worker_id' => ++$worker_id);
	$node->restart_at(0);

	# A run's first ID waits a tick, and would plan again for that reason.
	$node->next_id;
	is( overtaken(
			q{SELECT snowid_time(snowid_next()) < now() + '1 min'},
			'snowid_counter_position',
			sub { $node->sql('SELECT snowid_reset_clock(); SELECT snowid_next()') }
		),
		't',
		'the call plans again'
	);
};

subtest 'a reset between two IDs of one statement' => sub {
	$node->restart_at(86_400);
	$node->next_id;
	$node->configure('snowid.worker_id' => ++$worker_id);

	# A clock that stands still keeps the statement's tick open.
	$node->freeze_clock(1000 * time);
	is($node->sql(<<~'SQL'), "$worker_id|f\n$worker_id|t", 'closes its tick');
		SELECT snowid_worker(id), snowid_time(id) BETWEEN now() - interval '1 s' AND now() + '1 min'
		FROM (SELECT CASE n WHEN 2 THEN snowid_reset_clock()::text END, snowid_next() AS id
		      FROM generate_series(1, 2) n OFFSET 0) made
		SQL
};

done_testing();
