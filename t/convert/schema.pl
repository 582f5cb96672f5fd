# A converted schema must dump exactly as one that was written for snowid from the start.
use strict;
use warnings;

use FindBin;
use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main', conf => 'wal_level = logical');
my $schema = slurp_file("$FindBin::RealBin/dependents.sql");
my $tablespace = $node->basedir . '/other';

mkdir $tablespace or die "$tablespace: $!\n";
$node->sql(<<~"SQL");
	CREATE TABLESPACE other LOCATION '$tablespace';
	CREATE ROLE alice; CREATE ROLE bob; CREATE ROLE "Carol C";
	SQL

sub build
{
	my ($database, %types) = @_;

	$node->add_database($database);
	return $node->sql(join('', map { "\\set $_ '$types{$_}'\n" } keys %types) . $schema, $database);
}

# The lines of a dump, without the random key that newer versions put in it, or the OIDs in triggers' names.
sub dumped
{
	my ($database, @options) = @_;
	my ($dump, $error) = run_command([ 'pg_dump', @options, $node->connstr($database) ]);

	die "pg_dump: $error\n" if $error;
	return [ grep { !/^\\(un)?restrict/ } split /\n/, $dump =~ s/RI_ConstraintTrigger_\w+//gr ];
}

build(
	'native',
	key => 'bigint NOT NULL DEFAULT snowid_next()',
	counter => 'bigint NOT NULL DEFAULT snowid_next()',
	ref => 'bigint',
	partition_default => 'snowid_next()'
);
build(
	'old',
	key => 'serial',
	counter => 'int GENERATED ALWAYS AS IDENTITY',
	ref => 'int',
	partition_default => q{nextval(''events_id_seq'')}
);
my $native = dumped('native', '--schema-only');
my $all = q{'app', widen => '{%}'};
my $path = 'SET search_path = app, public;';

subtest 'the plan' => sub {
	my $before = dumped('old');

	is( $node->sql(
			"$path BEGIN READ ONLY; SELECT DISTINCT kind FROM snowid_convert_plan($all) WHERE kind <> 'suspect'",
			'old'
		),
		'statement',
		'has no blocker, and needs no writes'
	);
	$node->sql("$path SELECT count(*) FROM snowid_convert_plan($all)", 'old');
	is_deeply(dumped('old'), $before, 'changes nothing');
};

my %ways = (
	schema => <<~"SQL",
		SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard; SET extra_float_digits = -5;
		SET default_tablespace = other; SET default_table_access_method = second_heap;
		SET quote_all_identifiers = on;
		SELECT snowid_convert_schema($all);
		SQL
	statements => <<~"SQL",
		BEGIN;
		SET LOCAL check_function_bodies = off;
		SELECT detail FROM snowid_convert_plan($all) WHERE kind = 'statement' \\gexec
		COMMIT;
		SQL
	keys => <<~'SQL',
		SELECT snowid_convert('events', 'id');
		SELECT snowid_convert_schema('app', tables => '{users}');
		SELECT snowid_convert('"Order''s"', 'Id');
		SQL
);
for my $way (sort keys %ways)
{
	$node->sql("CREATE DATABASE $way TEMPLATE old");
	$node->sql("$path $ways{$way}", $way);
	is_deeply(dumped($way, '--schema-only'), $native, "the dump after converting by $way");
}

is( $node->sql(
		q{SELECT * FROM app.stored_again; SELECT relispopulated FROM pg_class WHERE relname = 'unfilled'},
		'schema'
	),
	"1|1|ada\@example.com\nf",
	'materialized views have rows if they had before'
);

my $foreign_keys = <<~'SQL';
	SELECT conrelid::regclass::text, confrelid::regclass::text, conname, obj_description(c.oid, 'pg_constraint'),
	       ARRAY(SELECT tgenabled FROM pg_trigger WHERE tgconstraint = c.oid ORDER BY tgfoid)
	FROM pg_constraint c WHERE contype = 'f' ORDER BY 1, 2, 3
	SQL
is( $node->sql($foreign_keys, $_),
	$node->sql($foreign_keys, 'old'),
	"foreign keys keep what dumps leave out, by $_"
) for sort keys %ways;

my (undef, undef, $notices) = $node->psql('old', <<~"SQL");
	$path
	CREATE FUNCTION report() RETURNS event_trigger LANGUAGE plpgsql
	    AS 'BEGIN RAISE NOTICE ''rewrite of %'', pg_event_trigger_table_rewrite_oid()::regclass; END';
	CREATE EVENT TRIGGER report ON table_rewrite EXECUTE FUNCTION report();
	SELECT snowid_convert_schema($all);
	SQL
is_deeply(
	[ sort $notices =~ /rewrite of (?:.*\.)?(.*)/g ],
	[ sort qw("Order's" event_notes events_1 events_2 lines notes old_notes users) ],
	'each table is rewritten once'
);

done_testing();
