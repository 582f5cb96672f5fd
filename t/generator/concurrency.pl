# Concurrent writers, parallel workers, borrowing and pacing, on a steady clock.
use strict;
use warnings;

use IPC::Run;
use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main');
my @databases = qw(postgres second);

$node->add_database('second');

subtest 'concurrent writers in two databases' => sub {
	my $script = $node->basedir . '/insert.sql';
	my %seen;

	append_to_file($script, <<~'SQL');
		INSERT INTO keys (client) SELECT :client_id FROM generate_series(1, 2000);
		INSERT INTO keys (id, client) SELECT unnest(snowid_next_batch(500)), :client_id;
		SQL
	$node->sql(
		'CREATE TABLE keys (id bigint PRIMARY KEY DEFAULT snowid_next(), client int, n serial)', $_)
	  for @databases;
	my @writers = map {
		IPC::Run::start([ qw(pgbench -n -c 3 -t 10 -f), $script, $node->connstr($_) ],
			'>', \my $output)
	} @databases;
	ok($_->finish, 'pgbench succeeds') for @writers;

	for my $database (@databases)
	{
		$seen{$_}++ for split /\n/, $node->sql('SELECT id FROM keys', $database);
		is($node->sql(<<~'SQL', $database), 0, "each client's IDs increase in $database");
			SELECT count(*) FILTER (WHERE id <= previous)
			FROM (SELECT id, lag(id) OVER (PARTITION BY client ORDER BY n) AS previous FROM keys) k
			SQL
	}
	is(scalar keys %seen, 2 * 3 * 10 * 2500, 'no ID is in both databases');
};

subtest 'parallel workers' => sub {
	$node->sql(<<~'SQL');
		CREATE FUNCTION nested_next() RETURNS bigint PARALLEL SAFE LANGUAGE plpgsql
		    AS 'BEGIN RETURN snowid_next(); END';
		CREATE FUNCTION process_id() RETURNS int PARALLEL SAFE LANGUAGE internal AS 'pg_backend_pid';
		CREATE TABLE source AS SELECT generate_series(1, 100000) AS n;
		SQL

	# Nested, the call is what loads the library, in the middle of a parallel query.
	for my $call (qw(snowid_next() nested_next()))
	{
		for my $leader (qw(on off))
		{
			$node->restart;
			is($node->sql(<<~"SQL"), '100000|t', "$call with the leader $leader");
				SET parallel_setup_cost = 0;
				SET parallel_tuple_cost = 0;
				SET min_parallel_table_scan_size = 0;
				SET parallel_leader_participation = $leader;
				SELECT count(DISTINCT id), bool_or(pid <> pg_backend_pid()) OR '$leader' = 'on'
				FROM (SELECT $call AS id, process_id() AS pid FROM source OFFSET 0) made;
				SQL
		}
	}
};

# 7 IDs a tick, so that a few thousand outrun the clock on any machine.
my $narrow = 'time:41 worker:10 sequence:3 epoch:2020-01-01';

# How far the last of $count IDs leads the clock just after it is made, in ms.
sub lead_after
{
	my ($count) = @_;

	return $node->sql(<<~"SQL");
		SELECT max(extract(epoch FROM snowid_time(id, '$narrow') - clock_timestamp())) * 1000
		FROM (SELECT snowid_next('$narrow') AS id FROM generate_series(1, $count) OFFSET 0) made
		SQL
}

subtest 'borrowing and pacing' => sub {
	$node->await(q{SELECT ahead = '0' FROM snowid_status});
	$node->configure('snowid.max_drift' => 0);
	my $waits = $node->status('waits');
	cmp_ok(lead_after(2000), '<=', 0, 'with no drift allowed, no ID leads the clock');
	cmp_ok($node->status('waits'), '>', $waits, 'full ticks waited');

	$node->configure('snowid.max_drift' => '200ms');
	cmp_ok(lead_after(5000), '<=', 201, 'a long burst leads by max_drift and a tick at most');

	$node->configure('snowid.max_drift' => '1h');
	($waits, my $borrowed) = ($node->status('waits'), $node->status('borrowed_ticks'));
	cmp_ok(lead_after(700_000), '>', 0, 'a burst inside the allowance borrows');
	is($node->status('waits'), $waits, 'and does not wait');
	cmp_ok($node->status('borrowed_ticks') - $borrowed, '>', 99_000, 'borrowed ticks are counted');
	is($node->status(q{ahead > '0'}), 't', 'the lead is shown');
	is($node->sql('SELECT snowid_time(snowid_next()) <= clock_timestamp()'),
		't', 'a layout with another counter is not dragged along');
};

subtest 'a layout near its end' => sub {
	my $epoch = $node->sql(q{SELECT to_char(now() - interval '700 days', 'YYYY-MM-DD')});

	$node->next_id("time:36 worker:10 sequence:11 epoch:$epoch") for 1 .. 3;
	my @warnings = slurp_file($node->logfile) =~ /has less than a year left/g;
	is(scalar @warnings, 1, 'is logged once');
};

subtest 'memory' => sub {
	my $used = 'SELECT sum(used_bytes) FROM pg_backend_memory_contexts;';
	my $calls = <<~'SQL';
		SELECT count(snowid_next(CASE WHEN n % 2 = 0 THEN 'bulk'::snowid_layout ELSE 'tsid' END))
		FROM (SELECT generate_series(1, 200000) AS n) g \gset
		SQL
	my (undef, $before, $after) = split /\n/, $node->sql("$used $calls $used $calls $used");
	cmp_ok($after - $before, '<', 1000, 'a backend does not grow');
};

done_testing();
