# Leaving snowid: under a clock that is behind the IDs, through a dump, and coming back.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main', clock => 0);
my $orders = <<~'SQL';
	CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowid_next(),
	                     created_at timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED);
	INSERT INTO orders SELECT FROM generate_series(1, 100);
	SQL

subtest 'coming back at once' => sub {
	$node->sql(<<~'SQL');
		CREATE TABLE tags (id bigint PRIMARY KEY DEFAULT snowid_next());
		SELECT snowid_revert_schema('public');
		INSERT INTO tags DEFAULT VALUES;
		SELECT snowid_convert_schema('public');
		SQL
	is($node->sql('INSERT INTO tags DEFAULT VALUES RETURNING id > (SELECT max(id) FROM tags)'),
		't', "new IDs pass the sequence's keys");
};

subtest 'a dump' => sub {
	my $dump = $node->basedir . '/dump.sql';

	$node->sql('CREATE ROLE owner LOGIN; CREATE DATABASE shop OWNER owner; CREATE DATABASE plain');
	my $rows = $node->safe_psql(
		'',
		"CREATE EXTENSION snowid; $orders TABLE orders",
		connstr => $node->connstr('shop') . ' user=owner'
	);
	$node->safe_psql(
		'',
		q{SELECT snowid_revert_schema('public'); DROP EXTENSION snowid},
		connstr => $node->connstr('shop') . ' user=owner'
	);
	command_ok([ qw(pg_dump --no-sync -f), $dump, $node->connstr('shop') ], 'pg_dump');
	unlike(slurp_file($dump), qr/snowid/, 'it does not mention snowid');
	is($node->sql("\\o /dev/null\n\\i $dump\n\\o\nTABLE public.orders", 'plain'),
		$rows, 'and has every key and time');
	is( $node->sql(
			'INSERT INTO orders DEFAULT VALUES RETURNING id > (SELECT max(id) FROM orders) AND created_at = now()',
			'plain'
		),
		't',
		'new rows follow the old ones'
	);
};

subtest 'partitions with partitions' => sub {
	my (undef, $rows, $error) = $node->psql('postgres', <<~'SQL');
		BEGIN;
		CREATE TABLE a (id bigint DEFAULT snowid_next(), made timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED)
		    PARTITION BY RANGE (id);
		CREATE TABLE b PARTITION OF a DEFAULT PARTITION BY RANGE (id);
		CREATE TABLE c PARTITION OF b DEFAULT;
		SELECT snowid_revert_schema('public', '{a}') \gset
		INSERT INTO c DEFAULT VALUES RETURNING made = now();
		SQL
	like(
		$rows || $error,
		qr/^t\z|child tables too\nHINT: .* latest minor release/,
		"are reverted, unless PostgreSQL's DROP EXPRESSION cannot"
	);
};

subtest 'IDs that are ahead of the clock, and in no table' => sub {
	my $issued;
	my $passes = sub {
		is($node->sql(<<~"SQL"), 't', $_[0]);
			BEGIN;
			SELECT snowid_revert_schema('public') \\gset
			INSERT INTO orders DEFAULT VALUES RETURNING id > $issued;
			SQL
	};

	$node->sql($orders);
	$node->restart_at(3600);
	$issued = $node->next_id;
	$node->restart_at(0);
	$passes->('after a restart');
	$node->configure('snowid.worker_id' => -1);
	$passes->('and with no worker ID');
};

done_testing();
