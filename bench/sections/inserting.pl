# Filling a table.
use strict;
use warnings;

use Generators qw(generators new_table);
use Harness qw(sql timed pgbench compare $scale);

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

return (load => \&load, single => \&single);
