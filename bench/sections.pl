# What bench/run measures.
use strict;
use warnings;

use Getopt::Long;
use Harness qw(sql timed pgbench settle compare draw_chart $rounds);
use List::Util qw(max min pairkeys pairmap);

my $scale = 1;
my $chart;

GetOptions('rounds=i' => \$rounds, 'scale=f' => \$scale, 'chart=s' => \$chart) or exit 1;
STDOUT->autoflush;

# Larger runs get a larger allowance, so that they measure the same thing.
my $usual_drift_ms = 5000 * max($scale, 1);

my ($has_pgedge) = sql(q{SELECT 1 FROM pg_available_extensions WHERE name = 'snowflake'});
my ($has_uuidv7) = sql(q{SELECT 1 FROM pg_proc WHERE proname = 'uuidv7' LIMIT 1});

my %call = (
	floor => 'floor_next()',
	'`snowid_next()`' => 'snowid_next()',
	"`snowid_next('tsid')`" => "snowid_next('tsid')",
	'`nextval`, CACHE 1000' => "nextval('cached')",
	'`nextval`' => "nextval('plain')",
	'`bigserial`' => "nextval('plain')",
	'`gen_random_uuid()`' => 'gen_random_uuid()',
	$has_pgedge ? ('pgEdge snowflake' => "snowflake.nextval('edge')") : (),
	$has_uuidv7 ? ('`uuidv7()`' => 'uuidv7()') : ()
);

# Cases that run $measure on each named generator that this server has.
sub generators
{
	my ($measure, @names) = @_;

	return map {
		my $expression = $call{$_};
		$_ => sub { settle(); $measure->($expression) }
	} grep { $call{$_} } @names;
}

sub counting
{
	my ($expression, $rows) = @_;

	return "SELECT count($expression) FROM (SELECT generate_series(1, $rows)) g";
}

sub set_drift
{
	my ($drift) = @_;

	return sql(
		"LOAD 'snowid'; ALTER SYSTEM SET snowid.max_drift = '$drift'; SELECT pg_reload_conf();");
}

sub new_table
{
	my ($expression) = @_;
	my $type = $expression =~ /uuid/ ? 'uuid' : 'bigint';

	return <<~"SQL";
		DROP TABLE IF EXISTS keyed;
		CREATE TABLE keyed (id $type PRIMARY KEY DEFAULT $expression, n int);
		CHECKPOINT;
		SQL
}

sub generate
{
	my $rows = 4e6 * $scale;
	my $measure = sub { (timed(counting($_[0], $rows), before => "SELECT $_[0];"))[0] / $rows };
	my @medians = compare(
		"$rows calls in one query",
		['ns a row'],
		generators(
			$measure, 'floor',
			'`snowid_next()`', "`snowid_next('tsid')`",
			'`nextval`, CACHE 1000', '`nextval`',
			'pgEdge snowflake', '`gen_random_uuid()`',
			'`uuidv7()`'
		),
		'`snowid_next()`, leased ID' => sub {
			local $ENV{PGHOST} = $ENV{MEMBER_HOST};
			settle();
			$measure->('snowid_next()');
		}
	);

	draw_chart(
		$chart,
		'Nanoseconds a row; shorter is better',
		pairmap { $a =~ /tsid|leased/ ? () : ($a, $b) } @medians
	) if $chart;
	return;
}

sub clients
{
	my $rows = 1e5 * $scale;

	for my $clients (2, 8)
	{
		my $measure = sub {
			(pgbench(counting($_[0], $rows), '-c', $clients, '-t', 120 / $clients))[0] *
			  $rows / 1e6;
		};
		compare("$clients clients",
			['million IDs a second'],
			generators($measure, 'floor', '`snowid_next()`', '`nextval`', 'pgEdge snowflake'));
	}
	return;
}

sub sustained
{
	my $rows = 8_064_000;
	my $cpu_ns = q{SELECT split_part(pg_read_file('/proc/self/schedstat'), ' ', 1);};
	my $measure = sub {
		my ($ns, @printed) = timed(
			counting($_[0], $rows),
			before => counting($_[0], 2e6) . ";\n$cpu_ns",
			after => $cpu_ns
		);
		my $rate = $rows / $ns * 1e9;

		return ($rate / 1e3, 100 * $rate / 4_032_000, 100 * ($printed[3] - $printed[1]) / $ns);
	};

	for my $drift ('100ms', 0)
	{
		set_drift($drift);
		compare(
			"past a `max_drift` of $drift",
			[ 'thousand IDs a second', '% of nominal', '% of a core' ],
			generators($measure, '`snowid_next()`', $drift ? 'pgEdge snowflake' : ())
		);
	}
	return set_drift($usual_drift_ms);
}

