# Restarts and crashes of one server.
use strict;
use warnings;

use IPC::Run;
use List::Util qw(max);
use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;

# With an idle WAL writer, a crash loses the WAL of open transactions.
my $node = SnowidNode->primary('main', clock => 0, conf => <<~'CONF');
	restart_after_crash = on
	wal_writer_delay = 10s
	shared_buffers = 16MB
	snowid.max_drift = 1h
	CONF

$node->add_database('second');

subtest 'a quick restart loop' => sub {
	my (@ids, @leads);

	for my $round (1 .. 6)
	{
		$round % 2 ? $node->restart : $node->crash;
		($ids[@ids], $leads[@leads]) = split /\|/, $node->sql(<<~'SQL');
			SELECT snowid_next() AS id \gset
			SELECT :id, extract(epoch FROM snowid_time(:id) - clock_timestamp());
			SQL
	}
	is(scalar(grep { $ids[$_] <= $ids[ $_ - 1 ] } 1 .. $#ids), 0, 'IDs increase');
	cmp_ok(max(@leads), '<=', 1.001, 'headroom does not pile up');
};

subtest 'a crash while borrowing, with a steady clock' => sub {
	my $layout = 'time:39 worker:10 sequence:3 epoch:2020-01-01 tick:10ms';

	# 7 IDs a tick: ten minutes' worth.
	my $id = $node->sql("SELECT (snowid_next_batch(420000, '$layout'))[420000]");
	$node->crash;
	$node->continues_after($id, 'borrowed ticks stay used', layout => $layout);
};

subtest 'a transaction that never commits' => sub {
	my $session = $node->background_psql('postgres');

	$node->leap;
	my $id = $session->query_safe('BEGIN READ ONLY; SELECT (snowid_next_batch(30000))[30000]');
	$node->set_clock(0);
	$node->crash;
	$session->quit;
	$node->continues_after($id, 'keeps its IDs');
};

subtest 'another database is used first' => sub {
	for my $event (qw(restart crash))
	{
		$node->leap;
		my $id = $node->fill;
		$node->set_clock(0);
		$node->$event;
		$node->continues_after($id, "after a $event", database => 'second');
	}
};

subtest 'under load' => sub {
	my $script = $node->basedir . '/insert.sql';
	my $writers = q{FROM pg_stat_activity WHERE query ~ '^INSERT INTO keys'};
	my %faults = (
		'an immediate stop' => sub { $node->crash },
		'kill -9 of a backend' => sub { $node->kill_backend("SELECT max(pid) $writers") }
	);

	append_to_file($script, 'INSERT INTO keys SELECT FROM generate_series(1, 100)');
	for my $fault (sort keys %faults)
	{
		$node->leap;
		my $start = $node->fill;
		my $load = IPC::Run::start(
			[ qw(pgbench -n -c 3 -t 1000000 -f), $script, $node->connstr('postgres') ],
			'>&', \my $output);

		$node->await("SELECT count(*) > 1000 FROM keys WHERE id > $start");
		$node->set_clock(0);
		$faults{$fault}->();
		$load->finish;
		$node->continues_after($node->sql('SELECT max(id) FROM keys'), $fault,
			database => 'second');
	}
};

done_testing();
