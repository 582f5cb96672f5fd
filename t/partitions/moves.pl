# Rows leave the default partition unchanged, and nothing takes the move for a change.
use strict;
use warnings;

use Partitions qw(start_on create_table maintain);
use SnowidNode;
use Test::More;

my $node = start_on('2030-03-15', conf => 'wal_level = logical');
my $as_owner = 'SET ROLE keeper;';

$node->sql('CREATE ROLE keeper; CREATE ROLE reader; GRANT CREATE ON SCHEMA public TO keeper');

# Makes this month's partition, and tests the report and that the table's rows are the same.
sub moves
{
	my ($table, $before, $report, $name) = @_;
	my $rows = $node->sql("SELECT * FROM $table ORDER BY id");

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	like(maintain($node, "'$table', '1 month', '0'", $before), $report, $name);
	return is($node->sql("SELECT * FROM $table ORDER BY id"), $rows, 'with the rows as they were');
}

subtest 'columns' => sub {
	$node->sql($as_owner . <<~'SQL');
		CREATE TABLE odd (gone int, n int GENERATED ALWAYS AS IDENTITY, id bigint DEFAULT snowid_next(),
		                  a text NOT NULL CHECK (a <> ''), "B b" text DEFAULT 'b',
		                  twice int GENERATED ALWAYS AS (2 * length(a)) STORED) PARTITION BY RANGE (id);
		ALTER TABLE odd DROP gone;
		CREATE TABLE odd_rest ("B b" text, twice int GENERATED ALWAYS AS (2 * length(a)) STORED,
		                       a text NOT NULL CONSTRAINT odd_a_check CHECK (a <> ''), id bigint, n int NOT NULL);
		ALTER TABLE odd ATTACH PARTITION odd_rest DEFAULT;
		INSERT INTO odd (a, "B b") VALUES ('short', NULL), (repeat(md5('long'), 9999), 'other');
		INSERT INTO odd (id, a) VALUES (NULL, 'no key'), (7, 'old key');
		SQL
	moves('odd', $as_owner, qr/moved 2 rows/, 'dropped, reordered, generated and identity columns');
};

subtest 'triggers, rules and policies' => sub {
	my $states = <<~'SQL';
		SELECT string_agg(tgenabled::text, '' ORDER BY tgname) FROM pg_trigger
		WHERE tgfoid = 'alarm'::regproc GROUP BY tgrelid ORDER BY tgrelid
		SQL

	$node->sql($as_owner . <<~'SQL');
		CREATE TABLE watched (id bigint DEFAULT snowid_next(), n int, UNIQUE (id, n) INITIALLY DEFERRED)
		    PARTITION BY RANGE (id);
		CREATE TABLE watched_rest PARTITION OF watched DEFAULT PARTITION BY LIST (n);
		CREATE TABLE watched_leaf PARTITION OF watched_rest DEFAULT;
		INSERT INTO watched (n) VALUES (1), (2);
		CREATE FUNCTION alarm() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'fired'; END$$;
		CREATE TRIGGER a BEFORE INSERT OR DELETE ON watched FOR EACH ROW EXECUTE FUNCTION alarm();
		CREATE TRIGGER b AFTER INSERT OR DELETE ON watched FOR EACH ROW EXECUTE FUNCTION alarm();
		CREATE TRIGGER c AFTER INSERT OR DELETE ON watched FOR EACH ROW EXECUTE FUNCTION alarm();
		CREATE TRIGGER d AFTER DELETE ON watched_rest EXECUTE FUNCTION alarm();
		ALTER TABLE watched ENABLE ALWAYS TRIGGER b, DISABLE TRIGGER c;
		CREATE RULE spare AS ON DELETE TO watched_rest DO INSTEAD NOTHING;
		ALTER TABLE watched ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
		ALTER TABLE watched_rest ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
		CREATE POLICY ones ON watched_rest USING (n = 1);
		SQL
	my $before = $node->sql($states);
	my ($of_parent) = split /\n/, $before;

	moves('watched', $as_owner, qr/moved 2 rows/, 'none acts, in a default partition with its own');
	is($node->sql($states), "$before\n$of_parent", 'the triggers are as before');
	is($node->sql(<<~'SQL'), 't|O', 'and so are the policies and rules');
		SELECT relforcerowsecurity, ev_enabled FROM pg_class c JOIN pg_rewrite ON ev_class = c.oid
		WHERE relname = 'watched_rest'
		SQL
};

