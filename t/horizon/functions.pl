# snowid_horizon() in a user's functions: the answer is for the outermost statement.
use strict;
use warnings;

use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main');

$node->sql(<<~'SQL');
	CREATE TABLE outbox (id bigint DEFAULT snowid_next());
	CREATE TABLE polled (id bigint);
	CREATE TABLE one AS SELECT;
	CREATE FUNCTION late_horizon() RETURNS bigint LANGUAGE plpgsql AS $$
	BEGIN
	    PERFORM pg_advisory_xact_lock_shared(7);
	    RETURN (SELECT snowid_horizon() FROM one);
	END $$;
	CREATE FUNCTION stable_horizon() RETURNS bigint STABLE LANGUAGE plpgsql
	    AS 'BEGIN RETURN (SELECT snowid_horizon()); END';
	CREATE FUNCTION rows_below(bigint) RETURNS SETOF outbox STABLE LANGUAGE plpgsql
	    AS 'BEGIN RETURN QUERY SELECT * FROM outbox WHERE id < $1; END';
	CREATE FUNCTION wait_for_rows() RETURNS bigint LANGUAGE plpgsql AS $$
	DECLARE
	    seen bigint := 0;
	BEGIN
	    WHILE seen = 0 LOOP
	        seen := (SELECT count(*) FROM outbox WHERE id < snowid_horizon());
	        PERFORM pg_advisory_xact_lock_shared(7);
	    END LOOP;
	    RETURN seen;
	END $$;
	CREATE FUNCTION parallel_horizon() RETURNS bigint PARALLEL SAFE LANGUAGE plpgsql
	    AS 'BEGIN RETURN snowid_horizon(); END';
	SQL

# Runs the statement in a new session.  Of two rows, the first commits while it waits for lock 7.
sub with_late_row
{
	my ($statement) = @_;
	my ($writer, $reader) = map { $node->background_psql('postgres') } 1, 2;

	$node->sql('TRUNCATE outbox, polled');
	$writer->query_safe(
		'BEGIN; SELECT pg_advisory_xact_lock(7); INSERT INTO outbox DEFAULT VALUES');
	$node->sql('INSERT INTO outbox DEFAULT VALUES');
	$reader->query_until(qr/sent/, "\\echo sent\n$statement\n");
	$node->await('SELECT count(*) = 1 FROM pg_locks WHERE NOT granted');
	$writer->query_safe('COMMIT');
	$writer->quit;
	return $reader;
}

my $poll = 'SELECT id FROM outbox WHERE id < late_horizon()';
my $stored = 'SELECT count(*) AS seen FROM polled \gset';
my %statements = (
	'a query' => "SELECT count(*) AS seen FROM ($poll) p \\gset",
	'an insert' => "INSERT INTO polled $poll; $stored",
	'an unread WITH' => "WITH w AS (INSERT INTO polled $poll) SELECT; $stored",
	'a procedure' => "DO 'BEGIN COMMIT; INSERT INTO polled $poll; END'; $stored",
	'COPY' => "COPY ($poll) TO PROGRAM 'cat >/dev/null';\n\\set seen :ROW_COUNT",
	'a STABLE function' => 'SELECT count(*) AS seen FROM rows_below(late_horizon()) \gset'
);

for my $load ('', q{LOAD 'snowid';})
{
	note $load ? 'with the library loaded before' : 'in a new session';
	for my $name (sort keys %statements)
	{
		my $reader = with_late_row("$load $statements{$name}");

		is($reader->query_safe('SELECT :seen'),
			0, "a VOLATILE function does not let $name pass a row");
		is($reader->query_safe("SELECT count(*) FROM ($poll) p"), 2, 'and the next poll gets both');
		$reader->quit;
	}

	for my $loop ('SELECT * FROM wait_for_rows()',
		q{DO 'DECLARE n bigint := wait_for_rows(); BEGIN END'})
	{
		my $reader = with_late_row("$load $loop;");

		like($reader->query_safe(q{SELECT 'ended'}), qr/ended/, "the horizon moves in $loop");
		$reader->quit;
	}

	for my $call (qw(snowid_horizon stable_horizon late_horizon))
	{
		my ($writer, $reader) = map { $node->background_psql('postgres') } 1, 2;

		$writer->query_safe('BEGIN; SELECT snowid_next()');
		$reader->query_safe("$load BEGIN; DECLARE c CURSOR FOR SELECT $call() FROM outbox");
		my $first = $reader->query_safe('FETCH c');
		$writer->query_safe('COMMIT');
		cmp_ok($reader->query_safe("SELECT $call()"),
			'>', $first, "a cursor on $call() holds no other statement back");
		is($reader->query_safe('FETCH c'), $first, 'and keeps its own answer');
		$_->quit for $writer, $reader;
	}
}

$node->fails_with(
	'SET '
	  . ($node->pg_version >= 16 ? 'debug_parallel_query' : 'force_parallel_mode')
	  . ' = on; SELECT parallel_horizon()',
	'25000',
	qr/parallel worker/,
	'a parallel worker is refused'
);

for my $check ('VALUE <= snowid_horizon()', '(snowid_internal.status()).waits >= VALUE')
{
	is($node->sql(<<~"SQL"), 'alive', "without a snapshot: $check");
		CREATE DOMAIN pg_temp.d AS bigint CHECK ($check);
		DO 'BEGIN COMMIT; DECLARE c pg_temp.d; BEGIN END; END';
		SELECT 'alive';
		SQL
}

done_testing();
