# Polling a table whose shards are foreign tables, as docs/replication.md sets them up.
use strict;
use warnings;

use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main');
my ($host, $port) = ($node->host, $node->port);

$node->sql('CREATE DATABASE shard');
$node->sql('CREATE TABLE events (id bigint, note text)', 'shard');
$node->sql(<<~"SQL");
	CREATE EXTENSION postgres_fdw;
	CREATE SERVER shard FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '$host', port '$port', dbname 'shard');
	CREATE USER MAPPING FOR CURRENT_USER SERVER shard;
	CREATE TABLE all_events (id bigint NOT NULL DEFAULT snowid_next(), note text) PARTITION BY HASH (id);
	CREATE FOREIGN TABLE events PARTITION OF all_events FOR VALUES WITH (MODULUS 1, REMAINDER 0) SERVER shard;
	CREATE TABLE local (id bigint DEFAULT snowid_next());
	SQL

my ($writer, $reader) = map { $node->background_psql('postgres') } 1, 2;
my $poll = q{SELECT string_agg(note, ' ' ORDER BY id) FROM all_events WHERE id < snowid_horizon()};

sub open_writer_between_rows
{
	$node->sql(q{DELETE FROM all_events; INSERT INTO all_events (note) VALUES ('before')});
	$writer->query_safe(q{BEGIN; INSERT INTO all_events (note) VALUES ('late')});
	return $node->sql(q{INSERT INTO all_events (note) VALUES ('after')});
}

# Each takes the shard's snapshot before the writer commits, and asks for the horizon after.
my %openings = (
	'an earlier statement' => [ 'BEGIN; SELECT FROM all_events', $poll ],
	'an earlier write' => [ q{BEGIN; INSERT INTO all_events VALUES (0, NULL)}, $poll ],
	'repeatable read' => [ 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM all_events', $poll ],
	'a cursor' => [ "BEGIN; DECLARE c CURSOR FOR $poll; SELECT FROM all_events", 'FETCH c' ]
);

for my $name (sort keys %openings)
{
	open_writer_between_rows();
	$reader->query_safe($openings{$name}[0]);
	$writer->query_safe('COMMIT');
	$writer->query_safe('SELECT snowid_next()');
	is($reader->query_safe($openings{$name}[1]),
		'before', "$name: a poll passes no row that it cannot see");
	$reader->query_safe('COMMIT');
	is($reader->query_safe($poll), 'before late after', 'and the next transaction gets all');
}

$reader->query_safe('BEGIN; SELECT FROM snowid_status');
$node->sql('INSERT INTO local DEFAULT VALUES');
is($reader->query_safe('SELECT count(*) FROM local WHERE id < snowid_horizon()'),
	1, 'a transaction that has used only the status is not held back');
$_->quit for $writer, $reader;

$node->fails_with(
	q{SET application_name = 'citus_internal gpid=1'; SELECT snowid_horizon()},
	'0A000',
	qr/Citus shard/,
	'a call that Citus has sent to a shard is refused'
);

done_testing();
