# The change feed of docs/polling.md.  The chaos run has it under faults.
use strict;
use warnings;

use Feed;
use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main', worker_id => 1023);

Feed::install($node, qw(orders carts));
$node->sql(<<~'SQL');
	CREATE ROLE app;
	GRANT ALL ON orders, carts TO app;
	INSERT INTO orders VALUES (1, 'a'), (2, 'b'), (3, 'c');
	SQL

my $orders = Feed->full_copy($node, 'orders');

sub source
{
	my ($table) = @_;

	return $node->sql("SELECT * FROM $table ORDER BY id");
}

for my $change (
	q{INSERT INTO orders (item) VALUES ('d'), ('e')},
	q{UPDATE orders SET item = 'f' WHERE id = 1},
	q{UPDATE orders SET id = 4 WHERE id = 2},
	q{DELETE FROM orders WHERE id = 3},
	q{INSERT INTO orders VALUES (5, 'g'); TRUNCATE orders; INSERT INTO orders VALUES (6, 'h'), (7, 'i')},
	q{SAVEPOINT s; TRUNCATE orders; ROLLBACK TO s; UPDATE orders SET item = 'j' WHERE id = 6},
	q{RESET ROLE; UPDATE orders SET item = 'k' WHERE id = 7; ALTER TABLE orders DROP CONSTRAINT orders_pkey, ADD PRIMARY KEY (id) DEFERRABLE},
	q{UPDATE orders SET id = 13 - id}
  )
{
	$node->sql("SET ROLE app; BEGIN; $change; COMMIT");
	is($orders->rows($node), source('orders'), $change);
}

subtest 'a long transaction' => sub {
	my $carts = Feed->full_copy($node, 'carts');
	my $long = $node->background_psql('postgres');

	$long->query_safe(<<~'SQL');
		BEGIN;
		INSERT INTO orders (item) VALUES ('slow');
		SELECT snowid_next('instagram');
		TRUNCATE carts;
		INSERT INTO carts (item) VALUES ('slow');
		SQL
	$node->sql(q{INSERT INTO orders (item) VALUES ('quick')});
	like($orders->rows($node), qr/quick/, 'delays no other change');
	$long->query_safe('COMMIT');
	is($orders->rows($node), source('orders'), 'and its own follow');
	is($carts->rows($node), source('carts'), 'in each table');
	$long->quit;
};

subtest 'a standby' => sub {
	Feed::publish($node);
	my $standby = $node->copy('standby', standby => 1);
	my $copy = Feed->full_copy($standby, 'orders');
	my $late = $node->background_psql('postgres');
	my $before = source('orders');

	$late->query_safe(
		q{BEGIN; INSERT INTO orders VALUES (8, 'late'); SET CONSTRAINTS ALL IMMEDIATE});
	$node->sql(q{INSERT INTO orders VALUES (9, 'early')});
	Feed::publish($node);
	$node->wait_for_catchup($standby);
	is($copy->rows($standby), $before, 'does not pass an entry that has not committed');
	$late->query_safe('COMMIT');
	$late->quit;
	Feed::publish($node);
	Feed::trim($node, $orders, $copy);
	$node->wait_for_catchup($standby);
	is($copy->rows($standby), source('orders'), 'and gets both later');

	$standby->promote;
	$standby->sql('DELETE FROM orders WHERE id > 6');
	like($copy->rows($standby), qr/\A6\|\w\z/, 'also after its promotion');
	$standby->stop;
};

$orders->rows($node);
Feed::trim($node, $orders);
is( $node->sql(
		q{SELECT FROM feed.changes WHERE table_name = 'orders' UNION ALL SELECT FROM feed.staged; SELECT :ROW_COUNT}
	),
	0,
	'trimming leaves nothing that has been read'
);

done_testing();