subtest 'foreign keys' => sub {
	for my $action ('ON DELETE CASCADE', 'ON DELETE SET NULL', 'INITIALLY DEFERRED')
	{
		$node->sql($as_owner . create_table('orders') . <<~"SQL");
			CREATE TABLE items (order_id bigint REFERENCES orders $action);
			INSERT INTO orders (n) VALUES (1), (2);
			INSERT INTO items SELECT min(id) FROM orders;
			SQL
		moves(
			'orders', $as_owner,
			qr/^skipped .*"items_order_id_fkey" of table items refers to them/,
			"$action: the owner is told"
		);
		moves(
			'orders',
			"BEGIN; $as_owner ALTER TABLE items ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
			qr/^skipped .*row-level security/,
			'a policy cannot hide the reference'
		);
		is( $node->sql(
				<<~'SQL'), "moved 2 rows from public.orders_rest\norigin\n1", 'a superuser moves them');
			BEGIN;
			SELECT detail FROM snowid_maintain_partitions('orders', '1 month', '0');
			SHOW session_replication_role;
			COMMIT;
			SELECT count(*) FROM items JOIN orders_2030_03 ON id = order_id;
			SQL
		$node->psql('postgres', 'DELETE FROM orders');
		is( $node->sql(
				'SELECT count(order_id) - count(id) FROM items LEFT JOIN orders ON id = order_id'),
			0,
			'and the key still holds'
		);
		$node->sql('DROP TABLE items, orders');
	}

	$node->sql(
		$as_owner
		  . create_table('posts',
			'reply_to bigint REFERENCES posts ON DELETE CASCADE INITIALLY DEFERRED')
		  . 'INSERT INTO posts DEFAULT VALUES; INSERT INTO posts (reply_to) SELECT id FROM posts'
	);
	moves('posts', $as_owner, qr/moved 2 rows/, 'rows that refer to each other move together');

	$node->sql(create_table('direct') . <<~'SQL');
		CREATE TABLE pointer (id bigint REFERENCES direct_rest ON DELETE CASCADE);
		INSERT INTO direct DEFAULT VALUES; INSERT INTO pointer SELECT id FROM direct;
		SQL
	moves(
		'direct', '',
		qr/^skipped .*refers to the partition itself/,
		'a key to the default partition'
	);
};

subtest 'a row that breaks a constraint' => sub {
	$node->sql(create_table('unchecked')
		  . 'INSERT INTO unchecked (n) VALUES (0); ALTER TABLE unchecked ADD CHECK (n > 0) NOT VALID'
	);
	moves('unchecked', '', qr/^skipped .*violates check constraint/, 'stays');
	is( maintain($node, q{'unchecked', '1 month', '1 month'}) =~ s/^skipped.*\n//r,
		'created unchecked_2030_04',
		'and holds up no other partition'
	);
};

subtest 'publications' => sub {
	my $subscriber = SnowidNode->primary('subscriber', worker_id => 2);
	my $table = 'CREATE TABLE sent (id bigint DEFAULT snowid_next(), n int)';

	$node->sql(<<~"SQL");
		$table PARTITION BY RANGE (id);
		CREATE TABLE sent_rest PARTITION OF sent DEFAULT;
		ALTER TABLE sent REPLICA IDENTITY FULL;
		ALTER TABLE sent_rest REPLICA IDENTITY FULL;
		CREATE PUBLICATION whole FOR TABLE sent WITH (publish_via_partition_root);
		SQL
	$subscriber->sql("$table; ALTER TABLE sent REPLICA IDENTITY FULL;"
		  . "CREATE SUBSCRIPTION whole CONNECTION \$\$@{[ $node->connstr('postgres') ]}\$\$ PUBLICATION whole"
		  . ' WITH (copy_data = off)');
	$node->sql('INSERT INTO sent (n) VALUES (1), (2)');

	for my $half (q{sent WITH (publish = 'insert')}, 'sent_rest')
	{
		moves(
			'sent',
			"BEGIN; CREATE PUBLICATION half FOR TABLE $half",
			qr/^skipped .*"half" would send only half/,
			"one for $half stops the move"
		);
	}
	moves('sent', '', qr/moved 2 rows/, 'one for the whole table does not');
	$node->sql('UPDATE sent SET n = 3 WHERE n = 2');
	$subscriber->await('SELECT max(n) = 3 FROM sent');
	is($subscriber->sql('SELECT n FROM sent ORDER BY n'),
		"1\n3", 'the subscriber has each row once');
	$subscriber->stop;
};

subtest 'a new partition' => sub {
	$node->sql(<<~'SQL');
		SET allow_in_place_tablespaces = on;
		CREATE TABLESPACE cold LOCATION '';
		CREATE TABLE secret (id bigint PRIMARY KEY DEFAULT snowid_next()) PARTITION BY RANGE (id) TABLESPACE cold;
		ALTER TABLE secret OWNER TO keeper, ENABLE ROW LEVEL SECURITY, REPLICA IDENTITY USING INDEX secret_pkey;
		GRANT SELECT, UPDATE ON secret TO reader;
		ALTER DEFAULT PRIVILEGES GRANT SELECT, DELETE ON TABLES TO reader, PUBLIC;
		SELECT snowid_maintain_partitions('secret', '1 year', '0');
		SQL
	is( $node->sql(
			<<~'SQL'), 'keeper|cold|t|i|reader SELECT', 'is like its parent, and no more open');
		SELECT relowner::regrole, spcname, relrowsecurity, relreplident, grantee::regrole || ' ' || privilege_type
		FROM pg_class JOIN pg_tablespace t ON t.oid = reltablespace, aclexplode(relacl)
		WHERE relname = 'secret_2030' AND grantee <> relowner
		SQL
};

done_testing();
