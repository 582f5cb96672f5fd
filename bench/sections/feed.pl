# The change feed of docs/polling.md, beside a trigger with pg_snapshot_xmin, and logical decoding.
use strict;
use warnings;

use FindBin;
use Harness qw(sql timed pgbench compare output_of $scale);
use IPC::Open2;
use List::Util qw(pairs);
use Time::HiRes qw(sleep time);

sub recipe
{
	my (@texts) = @_;
	my $root = "$FindBin::RealBin/..";

	return join "\n",
	  map { output_of($^X, "$root/scripts/code-blocks.pl", "$root/docs/polling.md", 'sql', $_) }
	  @texts;
}

my $table = 'CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowid_next(), item text);';
my $insert = q{INSERT INTO orders (item) VALUES ('probe')};

# Each has its schema, and a statement that prepares next_changes.
sub designs
{
	return (
		'the recipe' =>
		  [ recipe('CREATE SCHEMA feed', 'feed_rows'), recipe('PREPARE next_changes') ],
		'`bigserial` and `pg_snapshot_xmin`' => [ <<~"SQL", <<~'POLL' ],
			$table
			CREATE SCHEMA feed;
			CREATE TABLE feed.changes (table_name text, key bigint, id bigserial,
			    xid xid8 DEFAULT pg_current_xact_id(), PRIMARY KEY (table_name, xid, id));
			CREATE FUNCTION feed.log() RETURNS trigger
			LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS \$\$
			BEGIN
			    IF OLD.id <> NEW.id THEN INSERT INTO feed.changes VALUES (TG_ARGV[0], OLD.id); END IF;
			    INSERT INTO feed.changes VALUES (TG_ARGV[0], coalesce(NEW.id, OLD.id));
			    RETURN NULL;
			END \$\$;
			CREATE TRIGGER log AFTER INSERT OR UPDATE OR DELETE ON orders
			    FOR EACH ROW EXECUTE FUNCTION feed.log('orders');
			SQL
			PREPARE next_changes (xid8) AS
			SELECT c.xid, c.id, c.key, t.* FROM feed.changes c LEFT JOIN orders t ON t.id = c.key
			WHERE c.table_name = 'orders' AND c.xid > $1 AND c.xid < pg_snapshot_xmin(pg_current_snapshot())
			ORDER BY c.xid, c.id LIMIT 1000;
			POLL
		'logical decoding' => [$table]
	);
}

# The milliseconds from sending an insert until a consumer has its row.
sub delay
{
	my ($poll, $is_beside_open_transaction) = @_;
	my @psql = qw(psql -XAtq -v ON_ERROR_STOP=1 -f -);
	my @pids = map { open2($_->[0], $_->[1], @psql) } my ($writer, $other, $reader) = ([], [], []);
	my $run = sub {
		my ($session, $sql) = @_;
		print { $session->[1] } "$sql;\n\\echo done\n";
		local $/ = "done\n";
		return scalar readline $session->[0];
	};
	my ($stream, $streamer);

	$run->($writer, "SET synchronous_commit = on; $insert; TRUNCATE orders");
	if ($poll)
	{
		$run->($reader, "$poll; EXECUTE next_changes('0')");
	}
	else
	{
		sql(q{SELECT pg_create_logical_replication_slot('feed', 'test_decoding')});
		$streamer =
		  open2($stream, my $unused, qw(pg_recvlogical -d postgres -S feed --start -n -f -));
	}
	print { $other->[1] }
	  "BEGIN; INSERT INTO orders DEFAULT VALUES; SELECT pg_sleep(1.2); COMMIT;\n"
	  if $is_beside_open_transaction;
	sleep 0.2;

	my $start = time;
	$run->($writer, $insert);
	1 until ($poll ? $run->($reader, "EXECUTE next_changes('0')") : <$stream>) =~ /probe/;
	my $delay = 1000 * (time - $start);

	close $_->[1] for $writer, $other, $reader;
	waitpid $_, 0 for @pids;
	return $delay if $poll;
	kill 'INT', $streamer;
	waitpid $streamer, 0;
	sleep 0.2;
	sql(q{SELECT pg_drop_replication_slot('feed')});
	return $delay;
}

sub measure
{
	my ($schema, $poll) = @_;
	my $rows = 1e5 * $scale;
	my $drop = 'DROP TABLE IF EXISTS orders; DROP SCHEMA IF EXISTS feed CASCADE;';
	my @delays = map { sql("$drop $schema"); delay($poll, $_) } 0, 1;
	my ($bulk_ns) = timed("INSERT INTO orders (item) SELECT 'bulk' FROM generate_series(1, $rows)");
	my ($per_second) = pgbench($insert, qw(-M prepared -t 20000));

	sql($drop);
	return ($bulk_ns / $rows / 1e3, 1e6 / $per_second, @delays);
}

sub feed
{
	local $ENV{PGHOST} = $ENV{LARGE_HOST};
	return compare(
		'a change feed',
		[   'us a row in bulk',
			'us a single-row insert',
			'delay, ms', 'beside a transaction open for a second, ms'
		],
		map {
			my $design = $_->value;
			$_->key => sub { measure(@$design) }
		} pairs designs()
	);
}

return (feed => \&feed);
