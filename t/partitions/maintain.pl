# Which partitions snowid_maintain_partitions makes and drops, as the days pass.
use strict;
use warnings;

use Partitions qw(start_on go_to create_table add_partition maintain partitions);
use Test::More;

# A Friday.
my $node = start_on('2030-03-15');

subtest 'steps and names' => sub {
	my $table = 0;

	for (
		[ '1 hour', 'UTC', '2030_03_15_12', '2030-03-15 12:00', '2030-03-15 16:00' ],
		[ '90 min', 'UTC', '2030_03_15_1200', '2030-03-15 12:00', '2030-03-15 18:00' ],
		[ '6 hours', 'Asia/Kathmandu', '2030_03_15_12', '2030-03-15 06:15', '2030-03-16 06:15' ],
		[ '24 hours', 'Pacific/Kiritimati', '2030_03_16', '2030-03-15 10:00', '2030-03-19 10:00' ],
		[ '5 days', 'UTC', '2030_03_15', '2030-03-15 00:00', '2030-04-04 00:00' ],
		[ '1 week', 'Europe/Paris', '2030_03_11', '2030-03-10 23:00', '2030-04-07 22:00' ],
		[ '1 month', 'America/New_York', '2030_03', '2030-03-01 05:00', '2030-07-01 04:00' ],
		[ '3 months', 'UTC', '2030_01', '2030-01-01 00:00', '2031-01-01 00:00' ],
		[ '1 year', 'UTC', '2030', '2030-01-01 00:00', '2034-01-01 00:00' ]
	  )
	{
		my ($step, $zone, $label, $from, $to) = @$_;
		my $name = 't' . ++$table;
		my $call = "snowid_maintain_partitions('$name', '$step', time_zone => '$zone')";

		is( $node->sql(create_table($name) . <<~"SQL"),
			SET TimeZone = 'Pacific/Auckland';
			SELECT count(*), min(partition), min(from_ts) = '${from}Z' AND max(to_ts) = '${to}Z' FROM $call;
			SELECT count(*) FROM $call;
			SQL
			"4|public.${name}_$label|t\n0", "$step in $zone, and a second run adds nothing"
		);
	}
};

