# The recipes in docs/partitioning.md, read from that page, as the days pass.
use strict;
use warnings;

use Docs qw(code_blocks);
use SnowidNode;
use Test::More;

# Day 0 is noon UTC on 15 March 2030, far from any partition's bound.
my $day_zero = 1_899_806_400 - time;
my $node = SnowidNode->primary('main', clock => $day_zero);

sub recipe
{
	my ($text, $tag) = @_;

	return code_blocks('docs/partitioning.md', $tag // 'sql', $text);
}

sub go_to_day
{
	my ($day) = @_;

	return $node->restart_at($day_zero + $day * 86_400);
}

sub partitions_of
{
	my ($table) = @_;

	return $node->sql("SELECT count(*) FROM pg_inherits WHERE inhparent = '$table'::regclass");
}

subtest 'monthly partitions' => sub {
	$node->sql(recipe('CREATE TABLE events ('));
	$node->sql("SET TimeZone = 'Pacific/Auckland';" . recipe('CREATE PROCEDURE'));
	$node->sql('CALL add_event_partitions()');
	is(partitions_of('events'), 1 + 4, 'a second call, in another zone, adds nothing');
	is($node->sql(<<~'SQL'), '2|t', 'each row is in the partition named for its month');
		SELECT count(*), every(tableoid::regclass::text
		                       = to_char(snowid_time(id) AT TIME ZONE 'UTC', '"events_"YYYY_MM'))
		FROM events
		SQL

	my ($constant, $recent) =
	  map { $node->sql("EXPLAIN $_") } recipe('Subplans Removed') =~ /^(SELECT .*)$/mg;
	is_deeply([ $constant =~ / on (events_\d+_\d+) events/g ],
		['events_2025_01'], 'constants prune to one partition');
	like($recent, qr/Subplans Removed: 4/, 'and so does now()');

	$node->sql(recipe('DETACH'));
	is($node->sql('SELECT payload FROM events'), 'new', 'a month expires');
};

subtest 'pg_partman' => sub {
	plan skip_all => 'pg_partman 4 is not installed' unless $node->sql(<<~'SQL');
		SELECT count(*) FROM pg_available_extensions
		WHERE name = 'pg_partman' AND default_version LIKE '4.%'
		SQL

	my $maintain = recipe('run_maintenance_proc', 'sql no-run');
	my $insert = 'INSERT INTO readings DEFAULT VALUES;';
	my $strays = 'SELECT count(*) FROM readings_default';
	my $starts = <<~'SQL';
		(SELECT snowid_time(substring(partition_tablename FROM '\d+$')::bigint) AS start
		 FROM partman.show_partitions('public.readings')) starts
		SQL
	my $premade =
	  "SELECT count(*) FROM $starts WHERE start > (SELECT snowid_time(max(id)) FROM readings)";

	$node->sql(recipe('create_parent', 'sql no-run'));
	is($node->sql(q{SELECT id_span('1 day')}), 362_387_865_600_000, 'a day of IDs');
	is(partitions_of('readings'), 1 + 7 + 1, 'today, seven days more, and the default');
	is($node->sql("SELECT DISTINCT (start AT TIME ZONE 'UTC')::time FROM $starts"),
		'01:42:54.657', "days start at the epoch's time of day");

	for my $day (map { 4 * $_ } 0 .. 10)
	{
		go_to_day($day);
		$node->sql("$insert $maintain");
	}
	is($node->sql($strays), 0, 'for 40 days, every row finds a partition');
	is($node->sql($premade), 7, 'seven are ready ahead');
	is($node->sql('SELECT count(*) FROM readings'), 8, 'the rows of days 0, 4 and 8 have expired');

	my $plan = $node->sql(
		q{EXPLAIN SELECT * FROM readings WHERE snowid_between(id, now() - interval '1 hour', now())}
	);
	like($plan, qr/Subplans Removed: 3\d/, 'snowid_between prunes');

	my $before = $node->sql("SELECT min(start), max(start) FROM $starts");
	go_to_day(55);
	$node->sql($maintain);
	is($node->sql("SELECT min(start), max(start) FROM $starts"),
		$before, 'an idle table gains and loses no partition');

	$node->sql($insert);
	is($node->sql($strays), 1, 'after a long pause, a row lands in the default partition');
	my (undef, undef, $error) = $node->psql('postgres', $maintain);
	like($error, qr/default partition "readings_default" would be violated/, 'maintenance fails');

	$node->sql(recipe('partition_data_proc', 'sql no-run') . $maintain);
	is($node->sql($strays), 0, 'until the row is moved');
	is($node->sql($premade), 7, 'and then it catches up');
};

done_testing();
