# Moving existing keys to snowid, and back.
use strict;
use warnings;

use FindBin;
use Harness qw(sql timed compare write_file $scale);
use List::Util qw(max);

# Milliseconds, in a transaction that is rolled back.
sub rolled_back
{
	my ($statement) = @_;

	return (timed($statement, before => 'BEGIN;', after => 'ROLLBACK;'))[0] / 1e6;
}

# The floor of a conversion is its plan's statements, run as a script.
sub planned
{
	my ($arguments) = @_;

	return join "\n",
	  sql("SELECT detail || ';' FROM snowid_convert_plan($arguments) WHERE kind = 'statement'");
}

sub key_and_floor
{
	my ($table) = @_;

	return [ "SELECT snowid_convert('old.$table', 'id')",
		planned("'old', tables => '{old.$table}'") ];
}

my $with_ids = 'id bigint PRIMARY KEY DEFAULT snowid_next(),
                made timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED';

# That of a revert is what one would write by hand.
sub reverted_by_hand
{
	my (@tables) = @_;

	return join '', map { <<~"SQL" } @tables;
		ALTER TABLE $_ ALTER made DROP EXPRESSION;
		ALTER TABLE $_ ALTER made SET DEFAULT now();
		CREATE INDEX ON $_ (made);
		CREATE SEQUENCE ${_}_id_seq OWNED BY $_.id;
		SELECT setval('${_}_id_seq', max(id)) FROM $_;
		ALTER TABLE $_ ALTER id SET DEFAULT nextval('${_}_id_seq');
		SQL
}

# Takes pairs of a name and [a call, its floor].
sub against_floors
{
	my ($title, @pairs) = @_;
	my @cases;

	while (my ($name, $scripts) = splice @pairs, 0, 2)
	{
		push @cases, $name => sub {
			map { $_ ? rolled_back($_) : 0 } @$scripts;
		};
	}
	return compare($title, [ 'ms', 'its statements alone, ms' ], @cases);
}

sub convert
{
	for my $rows (1e6 * $scale, 1e7 * $scale)
	{
		sql(<<~"SQL");
			SET client_min_messages = error;
			CREATE SCHEMA old;
			CREATE TABLE old.serial (id serial PRIMARY KEY, n int);
			CREATE TABLE old.bigserial (id bigserial PRIMARY KEY, n int);
			CREATE TABLE old.ids ($with_ids, n int);
			SELECT format('INSERT INTO old.%s (n) SELECT generate_series(1, $rows)', t), 'VACUUM old.' || t
			FROM unnest('{serial,bigserial,ids}'::text[]) t \\gexec
			SQL
		against_floors(
			"a table of $rows rows",
			'converting `serial`' => key_and_floor('serial'),
			'converting `bigserial`' => key_and_floor('bigserial'),
			'reverting, with a generated time' =>
			  [ q{SELECT snowid_revert_schema('old')}, reverted_by_hand('old.ids') ]
		);
		sql('DROP SCHEMA old CASCADE');
	}
	return;
}

# Each table has ten rows, a view, and an indexed reference to an earlier table.
sub make_schema
{
	my ($schema, $tables, $key, $type) = @_;

	return sql(
		"SET client_min_messages = error; CREATE SCHEMA $schema; SET search_path = $schema, public;"
		  . join '',
		map { <<~"SQL" } 1 .. $tables);
		CREATE TABLE t$_ ($key, parent $type REFERENCES t@{[ int($_ / 2) || 1 ]}, note text);
		CREATE INDEX ON t$_ (parent);
		CREATE VIEW v$_ AS TABLE t$_;
		INSERT INTO t$_ (note) SELECT generate_series(1, 10);
		SQL
}

sub convert_schema
{
	for my $tables (map { int($_ * $scale) || 1 } 100, 1000)
	{
		my $all = q{'old', widen => '{%}'};

		make_schema('old', $tables, 'id serial PRIMARY KEY', 'int');
		make_schema('new', $tables, $with_ids, 'bigint');
		against_floors(
			"a schema of $tables tables",
			'the plan' => [ "SELECT count(*) FROM snowid_convert_plan($all)", '' ],
			'converting it' => [ "SELECT snowid_convert_schema($all)", planned($all) ],
			'converting one key' => key_and_floor("t$tables"),
			'reverting it' => [
				q{SELECT snowid_revert_schema('new')},
				reverted_by_hand(map { "new.t$_" } 1 .. $tables)
			]
		);
		sql("SELECT format('DROP TABLE old.t%s, new.t%1\$s CASCADE', n) FROM generate_series($tables, 1, -1) n \\gexec"
		);
		sql('DROP SCHEMA old, new');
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