sub batch
{
	my $peak_kb =
	  q{SELECT substring(pg_read_file('/proc/self/status') FROM 'VmHWM:\s*(\d+)') AS kb};
	my $measure = sub {
		my ($size) = @_;
		my $calls = $size < 1e6 ? 4e6 / $size : 1;
		my $query = counting("snowid_next_batch($size)", $calls);

		# A virtual machine may have to fetch idle memory back from its host.
		settle();
		my ($cold_ns, undef, $bytes) = timed(
			$query,
			before => "SELECT snowid_next() \\gset\n$peak_kb \\gset",
			after => "SELECT 1024 * (kb::bigint - :kb) FROM ($peak_kb) peak;"
		);
		settle();
		my ($ns) = timed($query, before => counting("snowid_next_batch($size, 'bulk')", 1) . ';');
		return map { $_ / $size / $calls } $ns, $cold_ns, $bytes;
	};

	return compare(
		'`snowid_next_batch`',
		[ 'ns an ID', 'the same, into idle memory', 'peak bytes an ID' ],
		map {
			my $size = $_;
			"$size IDs a call" => sub { $measure->($size) }
		} 100,
		10_000,
		1_000_000,
		10_000_000
	);
}

sub load
{
	my $rows = 2e6 * $scale;
	my $file = "$ENV{PGHOST}/rows.txt";
	my %statement = (
		'`COPY`' => "COPY keyed (n) FROM '$file'",
		'`INSERT ... SELECT`' => "INSERT INTO keyed (n) SELECT generate_series(1, $rows)"
	);

	sql("COPY (SELECT generate_series(1, $rows)) TO '$file'");
	for my $name (sort keys %statement)
	{
		my $measure = sub {
			my ($ns, $wal) = timed(
				$statement{$name},
				before => new_table($_[0]) . 'SELECT pg_current_wal_insert_lsn() AS start \gset',
				after => q{SELECT pg_current_wal_insert_lsn() - :'start';}
			);
			($ns / $rows, $wal / $rows);
		};
		compare(
			"$name, $rows rows",
			[ 'ns a row', 'WAL bytes a row' ],
			generators(
				$measure, $name =~ /COPY/ ? () : 'floor',
				'`snowid_next()`', "`snowid_next('tsid')`",
				'`bigserial`', 'pgEdge snowflake',
				'`uuidv7()`'
			)
		);
	}
	return;
}

sub single
{
	my $insert = 'INSERT INTO keyed (n) VALUES (1)';
	my $loops = 2e5 * $scale;

	for my $clients (1, 8)
	{
		for my $protocol (qw(simple prepared))
		{
			my $measure = sub {
				sql(new_table($_[0]));
				pgbench($insert, '-c', $clients, '-M', $protocol, '-t', 80_000 / $clients);
			};
			compare(
				"single-row inserts, $clients at a time, $protocol",
				[ 'a second', 'p99, us' ],
				generators($measure, '`snowid_next()`', '`bigserial`')
			);
		}
	}

	my $measure = sub {
		my $expression = shift;
		map {
			(   timed(
					"DO \$\$ DECLARE id bigint; BEGIN FOR i IN 1 .. $loops LOOP $_; END LOOP; END \$\$",
					before => new_table($expression)
				)
			  )[0] /
			  $loops
		} "id := $expression", $insert;
	};
	return compare(
		'in a PL/pgSQL loop',
		[ 'ns an assignment', 'ns an insert' ],
		generators($measure, 'floor', '`snowid_next()`', '`bigserial`', 'pgEdge snowflake')
	);
}

sub latency
{
	my $first_call = sub {
		sql("SELECT $_[0]");
		(timed("SELECT $_[0]", before => 'SELECT random();'))[0] / 1e3;
	};

	compare(
		"a connection's first call",
		['us'],
		generators($first_call, '`snowid_next()`', '`nextval`', 'pgEdge snowflake'),
		'`snowid_next()`, preloaded' => sub {
			local $ENV{PGHOST} = $ENV{MEMBER_HOST};
			$first_call->('snowid_next()');
		}
	);

	local $Harness::rounds = min($rounds, 3);
	return compare(
		'a call after an idle minute',
		[ '`snowid_next()`, us', '`nextval`, us' ],
		'in one connection' => sub {
			map { /^Time: ([\d.]+)/ ? 1e3 * $1 : () } sql(<<~'SQL');
				SELECT snowid_next(), nextval('plain'), pg_sleep(60);
				\timing on
				SELECT snowid_next();
				\! sleep 1
				SELECT nextval('plain');
				SQL
		}
	);
}

