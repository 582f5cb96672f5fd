# snowid_at never gives a committed ID again, and never waits for a transaction.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main');

# More than one tick's backfill slice.  No key, so that a repeat can be counted.
my $insert = q{INSERT INTO past SELECT snowid_at('2020-01-01') FROM generate_series(1, 100);};
my $counts = 'SELECT count(*), count(DISTINCT id) FROM past';

$node->sql("CREATE TABLE past (id bigint); $insert");

$node->restart;
is($node->sql("$insert $counts"), '200|200', 'no repeat after a restart');

my $interrupted = $node->background_psql('postgres');
$interrupted->query_safe("BEGIN; $insert");
$node->sql($insert);
$node->crash;
$interrupted->quit;
is($node->sql("$insert $insert $counts"),
	'500|500', 'nor after a crash, which ends an open transaction');

my $dump = $node->basedir . '/dump.sql';
system_or_bail('pg_dump', '--no-sync', '-f', $dump, $node->connstr('postgres'));
$node->sql('CREATE DATABASE restored');
$node->sql("\\i $dump", 'restored');
is($node->sql("$insert $counts", 'restored'), '600|600', 'nor after a dump and restore');

subtest 'open transactions that take two times in opposite order' => sub {
	my ($one, $two) = map { $node->background_psql('postgres') } 1, 2;
	my ($early, $late) = map { "INSERT INTO past SELECT snowid_at('$_');" } '2021-01-01',
	  '2022-01-01';

	$node->sql(q{TRUNCATE past; CREATE TABLE parents AS SELECT n FROM generate_series(1, 2) n});

	# The two take turns, so a lock wait in snowid_at would last until the timeout.
	$_->query_safe(q{BEGIN ISOLATION LEVEL REPEATABLE READ; SET lock_timeout = '10s'})
	  for $one, $two;
	$one->query_safe("SELECT FROM parents WHERE n = 1 FOR UPDATE; $early");
	$two->query_safe("SELECT FROM parents WHERE n = 2 FOR UPDATE; $late");
	$one->query_safe($late);
	$two->query_safe($early);

	# Now one waits for the other's row, while the other goes on.
	$one->query_until(qr/sent/,
		"RESET lock_timeout;\n\\echo sent\nSELECT FROM parents WHERE n = 2 FOR UPDATE;\n");
	$node->await('SELECT count(*) = 1 FROM pg_locks WHERE NOT granted');
	$two->query_safe("$early $late COMMIT");
	$one->query_safe("$early $late COMMIT");
	$_->quit for $one, $two;
	is($node->sql($counts), '8|8', 'neither block, deadlock nor repeat');
};

subtest 'clients that crowd a few ticks, and sometimes roll back' => sub {
	my $script = $node->basedir . '/backfill.sql';

	$node->sql('TRUNCATE past');
	append_to_file($script, <<~'SQL');
		BEGIN;
		SAVEPOINT attempt;
		SELECT snowid_at('2023-01-01') FROM generate_series(1, 20);
		ROLLBACK TO attempt;
		INSERT INTO past SELECT snowid_at(timestamptz '2023-01-01' + random() * interval '5 ms') FROM generate_series(1, 200);
		COMMIT;
		SQL
	$node->command_ok([ qw(pgbench -n -c 4 -t 25 -f), $script ], 'all succeed');
	is($node->sql($counts), '20000|20000', 'get no ID twice');
};

done_testing();
