# The recipes in docs/partitioning.md that need other extensions, read from that page.
use strict;
use warnings;

use Docs qw(code_blocks);
use Partitions qw(start_on go_to create_table add_partition maintain partitions);
use SnowidNode;
use Test::More;

my $node = start_on('2030-03-15');

sub has_extension
{
	my ($name, $version) = @_;

	return $node->sql("SELECT count(*) FROM pg_available_extensions"
		  . " WHERE name = '$name' AND default_version LIKE '$version.%'");
}

sub recipe
{
	my ($tag, $text) = @_;

	return code_blocks('docs/partitioning.md', $tag, $text);
}

subtest 'leaving pg_partman' => sub {
	plan skip_all => 'pg_partman 4 is not installed' unless has_extension('pg_partman', 4);

	# As snowid 1.0's manual had it: a day is that many IDs.
	$node->sql(<<~'SQL');
		CREATE SCHEMA partman;
		CREATE EXTENSION pg_partman SCHEMA partman;
		CREATE TABLE readings (id bigint PRIMARY KEY DEFAULT snowid_next(), value numeric)
		    PARTITION BY RANGE (id);
		SELECT partman.create_parent('public.readings', 'id', 'native', '362387865600000',
		    p_premake => 7, p_start_partition => snowid_min(now())::text);
		INSERT INTO readings (value) VALUES (1);
		SQL
	$node->sql(recipe('sql no-run', 'part_config'));
	go_to($node, '2030-03-17');
	$node->sql('INSERT INTO readings (value) VALUES (2)');
	my $run = q{'readings', '1 day', '7 days', keep => '1 day'};

	is( maintain($node, $run) =~ s/_p\d+ .*has no time.*/_p/r,
		"kept readings_p\ncreated readings_2030_03_23_0142\ncreated readings_2030_03_24",
		'its names confirm no time, and calendar days follow its partitions'
	);
	is( maintain($node, $run, recipe('sql no-run', 'RENAME')),
		'dropped readings_2030_03_15_0142',
		'they expire once they are renamed'
	);
	is($node->sql('CALL partman.run_maintenance_proc(); SELECT value FROM readings'),
		2, 'pg_partman leaves the table alone');
};

subtest 'pg_cron' => sub {
	plan skip_all => 'pg_cron is not installed' unless has_extension('pg_cron', 1);

	# pg_cron's worker does not see libfaketime's clock.
	my $cron = SnowidNode->primary('cron',
		conf => "shared_preload_libraries = 'pg_cron'\ncron.use_background_workers = on");

	# The job runs at the next start, to save waiting for its minute.
	$cron->sql(<<~"SQL");
		CREATE EXTENSION pg_cron;
		CREATE ROLE app LOGIN;
		GRANT USAGE ON SCHEMA cron TO app;
		GRANT CREATE ON SCHEMA public TO app;
		SET ROLE app;
		@{[ create_table('events') . add_partition('events', 'old', '2020-01-01', '2020-02-01') ]}
		INSERT INTO events DEFAULT VALUES;
		@{[ recipe('sql no-run', 'cron.schedule') ]}
		RESET ROLE;
		UPDATE cron.job SET schedule = '\@reboot';
		SQL
	$cron->restart;
	$cron->await(q{SELECT count(end_time) > 0 FROM cron.job_run_details});
	is($cron->sql('SELECT DISTINCT username, status FROM cron.job_run_details'),
		'app|succeeded', "the job runs as the table's owner");
	like(
		partitions($cron, 'events'),
		qr/^(events_\d{4}_\d\d ){4}events_rest$/,
		'it makes and drops partitions'
	);
	is($cron->sql('SELECT count(*) FROM events_rest'), 0, 'and moves rows');
};

subtest 'TimescaleDB' => sub {
	plan skip_all => 'TimescaleDB is not installed' unless has_extension('timescaledb', 2);

	my ($id_days, $new_table) = split /\n\n/, recipe('sql no-run', 'create_hypertable');
	my $run_job = <<~'SQL';
		SELECT job_id FROM timescaledb_information.jobs WHERE proc_name = 'expire_metrics' \gset
		CALL run_job(:job_id);
		SELECT string_agg(value::text, ' ' ORDER BY value) FROM metrics;
		SQL

	# Its workers do not see libfaketime's clock.
	$node->append_conf('postgresql.conf',
		"shared_preload_libraries = 'timescaledb'\nmax_worker_processes = 0");
	go_to($node, '2030-04-01');
	$node->sql("CREATE EXTENSION timescaledb; $id_days; BEGIN; $new_table; ROLLBACK");

	# Keys from a sequence, and from a generator with a later epoch.
	$node->sql(<<~'SQL' . recipe('sql no-run', 'add_job'));
		CREATE TABLE metrics (id bigserial PRIMARY KEY, value numeric);
		SELECT create_hypertable('metrics', by_range('id', 1000));
		INSERT INTO metrics VALUES (DEFAULT, 1), (snowid_next('tsid'), 2);
		SELECT snowid_convert('metrics', 'id');
		SELECT set_chunk_time_interval('metrics', id_days(1));
		SQL
	is($node->sql($run_job), '1 2', 'the job spares keys from before a conversion');

	for ([ '2030-04-03', 3 ], [ '2030-04-06', 4 ])
	{
		go_to($node, $_->[0]);
		$node->sql("INSERT INTO metrics (value) VALUES ($_->[1])");
	}
	go_to($node, '2030-05-05');
	is($node->sql($run_job), '1 2 4', 'and later drops only what is 30 days old');
	$node->step_clock(1_950_000_000 - time);
	is($node->sql($run_job), '1 2 4', 'even while the clock has leapt');
};

done_testing();
