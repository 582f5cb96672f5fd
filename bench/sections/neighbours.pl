# Inserts and polls, while another database of the server does its worst.
use strict;
use warnings;

use Generators qw(new_table);
use Harness qw(sql pgbench compare settle write_file);
use List::Util qw(pairs);

sub forever
{
	return "DO \$\$ BEGIN LOOP $_[0]; END LOOP; END \$\$";
}

# Each has its clients, its script and the layout that we insert with.
my @neighbours = (
	'none' => [ 1, '\sleep 1 s', 'default' ],
	'reads `snowid_status` under an old snapshot' => [
		1, 'BEGIN ISOLATION LEVEL REPEATABLE READ; ' . forever('PERFORM FROM snowid_status'),
		'default'
	],
	'two busy pollers' => [ 2, forever('PERFORM snowid_horizon(); COMMIT'), 'default' ],
	'loops on `snowid_next_batch(100000)`' =>
	  [ 1, 'SELECT cardinality(snowid_next_batch(100000))', 'default' ],
	'loops on `snowid_next_batch(100)`' =>
	  [ 1, forever('PERFORM snowid_next_batch(100); COMMIT'), 'default' ],
	'bulk-loads in `js53`' => [
		1,
		q{TRUNCATE load; INSERT INTO load SELECT snowid_next('js53') FROM generate_series(1, 1000000)},
		'js53'
	]
);

sub beside
{
	my ($script, $options, $measure) = @_;
	my $file = write_file("$ENV{WORK}/neighbour.sql", "$script\n");
	my $neighbour = fork // die "could not fork: $!\n";

	if ($neighbour == 0)
	{
		open STDOUT, '>', '/dev/null' or die "/dev/null: $!\n";
		exec qw(pgbench -n -T 3600 -f), $file, @$options, 'neighbour';
	}

	# Long enough to use up the allowance for bursts.
	sleep 3;
	$measure->();
	kill 'TERM', $neighbour;
	waitpid $neighbour, 0;
	sql(q{SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = 'neighbour'}
	);
	return settle();
}

sub inserting
{
	my ($default) = @_;

	return sub {
		sql(new_table($default));
		pgbench('INSERT INTO keyed (n) VALUES (1)', qw(-M prepared -c 4 -T 2));
	};
}

sub slow_poll
{
	return sql(<<~'SQL');
		WITH work AS MATERIALIZED (SELECT pg_sleep(2))
		SELECT count(*) FROM keyed WHERE id < (SELECT snowid_horizon() FROM work);
		SQL
}

sub neighbours
{
	local $ENV{PGHOST} = $ENV{LARGE_HOST};
	sql(<<~'SQL');
		CREATE SEQUENCE plain;
		CREATE DATABASE neighbour;
		\connect neighbour
		CREATE EXTENSION snowid;
		CREATE TABLE load (id bigint);
		SQL
	for my $pair (pairs @neighbours)
	{
		my ($clients, $script, $layout) = @{ $pair->value };

		beside(
			$script,
			[ '-c', $clients ],
			sub {
				compare(
					'neighbour: ' . $pair->key, [ 'inserts a second', 'p99, us' ],
					'snowid' => inserting("snowid_next('$layout')"),
					'`bigserial`' => inserting("nextval('plain')")
				);
			}
		);
	}

	sql(new_table('snowid_next()') . 'INSERT INTO keyed (n) SELECT generate_series(1, 400000)');
	beside(
		'INSERT INTO load VALUES (snowid_next())',
		[qw(-R 6000)],
		sub {
			compare('neighbour: commits 6,000 times a second',
				['rows of 400,000'], 'a poll that works for two seconds first' => \&slow_poll);
		}
	);
	return sql('DROP DATABASE neighbour; DROP TABLE keyed; DROP SEQUENCE plain');
}

return (neighbours => \&neighbours);
