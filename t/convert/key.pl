# Converting and reverting beside other sessions, and a conversion's result through dump and restore.
use strict;
use warnings;

use IPC::Run;
use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main');

# Runs $first in a transaction, and commits it once $second is waiting for its
# lock.  Returns what $second printed, with its errors.
sub behind
{
	my ($first, $second) = @_;
	my $holder = $node->background_psql('postgres');

	$holder->query_safe("SET client_min_messages = warning; BEGIN; $first;");
	my $waiter = IPC::Run::start([ qw(psql -XAtq -c), $second, $node->connstr('postgres') ],
		'>&', \my $output);
	$node->await('SELECT count(*) > 0 FROM pg_locks WHERE NOT granted');
	$holder->query_safe('COMMIT');
	$holder->quit;
	$waiter->finish;
	return $output;
}

subtest 'concurrent sessions' => sub {
	$node->sql("CREATE TABLE $_ (id bigserial PRIMARY KEY)") for qw(high referenced);
	$node->sql('CREATE TABLE busy (id serial PRIMARY KEY)');

	like(
		behind('INSERT INTO high VALUES (9e18)', q{SELECT snowid_convert('high', 'id')}),
		qr/has keys above the next ID/,
		'a key that commits while the conversion waits is seen'
	);
	like(
		behind(
			'CREATE TABLE late (id int REFERENCES referenced)',
			q{SELECT snowid_convert('referenced', 'id')}
		),
		qr/widening public\.late \(id\)/,
		'and so is a foreign key'
	);
	is( behind(
			q{SELECT snowid_convert('busy', 'id')},
			'INSERT INTO busy DEFAULT VALUES RETURNING id >= snowid_min(now())'
		),
		"t\n",
		'a writer that waits for the conversion gets an ID'
	);
	is( behind(
			'INSERT INTO busy VALUES (9e18)',
			q{SET client_min_messages = error; DO $$ BEGIN PERFORM snowid_revert_schema('public', '{busy}'); END $$;
			  INSERT INTO busy DEFAULT VALUES RETURNING id}
		),
		"9000000000000000001\n",
		'a revert sees a key that commits while it waits'
	);

	my $reader = $node->background_psql('postgres');
	$node->sql(
		'TRUNCATE high, busy; CREATE TABLE undecided (id serial PRIMARY KEY); CREATE INDEX ON referenced (snowid_time(id))'
	);
	$reader->query_safe('BEGIN; LOCK undecided, referenced IN ACCESS SHARE MODE');
	$node->fails_with("SET lock_timeout = '10s'; SELECT snowid_$_->[0]_schema('public')",
		$_->[1], qr/$_->[2]/, "a call to $_->[0] that is refused waits for no lock")
	  for [ 'convert', '55000', 'neither widen nor leave' ],
	  [ 'revert', '2BP01', 'cannot revert index' ];
	$reader->quit;
};

subtest 'dump and restore' => sub {
	my $dump = $node->basedir . '/shop.dump';
	my $rows = 'SELECT * FROM customers FULL JOIN sales."Orders" o ON o.customer = customers.id '
	  . 'ORDER BY customers.id';

	$node->add_database('shop');
	$node->sql(<<~'SQL', 'shop');
		CREATE TABLE customers (id serial PRIMARY KEY);
		CREATE SCHEMA sales;
		CREATE TABLE sales."Orders" (
		    id int GENERATED ALWAYS AS IDENTITY, customer int REFERENCES customers, region int)
		    PARTITION BY LIST (region);
		CREATE TABLE sales.rest PARTITION OF sales."Orders" DEFAULT;
		INSERT INTO customers DEFAULT VALUES;
		INSERT INTO sales."Orders" (customer) VALUES (1);
		SELECT snowid_convert('customers', 'id'), snowid_convert('sales."Orders"', 'id', 'js53');
		INSERT INTO customers DEFAULT VALUES;
		INSERT INTO sales."Orders" (customer) SELECT max(id) FROM customers;
		CREATE DATABASE restored;
		SQL
	command_ok([ qw(pg_dump -Fc -f), $dump, $node->connstr('shop') ], 'pg_dump');
	command_ok([ qw(pg_restore --exit-on-error -d), $node->connstr('restored'), $dump ],
		'pg_restore');

	is($node->sql($rows, 'restored'), $node->sql($rows, 'shop'), 'the rows are the same');
	is($node->sql(<<~'SQL', 'restored'), "t\nt", 'new rows get greater IDs, each in its layout');
		INSERT INTO customers DEFAULT VALUES RETURNING id > (SELECT max(id) FROM customers);
		INSERT INTO sales.rest (customer) SELECT max(id) FROM customers
		    RETURNING id > (SELECT max(id) FROM sales.rest) AND id < 2 ^ 53;
		SQL
	is( $node->sql(
			q{SELECT count(*) FROM pg_sequences WHERE schemaname <> 'snowid_internal'}, 'restored'
		),
		0,
		'no sequence comes back'
	);

	my (undef, undef, $notices) =
	  $node->psql('restored', q{SELECT snowid_convert('sales."Orders"', 'id', 'js53')});
	like($notices, qr/is already/, 'the column is recognized as converted');
};

done_testing();
