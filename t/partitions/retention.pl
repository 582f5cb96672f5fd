# Retention drops a partition only if it is sure of its times, and reports the others.
use strict;
use warnings;

use Partitions qw(start_on create_table add_partition maintain);
use PostgreSQL::Test::Utils qw(run_command);
use Test::More;

# Only worker 0 fits every preset.
my $node = start_on('2030-03-15', worker_id => 0, conf => 'snowid.datacenter_id = 0');

sub table_in
{
	my ($name, $layout) = @_;

	return "CREATE TABLE $name (id bigint DEFAULT snowid_next('$layout')) PARTITION BY RANGE (id);";
}

# The report's lines on expiry, from a run that keeps nothing unless told to.
sub expiry
{
	my ($table, $before, $keep) = @_;

	return join "\n", grep { !/^created/ } split /\n/,
	  maintain($node, "'$table', '1 day', '0', keep => '@{[ $keep // 0 ]}'", $before);
}

subtest 'a default that is changed by hand' => sub {

	# Returns what went wrong, and leaves nothing behind.
	$node->sql(<<~'SQL');
		CREATE FUNCTION change(old text, new text, step interval) RETURNS text LANGUAGE plpgsql AS $$
		DECLARE
		    unreported bigint;
		BEGIN
		    EXECUTE format('CREATE TABLE t (id bigint DEFAULT snowid_next(%L)) PARTITION BY RANGE (id)', old);
		    PERFORM snowid_maintain_partitions('t', step, '0');
		    INSERT INTO t DEFAULT VALUES;
		    EXECUTE format('ALTER TABLE t ALTER id SET DEFAULT snowid_next(%L)', new);
		    SELECT count(*) INTO unreported FROM snowid_partitions('t') WHERE to_ts < now();
		    SELECT unreported - count(*) INTO unreported
		    FROM snowid_maintain_partitions('t', step, step, keep => '0') WHERE action = 'kept';
		    INSERT INTO t DEFAULT VALUES;
		    RAISE '%', CASE WHEN (SELECT count(*) FROM t) < 2 THEN 'lost'
		                    WHEN unreported > 0 THEN 'unreported' ELSE 'fine' END;
		EXCEPTION WHEN raise_exception OR check_violation THEN
		    RETURN SQLERRM;
		END $$;
		SQL
	is($node->sql(<<~"SQL"), 'fine|210', "between any two presets, in steps of $_")
		SET client_min_messages = error;
		SELECT change(a.name, b.name, '$_'), count(*) FROM snowid_layouts a JOIN snowid_layouts b ON a.name <> b.name
		GROUP BY 1
		SQL
	  for '1 hour', '1 month';

	is($node->sql(<<~'SQL'), 'fine', 'between epochs that differ by whole hours or days');
		SET client_min_messages = error;
		SELECT DISTINCT change(fields || epoch, fields || epoch + 3600000::bigint * hours, step)
		FROM format('time:41 worker:10 sequence:12 epoch:') fields,
		     unnest('{1288834974657, 1577836800000}'::bigint[]) epoch,
		     unnest('{-8760, -168, -48, -24, -14, -8, -1, 1, 12, 24, 8760}'::int[]) hours,
		     unnest('{1 hour, 1 day}'::interval[]) step
		SQL
};

subtest 'a conversion from pgedge to tsid' => sub {
	my $run = q{'ev', '1 month', '0', keep => '1 year'};

	$node->sql(table_in('ev', 'pgedge'));
	maintain($node, $run);
	$node->sql(<<~'SQL');
		INSERT INTO ev DEFAULT VALUES;
		CREATE TABLE ev_rest PARTITION OF ev DEFAULT;
		SELECT snowid_convert('ev', 'id', 'tsid');
		SQL
	is( maintain($node, $run),
		'kept ev_2030_03 (its name says 2030-03-01 00:00:00, but in layout tsid it starts at '
		  . "2027-03-01 00:00:00+00)\ncreated ev_2030_03_v2",
		'keeps the current partition'
	);
	is($node->sql('INSERT INTO ev DEFAULT VALUES; SELECT count(*) FROM ev'), 2, 'with its row');
};

