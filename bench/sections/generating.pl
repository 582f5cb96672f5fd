# Generating IDs, with no table.
use strict;
use warnings;

use Generators qw(generators counting set_drift usual_drift_ms);
use Harness qw(sql timed pgbench settle compare draw_chart $chart $rounds $scale);
use List::Util qw(min pairmap);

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
	return set_drift(usual_drift_ms());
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

sub memory
{
	my $used = 'SELECT sum(used_bytes) FROM pg_backend_memory_contexts;';
	my $calls = sub { counting("snowid_next('bulk')", $_[0]) . "\\gset\n" };

	local $Harness::rounds = 1;
	return compare(
		'memory',
		['bytes'],
		'shared' => sub {
			local $ENV{PGHOST} = $ENV{MEMBER_HOST};
			sql(q{SELECT size FROM pg_shmem_allocations WHERE name = 'snowid'});
		},
		"a backend's growth over 100 million calls" => sub {
			my @bytes = sql($used . $calls->(1) . $used . $calls->(1e8) . $used);
			$bytes[2] - $bytes[1];
		}
	);
}

return (
	generate => \&generate,
	clients => \&clients,
	sustained => \&sustained,
	batch => \&batch,
	latency => \&latency,
	memory => \&memory
);
