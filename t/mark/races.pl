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

done_testing();