subtest 'a layout in which old keys lie ahead' => sub {
	$node->sql(table_in('ahead', 'tsid'));
	maintain($node, q{'ahead', '1 day', '0', since => '2030-03-14'});
	like(
		expiry('ahead', q{ALTER TABLE ahead ALTER id SET DEFAULT snowid_next('pgedge')}),
		qr/^kept ahead_2030_03_14 \(its name says .* starts at 2033-03-14 [^\n]*\z/,
		'a partition is reported once its name has expired'
	);
};

subtest 'keys from before a conversion' => sub {
	my $year = q{'converted', '1 year', '0'};

	$node->sql(
		join "\n",
		create_table('converted'),
		add_partition('converted', 'first', 'MINVALUE', 0),
		add_partition('converted', '2010_11_05', '2010-11-05', '2010-11-06'),
		add_partition('converted', 'high', '1e18', '1e18 + 1e6'),
		map {
			add_partition(
				'converted', $_,
				"snowid_min('2030-01-01', '$_')",
				"snowid_min('2030-02-01', '$_')"
			)
		} qw(js53 discord)
	);
	$node->sql('INSERT INTO converted VALUES (1), (5e17), (15e17)');
	is( maintain($node, "$year, keep => '0'") =~ s/; if .*\)/)/gr,
		<<~'ROWS' =~ s/\n$//r, 'their partitions stay');
		kept converted_first (it can hold keys that have no time)
		kept converted_2010_11_05 (it can hold keys that have no time)
		kept converted_js53 (it can hold keys that have no time)
		kept converted_high (its name has no time)
		kept converted_discord (its name has no time)
		created converted_2030
		ROWS
	is(maintain($node, $year), '', 'and those in the default partition get none that could expire');
};

subtest 'names by hand' => sub {
	my @names = qw(2029 2029_01 y2029m01 y2029m01d01 202901 p20290101 p20290101_000000
	  p2029_01_01_0000 2029-01-01 2029_01_v10 2029_01_Archive 2024_2029 2028_06_2029);
	my $bounds = q{FROM (snowid_min('2029-01-01', 'tsid')) TO (snowid_min('2029-02-01', 'tsid'))};
	my $named = sub {
		return expiry('hand',
			qq{BEGIN; CREATE TABLE "hand_$_[0]" PARTITION OF hand FOR VALUES $bounds});
	};

	$node->sql(table_in('hand', 'tsid'));
	like($named->($_), qr/^dropped/, "$_ confirms 1 January 2029") for @names;
	like($named->($_), qr/^kept/, "$_ does not") for qw(old 2029_02 2029_02_31 12029 p7 2029_q1);
	like($named->('old'), qr/layout tsid, end the name with _2029_01_01\)/, 'the report has one');

	is( expiry(
			'plain',
			create_table('plain') . add_partition('plain', 'old', '2029-01-01', '2029-02-01')
		),
		'dropped plain_old',
		'round bounds need none in the default layout'
	);
};

subtest 'another time zone' => sub {
	for my $zone (qw(Pacific/Kiritimati Asia/Kathmandu Etc/GMT+12))
	{
		$node->sql(table_in('zoned', 'tsid'));
		maintain($node,
			"'zoned', '1 hour', '0', time_zone => '$zone', since => '2030-03-14 07:50'");
		like(
			expiry('zoned', '', '1 hour'),
			qr/\A(dropped .*\n){1,2}(kept .* 26 hours longer\)\n?){26}\z/,
			"partitions named in $zone expire later"
		);
		$node->sql('DROP TABLE zoned');
	}
};

subtest 'the usual administration' => sub {
	$node->add_database('source');
	$node->sql(table_in('logs', 'js53') . <<~'SQL', 'source');
		SELECT snowid_maintain_partitions('logs', '1 week', '0', since => '2030-02-25');
		ALTER TABLE logs RENAME TO journal;
		ALTER TABLE logs_2030_03_04 RENAME TO evidence;
		CREATE SCHEMA cold;
		ALTER TABLE logs_2030_02_25 SET SCHEMA cold;
		SQL
	my ($dump) = run_command([ 'pg_dump', $node->connstr('source') ]);

	$node->sql('CREATE DATABASE restored');
	$node->sql($dump, 'restored');
	like(
		expiry('journal', "\\c restored\nSET client_min_messages = error"),
		qr/^dropped cold.logs_2030_02_25\nkept evidence \(its name has no time.*\z/,
		'a new table name, schema and step, and a restore, change nothing; a name without a time does'
	);
};

done_testing();
