# Moving existing keys to snowid.
use strict;
use warnings;

use FindBin;
use Harness qw(sql timed compare write_file $scale);
use List::Util qw(max);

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

# Each table has ten rows, a view, and an indexed reference to an earlier table.  The floor
# is the plan's statements, run as a script.  Every run is rolled back.
sub schema_of
{
	my ($tables) = @_;
	my $schema = "tables_$tables";

	sql("CREATE SCHEMA $schema; SET search_path = $schema;" . join '',
		map { <<~"SQL" } 1 .. $tables);
		CREATE TABLE t$_ (id serial PRIMARY KEY, parent int REFERENCES t@{[ int($_ / 2) || 1 ]}, note text);
		CREATE INDEX ON t$_ (parent);
		CREATE VIEW v$_ AS TABLE t$_;
		INSERT INTO t$_ (parent) SELECT generate_series(1, 10);
		SQL
	my $floor = join "\n",
	  sql("SELECT detail || ';' FROM snowid_convert_plan('$schema') WHERE kind = 'statement'");

	return "$tables tables" => sub {
		map { (timed($_, before => 'BEGIN;', after => 'ROLLBACK;'))[0] / 1e6 }
		  "SELECT count(*) FROM snowid_convert_plan('$schema')",
		  "SELECT snowid_convert_schema('$schema')", $floor;
	};
}

sub convert_schema
{
	for my $tables (map { int($_ * $scale) || 1 } 100, 1000)
	{
		compare('a schema', [ 'plan, ms', 'conversion, ms', 'its statements alone, ms' ],
			schema_of($tables));
		sql("SELECT format('DROP TABLE tables_$tables.t%s CASCADE', n) FROM generate_series($tables, 1, -1) n \\gexec"
		);
		sql("DROP SCHEMA tables_$tables");
	}
	return;
}

sub recipe_block
{
	my ($text) = @_;
	my $root = "$FindBin::RealBin/..";

	return join "\n",
	  Harness::output_of($^X, "$root/scripts/code-blocks.pl",
		"$root/docs/migration.md", 'sql', $text);
}

# How long a change takes under two writers, and their longest transaction meanwhile.
sub under_writers
{
	my ($rows, $change) = @_;
	my $log = "$ENV{WORK}/writers";
	my $script = write_file("$ENV{WORK}/writer.sql", <<~'SQL');
		WITH account AS (INSERT INTO accounts (name) VALUES ('new') RETURNING id)
		INSERT INTO payments (account_id, amount) SELECT id, 1 FROM account;
		SELECT 1 / (1 - count(*)) FROM stop;
		\sleep 1 ms
		SQL

	sql(recipe_block('CREATE TABLE accounts') . <<~"SQL");
		CREATE TABLE stop ();
		INSERT INTO accounts (name) SELECT n FROM generate_series(1, $rows) n;
		INSERT INTO payments SELECT id, 1 FROM accounts;
		VACUUM ANALYZE accounts, payments;
		SQL
	open my $writers, '-|', "pgbench -n -c 2 -T 3600 -l --log-prefix '$log' -f '$script' 2>&1"
	  or die "pgbench: $!\n";
	my ($time) = timed(
		$change,
		before => 'SELECT pg_sleep(0.2);',
		after => 'SELECT pg_sleep(0.2); INSERT INTO stop DEFAULT VALUES;'
	);
	my @errors = grep { /ERROR/ && !/division by zero/ } <$writers>;
	close $writers;
	die "a writer failed: @errors" if @errors;

	my $longest = max Harness::output_of('cut', '-d', ' ', '-f', 3, glob "$log.*");
	unlink glob "$log.*";
	sql('DROP TABLE accounts, payments, stop');
	return ($longest / 1e3, $time / 1e6);
}

sub convert_online
{
	my $rows = 1e6 * $scale;
	my $recipe = join "\n", map { recipe_block($_) } 'ADD new_id bigint,', 'pg_relation_size',
	  'DROP FUNCTION shadow_id';

	return compare(
		"two tables of $rows rows, under writers",
		[ 'longest write, ms', 'in all, ms' ],
		'`snowid_convert`' =>
		  sub { under_writers($rows, q{SELECT snowid_convert('accounts', 'id')}) },
		'the online recipe' => sub { under_writers($rows, $recipe) }
	);
}

return (
	convert => \&convert,
	convert_schema => \&convert_schema,
	convert_online => \&convert_online
);
