# snowid_maintain_partitions beside other transactions.
use strict;
use warnings;

use IPC::Run;
use Partitions qw(create_table add_partition maintain);
use PostgreSQL::Test::Utils qw(append_to_file);
use SnowidNode;
use Test::More;

# No faked clock here: under libfaketime a wait for a lock never times out, and the test would hang.
my $node = SnowidNode->primary('main');
my $other = $node->background_psql('postgres');

# Starts a statement that will wait for a lock.  The returned code waits for its output.
sub blocked
{
	my ($sql) = @_;
	my $psql = IPC::Run::start([ 'psql', '-XAtq', '-c', $sql, $node->connstr('postgres') ],
		'>&', \my $output);

	$node->await('SELECT count(*) > 0 FROM pg_locks WHERE NOT granted');
	return sub { $psql->finish; $output };
}

subtest 'a long query' => sub {
	$node->sql(create_table('busy')
		  . add_partition('busy', 'old', '2020-01-01', '2020-02-01')
		  . add_partition('busy', 'older', '2019-12-01', '2020-01-01'));
	$other->query_safe('BEGIN; TABLE busy');
	$node->fails_with(
		q{SELECT snowid_maintain_partitions('busy', '1 month')},
		'55P03',
		'could not get the locks',
		'on the default partition makes it give up'
	);
	$other->query_safe('COMMIT; DROP TABLE busy_rest; BEGIN; TABLE busy');

	my $held = 'another transaction holds a lock that the drop needs';
	is( maintain($node, q{'busy', '1 month', '0', keep => '1 day'}) =~ s/_\d+//gr,
		"kept busy_older ($held)\nkept busy_old ($held)\ncreated busy",
		'elsewhere holds up only the drops'
	);
	$other->query_safe('COMMIT');
};

subtest 'a lock like that of autovacuum' => sub {
	$node->sql(<<~"SQL");
		CREATE TABLE users (id int PRIMARY KEY);
		@{[ create_table('posts', 'author int REFERENCES users') ]}
		CREATE TABLE likes (post bigint REFERENCES posts);
		SQL
	my $months = 0;

	for my $table (qw(users posts_rest likes))
	{
		$other->query_safe("BEGIN; LOCK $table IN SHARE UPDATE EXCLUSIVE MODE");
		my $run = blocked(<<~"SQL");
			SET lock_timeout = '3min';
			SELECT action FROM snowid_maintain_partitions('posts', '1 month', '@{[ $months++ ]} months')
			SQL
		is( $node->psql(
				'postgres',
				"SET lock_timeout = 1; LOCK users, posts, likes IN ROW EXCLUSIVE MODE",
				extra_params => ['--single-transaction']
			),
			0,
			"on $table is awaited without holding up writers"
		);
		$other->query_safe('COMMIT');
		is($run->(), "created\n", 'and then the run goes on');
	}
};

subtest 'two runs' => sub {
	my $run =
	  q{SELECT count(*) FROM snowid_maintain_partitions('busy', '1 month', keep => '1 day')};

	is($other->query_safe("BEGIN; $run"), 5, 'the first does the work');
	my $second = blocked("SET lock_timeout = '3min'; $run");
	$other->query_safe('COMMIT');
	is($second->(), "0\n", 'and the second finds none');
};

subtest 'a reference that commits during the wait' => sub {
	$node->sql(create_table('orders')
		  . add_partition('orders', 'old', '2020-01-01', '2020-02-01')
		  . <<~'SQL');
		CREATE TABLE items (order_id bigint REFERENCES orders ON DELETE CASCADE);
		INSERT INTO orders VALUES (snowid_min('2020-01-01')), (DEFAULT);
		SQL
	$other->query_safe('BEGIN; INSERT INTO items SELECT id FROM orders');
	my $run = blocked(<<~'SQL');
		SET lock_timeout = '3min'; SET client_min_messages = error;
		SELECT action FROM snowid_maintain_partitions('orders', '1 month', '0', keep => '1 day')
		SQL
	$other->query_safe('COMMIT');
	is($run->(), "kept\ncreated\n", 'keeps its partition');
	is($node->sql('SELECT count(*) FROM items JOIN orders ON id = order_id'), 2, 'and its rows');
};

subtest 'writers and readers' => sub {
	my $script = $node->basedir . '/write.sql';

	# Each client checks that it can read back all that it wrote.
	append_to_file($script, <<~'SQL');
		INSERT INTO live (n) VALUES (:client_id);
		\set written :written + 1
		SELECT 1 / (count(*) = :written)::int FROM live WHERE n = :client_id;
		\sleep 5 ms
		SQL
	$node->sql(create_table('live'));
	my $load = IPC::Run::start(
		[   qw(pgbench -n -c 3 -t 150 -M prepared -D written=0 -f), $script,
			$node->connstr('postgres')
		],
		'>&',
		\my $output
	);

	$node->await('SELECT count(*) > 10 FROM live');
	like(
		maintain($node, q{'live', '1 year'}, q{SET lock_timeout = '3min'}),
		qr/moved \d+ rows/,
		'rows move under load'
	);
	ok($load->finish, 'no client fails or misses a row') or diag $output;
	is($node->sql(q{SELECT count(*) FROM live WHERE tableoid <> 'live_rest'::regclass}),
		450, 'and all end in their partition');
};

$other->quit;
done_testing();