subtest 'odd names' => sub {
	my $name = q{It's "long": } . 'é' x 25;
	my $quoted = '"' . $name =~ s/"/""/gr . '"';
	my $stem = substr $quoted, 0, -11;

	$node->sql(<<~"SQL");
		CREATE DATABASE wide ENCODING 'UTF8' LOCALE 'C' TEMPLATE template0;
		\\c wide
		CREATE EXTENSION snowid;
		CREATE SCHEMA "a b";
		CREATE TABLE "a b".$quoted ("The %s Key" bigint DEFAULT snowid_next()) PARTITION BY RANGE ("The %s Key");
		CREATE TABLE "a b".rest PARTITION OF "a b".$quoted DEFAULT;
		CREATE TYPE "a b".${stem}é_2030_04" AS ENUM ();
		INSERT INTO "a b".$quoted DEFAULT VALUES;
		SQL
	is( $node->sql(
			qq{SELECT partition FROM snowid_maintain_partitions(\$\$"a b".$quoted\$\$, '1 month', '1 month')},
			'wide'
		),
		qq{"a b".${stem}é_2030_03"\n"a b".} . substr($stem, 0, -2) . '_2030_04_v2"',
		'a long name loses whole characters and keeps its time, and a taken one is passed over'
	);
};

subtest 'other partitions' => sub {
	$node->sql(create_table('mixed')
		  . add_partition('mixed', 'by_hand', '2030-03-16 08:00', '2030-03-17 09:30')
		  . add_partition('mixed', 'morning', '2030-03-15 03:00', '2030-03-15 06:00'));
	maintain($node, q{'mixed', '1 day'});
	is( partitions($node, 'mixed'),
		'mixed_morning mixed_2030_03_15_06 mixed_2030_03_16 mixed_by_hand mixed_2030_03_17_0930 '
		  . 'mixed_2030_03_18 mixed_rest',
		'new ones fill the gaps from now on'
	);
	is( maintain($node, q{'mixed', '1 month', '1 month', time_zone => 'Asia/Tokyo'}),
		"created mixed_2030_03_19_09\ncreated mixed_2030_04",
		'a new step and zone start where the old ones end'
	);
};

subtest 'a layout that ends' => sub {
	for my $fields ('time:20 sequence:8', 'time:20 worker:22 sequence:21')
	{
		my $layout = "$fields epoch:2030-03-05 tick:1s";

		is($node->sql(<<~"SQL"), "2030-03-17 00:00:00+00|infinity\n0\nending_2030_03_17", $fields);
			CREATE TABLE ending (id bigint DEFAULT snowid_next('$layout')) PARTITION BY RANGE (id);
			SELECT max(from_ts), max(to_ts) FROM snowid_maintain_partitions('ending', '1 day', '1 week');
			SELECT count(*) FROM snowid_maintain_partitions('ending', '1 day', '1 week');
			INSERT INTO ending VALUES (snowid_max('2030-03-17 03:16:15', '$layout')) RETURNING tableoid::regclass;
			DROP TABLE ending;
			SQL
	}
};

$node->sql(create_table('events') . create_table('idle'));
maintain($node, "'$_', '1 day', '1 day'") for qw(events idle);
$node->sql(q{INSERT INTO events VALUES (DEFAULT, 15), (snowid_min('2031-03-15'), 365)});
my $events = q{'events', '1 day', '1 day', keep => '2 days'};

subtest 'a clock that leaps' => sub {
	$node->step_clock(1_899_806_400 - time + 365 * 86_400);
	is(maintain($node, $events), '', 'drops nothing while it is doubted');
	is($node->sql('SELECT extract(year FROM now())'), 2031, 'although now() has followed it');
};

subtest 'expiry' => sub {
	go_to($node, '2030-03-17');
	is( maintain($node, $events),
		"created events_2030_03_17\ncreated events_2030_03_18",
		'a key from next year expires nothing, and nor does a cutoff inside a partition'
	);
	is( maintain($node, q{'idle', '1 day', '1 day'}),
		"created idle_2030_03_17\ncreated idle_2030_03_18",
		'an idle table gains partitions, and loses none without keep'
	);

	go_to($node, '2030-03-18');
	is( maintain($node, $events),
		"dropped events_2030_03_15\ncreated events_2030_03_19",
		'a partition goes once it is wholly too old'
	);
	is($node->sql('SELECT n FROM events'), 365, 'with its rows');
	like(
		$node->sql(
			q{EXPLAIN SELECT * FROM events WHERE snowid_between(id, now() - '1 hour'::interval, now())}
		),
		qr/Subplans Removed: 4/,
		'the rest can be pruned'
	);
};

subtest 'after a pause' => sub {
	go_to($node, '2030-03-27');
	$node->sql(<<~'SQL');
		INSERT INTO events SELECT snowid_at(make_timestamptz(2030, 3, day, 1, 0, 0)), day
		FROM unnest('{21, 25, 25, 27}'::int[]) day
		SQL
	is(maintain($node, $events), <<~'ROWS' =~ s/\n$//r, 'steps with rows get their partitions');
		dropped events_2030_03_16
		dropped events_2030_03_17
		dropped events_2030_03_18
		dropped events_2030_03_19
		created events_2030_03_25 (moved 2 rows from events_rest)
		created events_2030_03_27 (moved 1 row from events_rest)
		created events_2030_03_28
		ROWS
	is($node->sql('SELECT n FROM events_rest ORDER BY n'),
		"21\n365", 'the default partition never loses a row to expiry');
	is(maintain($node, $events), '', 'and then there is nothing to do');
};

subtest 'a backlog' => sub {
	my @bounds = map { "snowid_min('2030-01-01'::timestamptz + '$_ hours')" } 0 .. 102;
	my $run = q{'backlog', '1 year', '0', keep => '1 day'};

	$node->sql(
		'CREATE TABLE backlog (id bigint DEFAULT snowid_next()) PARTITION BY RANGE (id);' . join '',
		map { add_partition('backlog', $_, @bounds[ $_ - 1, $_ ]) } 1 .. 102
	);
	like(
		maintain($node, $run),
		qr/^(dropped .*\n){100}(kept backlog_10[12] .*at most 100.*\n){2}created /,
		'is dropped a part at a time, so that locks do not run out'
	);
	is(maintain($node, $run), "dropped backlog_101\ndropped backlog_102", 'the next run goes on');
};

subtest 'partitions that must stay' => sub {
	my $day = 0;

	$node->sql('CREATE ROLE keeper; GRANT CREATE ON SCHEMA public TO keeper');
	$node->sql(
		join "\n",
		'SET ROLE keeper;',
		create_table('orders'),
		(   map { $day++; add_partition('orders', $_, "2030-01-0$day", '2030-01-0' . ($day + 1)) }
			  qw(referred viewed free)
		),
		<<~'SQL');
			CREATE TABLE items (order_id bigint REFERENCES orders ON DELETE CASCADE);
			INSERT INTO orders VALUES (snowid_min('2030-01-01')), (snowid_min('2030-01-03'));
			INSERT INTO items VALUES (snowid_min('2030-01-01'));
			CREATE VIEW report AS TABLE orders_viewed;
			SQL
	my $orders = q{'orders', '1 year', '0', keep => '1 day'};

	unlike(
		maintain(
			$node,
			$orders,
			'BEGIN; SET ROLE keeper; ALTER TABLE items ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY'
		),
		qr/dropped/,
		'nothing is dropped if a policy could hide a referring row'
	);
	is(maintain($node, $orders, 'SET ROLE keeper'), <<~'ROWS' =~ s/\n$//r, 'they are reported');
		kept orders_referred (foreign key "items_order_id_fkey" of table items refers to its rows)
		kept orders_viewed (cannot drop table orders_viewed because other objects depend on it)
		dropped orders_free
		created orders_2030_01_04
		ROWS
	is($node->sql('SELECT count(*) FROM orders JOIN items ON order_id = id'),
		1, 'and stay attached');
	like(
		maintain($node, $orders, 'DELETE FROM items'),
		qr/^dropped orders_referred/,
		'until nothing refers to them'
	);
};

subtest 'daylight saving' => sub {
	my $table = 0;

	for (
		[ '2030-03-30', '1 hour', 'Europe/Paris', '01:00:00' ],
		[ '2030-03-30', '1 hour', 'Antarctica/Troll', '01:00:00' ],
		[ '2030-03-30', '1 day', 'Asia/Beirut', '23:00:00 1 day' ],
		[ '2030-10-26', '1 hour', 'Europe/Paris', '01:00:00 02:00:00' ],
		[ '2030-10-26', '6 hours', 'Europe/Paris', '06:00:00 07:00:00' ],
		[ '2030-10-26', '1 day', 'Europe/Paris', '1 day 1 day 01:00:00' ]
	  )
	{
		my ($date, $step, $zone, $lengths) = @$_;
		my $name = 'dst' . ++$table;

		go_to($node, $date) if $node->sql('SELECT current_date') ne $date;
		is($node->sql(create_table($name) . <<~"SQL"), "$lengths|t|t", "$step in $zone from $date");
			SELECT array_to_string(array_agg(DISTINCT to_ts - from_ts), ' '),
			       sum(to_ts - from_ts) = max(to_ts) - min(from_ts), every(partition !~ '_v')
			FROM snowid_maintain_partitions('$name', '$step', '20 hours', time_zone => '$zone')
			SQL
	}
};

done_testing();
