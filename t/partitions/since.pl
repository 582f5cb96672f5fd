# Partitions for the past, as an import needs.
use strict;
use warnings;

use Partitions qw(start_on create_table add_partition maintain partitions);
use Test::More;

my $node = start_on('2030-03-15');

subtest 'an import' => sub {
	my $run = q{'orders', '1 month', '0', since => '2029-12-24'};

	$node->sql(create_table('orders')
		  . add_partition('orders', 'january', '2030-01-01', '2030-02-01')
		  . q{INSERT INTO orders VALUES (7), (snowid_at('2029-11-30')), (snowid_at('2030-02-02'))});
	is(maintain($node, $run), <<~'ROWS' =~ s/\n$//r, 'gets whole steps, around the existing ones');
		created orders_2029_12
		created orders_2030_02 (moved 1 row from orders_rest)
		created orders_2030_03
		ROWS
	is($node->sql('SELECT count(*) FROM orders_rest'), 2, 'earlier rows stay where they are');
	is(maintain($node, $run), '', 'a second run adds nothing');
	is( $node->sql(
			q{INSERT INTO orders VALUES (snowid_at('2029-12-24')) RETURNING tableoid::regclass}),
		'orders_2029_12',
		'a past row finds its partition'
	);
};

subtest 'with keep' => sub {
	my $run = q{'recent', '1 month', '0', keep => '2 months', since => '-infinity'};

	$node->sql(create_table('recent') . q{INSERT INTO recent VALUES (snowid_at('2029-12-31'))});
	maintain($node, $run);
	is( partitions($node, 'recent'),
		'recent_2030_01 recent_2030_02 recent_2030_03 recent_rest',
		'none is made that has expired'
	);
	is(maintain($node, $run), '', 'so a schedule can repeat the call');
};

subtest 'before the epoch' => sub {
	for my $since ('-infinity', '4713-01-01 BC', '2024-12-31')
	{
		is($node->sql(<<~"SQL"), "6|public.young_2025\nkept\n1", "$since starts at the epoch");
			BEGIN;
			CREATE TABLE young (id bigint DEFAULT snowid_next('sonyflake_v2')) PARTITION BY RANGE (id);
			CREATE TABLE young_rest PARTITION OF young DEFAULT;
			INSERT INTO young VALUES (42);
			SELECT count(*), min(partition) FROM snowid_maintain_partitions('young', '1 year', '0', since => '$since');
			SELECT action FROM snowid_maintain_partitions('young', '1 year', '0', keep => '4 years');
			SELECT count(*) FROM young;
			SQL
	}
};

subtest 'mistakes' => sub {
	my $call = q{SELECT count(*) FROM snowid_maintain_partitions('bare', '1 hour', since =>};

	$node->sql('CREATE TABLE bare (id bigint DEFAULT snowid_next()) PARTITION BY RANGE (id)');
	$node->fails_with("$call '$_')", '22023', 'in the future', $_) for '2030-03-16', 'infinity';
	$node->fails_with("$call $_)", '54000', 'more than 1000 past partitions', $_)
	  for q{'-infinity'}, q{now() - interval '1001 hours'};
	is(partitions($node, 'bare'), '', 'they change nothing');

	$node->sql(add_partition('bare', 'past', 'MINVALUE', '2030-03-15 10:00'));
	is($node->sql("$call '2020-01-01')"), 6, 'only missing partitions count');
};

done_testing();