sub functions
{
	my $rows = 2e6 * $scale;
	my %inputs = (
		ids => 'id',
		times => 'snowid_time(id)',
		base32 => 'snowid_to_base32(id)',
		base62 => 'snowid_to_base62(id)',
		uuids => 'snowid_to_uuid(id)'
	);
	my $case = sub {
		my ($input, $query) = @_;
		my $warm_up = "SELECT count(floor_of(x)), snowid_time(0) FROM $input;";

		sub {
			my ($floor) = timed("SELECT count(floor_of(x)) FROM $input", before => $warm_up);
			my ($ns) = timed($query, before => $warm_up);
			(($ns - $floor) / $rows, $floor / $rows);
		}
	};

	sql("CREATE TABLE $_ AS SELECT $inputs{$_} AS x
	     FROM (SELECT hashint8extended(generate_series(1, $rows), 0) & (2^61)::bigint - 1) g (id);
	     VACUUM FREEZE $_;"
	) for keys %inputs;

	return compare(
		"$rows stored values",
		[ 'ns over the floor', 'the floor' ],
		(   pairmap { "`$a`" => $case->($b, "SELECT count($a) FROM $b") } 'snowid_time(x)' => 'ids',
			'snowid_worker(x)' => 'ids',
			'snowid_decode(x)' => 'ids',
			"snowid_between(x, '2015-01-01', '2020-01-01')" => 'ids',
			'snowid_make(x, 1, 2)' => 'times',
			'snowid_min(x)' => 'times',
			'snowid_max(x)' => 'times',
			'snowid_to_base32(x)' => 'ids',
			'snowid_from_base32(x)' => 'base32',
			'snowid_to_base62(x)' => 'ids',
			'snowid_from_base62(x)' => 'base62',
			'snowid_to_uuid(x)' => 'ids',
			'snowid_from_uuid(x)' => 'uuids'
		),
		'three fields of `snowid_decode`, from a subquery' => $case->(
			'ids',
			'SELECT count((d).created_at), count((d).worker_id), count((d).sequence)
			 FROM (SELECT snowid_decode(x) AS d FROM ids OFFSET 0) s'
		),
		'three fields of `snowid_decode`, in `FROM`' => $case->(
			'ids',
			'SELECT count(created_at), count(worker_id), count(sequence) FROM ids, snowid_decode(x)'
		)
	);
}

sub backfill
{
	my $rows = 1e6 * $scale;
	my %milliseconds = (
		'ascending times' => 'n * 10::bigint',
		'random times' => 'hashint8extended(n, 0) % 1e11::bigint',
		'one time' => '0',
		'random among 730 dates' => 'hashint4(n) % 365 * 86400000::bigint',
		'random among 1000 crowded times' => 'hashint4(n) % 500'
	);

	return compare(
		"`snowid_at`, $rows calls",
		[ 'thousand IDs a second', 'stored bytes an ID' ],
		map {
			my $time = "timestamptz '2020-01-01' + ($milliseconds{$_}) * interval '1 ms'";
			$_ => sub {
				my ($ns, undef, $bytes) = timed(
					"SELECT count(snowid_at($time)) FROM (SELECT generate_series(1, $rows)) g (n)",
					before => 'TRUNCATE snowid_internal.backfill;',
					after => q{SELECT pg_total_relation_size('snowid_internal.backfill');}
				);
				($rows / $ns * 1e6, $bytes / $rows);
			}
		} sort keys %milliseconds
	);
}

sub convert
{
	my $rows = 1e6 * $scale;

	return compare(
		"`snowid_convert`, $rows rows",
		['ms'],
		map {
			my $table = "DROP TABLE IF EXISTS old; CREATE TABLE old (id $_ PRIMARY KEY, n int);
			             INSERT INTO old (n) SELECT generate_series(1, $rows);";
			"`$_`" =>
			  sub { (timed(q{SELECT snowid_convert('old', 'id')}, before => $table))[0] / 1e6 }
		} qw(serial bigserial)
	);
}

sub memory
{
	my $used = 'SELECT sum(used_bytes) FROM pg_backend_memory_contexts;';
	my $calls = sub { counting("snowid_next('bulk')", $_[0]) . "\\gset\n" };

	local $Harness::rounds = 1;
	return compare(
		'memory',
		['bytes'],
		'shared' => sub {
			sql($calls->(1) . q{SELECT size FROM pg_shmem_allocations WHERE name = 'snowid'});
		},
		"a backend's growth over 100 million calls" => sub {
			my @bytes = sql($used . $calls->(1) . $used . $calls->(1e8) . $used);
			$bytes[2] - $bytes[1];
		}
	);
}

my @sections = (
	generate => \&generate,
	clients => \&clients,
	sustained => \&sustained,
	batch => \&batch,
	load => \&load,
	single => \&single,
	latency => \&latency,
	functions => \&functions,
	backfill => \&backfill,
	convert => \&convert,
	memory => \&memory
);
my %section = @sections;
my @chosen = @ARGV ? @ARGV : pairkeys @sections;

die "the sections are: @{[ pairkeys @sections ]}\n" if grep { !$section{$_} } @chosen;

for my $host ($ENV{PGHOST}, $ENV{MEMBER_HOST})
{
	local $ENV{PGHOST} = $host;
	sql('CREATE EXTENSION snowid');
	set_drift($usual_drift_ms);
}
sql(<<~'SQL' . ($has_pgedge ? 'CREATE EXTENSION snowflake;' : ''));
	CREATE FUNCTION floor_next() RETURNS bigint AS 'floor' LANGUAGE c;
	CREATE FUNCTION floor_of(anyelement) RETURNS bigint AS 'floor' LANGUAGE c STRICT;
	CREATE SEQUENCE plain;
	CREATE SEQUENCE cached CACHE 1000;
	CREATE SEQUENCE edge;
	SQL

print sql('SELECT version()'), "\nMedians of $rounds rounds, with quartiles.\n";
$section{$_}->() for @chosen;
