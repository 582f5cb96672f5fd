# A disk that is slow to sync, or hangs.
use strict;
use warnings;

use IPC::Run;
use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main', sync_ms => 0, conf => 'synchronous_commit = off');
my $writer = qr/snowid mark writer/;

sub restart_with
{
	my ($setting) = @_;

	$node->set_sync_ms(0);
	$node->append_conf('postgresql.conf', $setting);
	return $node->restart;
}

sub start_load
{
	my $script = $node->basedir . '/next.sql';

	PostgreSQL::Test::Utils::append_to_file($script, 'SELECT snowid_next();');
	return IPC::Run::start([ qw(pgbench -n -R 50 -T 600 -f), $script, $node->connstr('postgres') ],
		'>&', \my $output);
}

subtest 'the mark writer' => sub {
	$node->next_id;
	is(scalar $node->children($writer), 0, 'is not started for one ID');

	$node->await('SELECT snowid_next() > 0 AND mark_writes >= 3 FROM snowid_status');
	my $writes = $node->status('mark_writes');
	$node->await("SELECT mark_writes > $writes FROM snowid_status");
	cmp_ok($node->server_mark, '>', $node->database_mark, 'moves the file between IDs');

	$node->sql('SELECT pg_sleep(0.2)') while $node->children($writer);
	$writes = $node->status('mark_writes');
	is($node->sql('SELECT FROM pg_sleep(1.2); SELECT mark_writes FROM snowid_status') + 0,
		$writes, 'and leaves an unused server alone');
};

subtest 'the mark writer and reloads' => sub {
	my $shown = q{SELECT pid FROM pg_stat_activity WHERE backend_type = 'snowid mark writer'};

	restart_with('fsync = off');
	my $load = start_load();
	$node->await("SELECT EXISTS ($shown)");
	my $pid = $node->sql($shown);
	is_deeply([ $node->children($writer) ], [$pid], 'it shows in pg_stat_activity');

	$node->configure(fsync => 'on');
	my $tracer = IPC::Run::start([ qw(strace -q -e trace=fsync -p), $pid ],
		'>&', \my $trace, IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));
	$tracer->pump until $trace =~ /fsync\(/;
	is($node->sql($shown), $pid, 'and syncs once fsync is on again');
	$_->kill_kill for $tracer, $load;
};

subtest 'the mark writer and the last worker slot' => sub {
	my $workers = q{SELECT count(*) FROM pg_stat_activity WHERE backend_type =};

	# The launcher of logical replication has one.
	restart_with('max_worker_processes = 2');
	my $load = start_load();
	$node->await('SELECT mark_writes >= 4 FROM snowid_status');
	is(scalar $node->children($writer), 0, 'it does not take it');
	$load->kill_kill;

	restart_with('max_worker_processes = 3');
	$load = start_load();
	$node->await("SELECT ($workers 'snowid mark writer') = 1");
	my $query = $node->background_psql('postgres', on_error_stop => 0);
	$query->query_until(qr/sent/, <<~'SQL');
		SELECT set_config(name, 'on', false) FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query');
		\echo sent
		SELECT pg_sleep(600);
		SQL
	ok( $node->poll_query_until(
			'postgres',
			"SELECT ($workers 'parallel worker') = 1 AND ($workers 'snowid mark writer') = 0"
		),
		'and gives its own up when the others are taken'
	);
	$node->sql(
		q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE query ~ '^SELECT pg_sleep'});
	$query->quit;
	$load->kill_kill;
};

# With no writer to help, every write is one that a caller waited for.
subtest 'a disk that turns slow' => sub {
	restart_with('max_worker_processes = 0');
	$node->set_sync_ms(1300);
	$node->sql('SELECT snowid_next();' x 10);
	cmp_ok($node->status('mark_writes'), '<=', 2, 'costs ten IDs two syncs at most');
};

subtest 'a sync that hangs' => sub {
	restart_with('max_worker_processes = 8');

	# A new file has its first slot synced, and the second copied from that.
	unlink $node->mark_file or die "could not remove the mark file: $!\n";
	$node->next_id;
	$node->await(q{SELECT now() > to_timestamp(last_value / 1e3) FROM snowid_internal.mark});

	$node->set_sync_ms(3_600_000);
	my $marks = $node->marks;
	my $syncer =
	  IPC::Run::start([ 'psql', '-XAtc', 'SELECT snowid_next()', $node->connstr('postgres') ],
		'>&', \my $output);

	# The file is written just before it is synced.
	my $before = (split ' ', $marks)[0];
	$node->await("SELECT true")
	  until $node->server_mark != $before || $node->server_mark(1) != $before;

	is($node->server_mark(0), $before, 'the slot that was synced last is left alone');

	my (undef, undef, $error) = $node->psql(
		'postgres',
		q{SET statement_timeout = '100ms'; SELECT snowid_next()},
		timeout => $PostgreSQL::Test::Utils::timeout_default
	);
	like(
		$error,
		qr/due to statement timeout/,
		'another caller gets no ID, and obeys statement_timeout'
	);
	is($node->status('worker_id'), 1, 'the status does not wait');

	$node->set_sync_ms(0);
	$syncer->finish;
	like($output, qr/^\d+$/, 'the first caller gets its ID once the disk answers');
};

done_testing();
