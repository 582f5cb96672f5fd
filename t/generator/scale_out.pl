# The recipes for several writers in docs/replication.md.
use strict;
use warnings;

use SnowidNode;
use Test::More;

my %nodes;
my $worker_id = 0;

for my $name (qw(east west hub))
{
	$nodes{$name} =
	  SnowidNode->primary($name, worker_id => ++$worker_id, conf => 'wal_level = logical');
	$nodes{$name}
	  ->sql('CREATE TABLE events (id bigint PRIMARY KEY DEFAULT snowid_next(), payload text)');
}
my ($east, $west, $hub) = @nodes{qw(east west hub)};

sub subscribe
{
	my ($subscriber, $publisher, $publication, $options) = @_;
	my $connection = $publisher->connstr . ' dbname=postgres';
	my $name = join '_', $subscriber->name, 'from', $publisher->name;

	$subscriber->sql(
		"CREATE SUBSCRIPTION $name CONNECTION '$connection'
	                  PUBLICATION $publication $options"
	);
	return $name;
}

# New rows, and backfilled ones for the same instant on every writer.
sub write_rows
{
	my ($node) = @_;

	return $node->sql(<<~'SQL');
		INSERT INTO events (payload) SELECT 'new' FROM generate_series(1, 5000);
		INSERT INTO events SELECT snowid_at('2020-01-01'), 'old' FROM generate_series(1, 200);
		SQL
}

my $by_worker = q{SELECT string_agg(worker || ':' || count, ' ' ORDER BY worker)
                  FROM (SELECT snowid_worker(id) AS worker, count(*) FROM events GROUP BY 1) w};

subtest 'merging into one table' => sub {
	$_->sql('CREATE PUBLICATION events FOR TABLE events') for $east, $west;
	my @subscriptions = map { subscribe($hub, $_, 'events', '') } $east, $west;

	write_rows($_) for $east, $west;
	$hub->await('SELECT count(*) = 10400 FROM events');
	is($hub->sql($by_worker), '1:5200 2:5200', 'the hub has every row, and knows its origin');
	$hub->sql("DROP SUBSCRIPTION $_") for @subscriptions;
	$_->sql('TRUNCATE events') for values %nodes;
};

subtest 'sharding with postgres_fdw' => sub {
	$hub->sql(<<~'SQL');
		CREATE EXTENSION postgres_fdw;
		CREATE TABLE all_events (id bigint NOT NULL DEFAULT snowid_next(), payload text)
		    PARTITION BY HASH (id);
		SQL
	for my $n (0, 1)
	{
		my $shard = ($east, $west)[$n];
		my ($host, $port) = ($shard->host, $shard->port);

		$hub->sql(<<~"SQL");
			CREATE SERVER shard_$n FOREIGN DATA WRAPPER postgres_fdw
			    OPTIONS (host '$host', port '$port', dbname 'postgres');
			CREATE USER MAPPING FOR CURRENT_USER SERVER shard_$n;
			CREATE FOREIGN TABLE events_$n PARTITION OF all_events
			    FOR VALUES WITH (MODULUS 2, REMAINDER $n) SERVER shard_$n OPTIONS (table_name 'events');
			SQL
	}
	$hub->sql(<<~'SQL');
		INSERT INTO all_events (payload) SELECT 'inserted' FROM generate_series(1, 1000);
		COPY all_events (payload) FROM PROGRAM 'seq 1000';
		SQL
	is($hub->sql('SELECT count(DISTINCT id) FROM all_events'), 2000, 'every row has its own ID');
	cmp_ok($_->sql('SELECT count(*) FROM events'), '>', 800, 'and they spread') for $east, $west;
	is( $hub->sql(
			q{SELECT count(*) FROM all_events WHERE snowid_between(id, now() - interval '1 hour', 'infinity')}
		),
		2000,
		'time ranges work across shards'
	);
	$_->sql('TRUNCATE events, snowid_internal.backfill') for $east, $west;
};

subtest 'two-way replication' => sub {
	plan skip_all => 'origin = none needs PostgreSQL 16' if $east->pg_version < 16;

	$_->sql('CREATE PUBLICATION everything FOR ALL TABLES') for $east, $west;
	subscribe(@$_, 'everything', 'WITH (origin = none, copy_data = false)')
	  for [ $east, $west ], [ $west, $east ];

	write_rows($_) for $east, $west, $east, $west;
	for my $node ($east, $west)
	{
		$node->await('SELECT count(*) = 20800 FROM events');
		is($node->sql($by_worker), '1:10400 2:10400', $node->name . ' has every row');
		is( $node->sql(
				'SELECT count(DISTINCT snowid_worker(first_id)) FROM snowid_internal.backfill'),
			2,
			"and both servers' backfill records"
		);
	}
};

done_testing();
