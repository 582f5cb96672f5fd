# A conversion on a server that is short of locks, and its plan on a standby.
use strict;
use warnings;

use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main', conf => 'max_locks_per_transaction = 10');
my $tables = 100;
my $converted =
  q{SELECT count(*) FROM pg_attrdef WHERE pg_get_expr(adbin, adrelid) = 'snowid_next()'};

$node->sql(join '', map { "CREATE TABLE t$_ (id serial PRIMARY KEY, note text);" } 1 .. $tables);
$node->sql(<<~'SQL');
	ALTER TABLE t1 ADD twice bigint GENERATED ALWAYS AS (2 * id) STORED;
	INSERT INTO t2 VALUES (1);
	SQL

my $standby = $node->copy('standby', standby => 1);
is( $standby->sql(
		q{SELECT object FROM snowid_convert_plan('public', tables => '{t1,t2}') WHERE kind = 'blocker'}
	),
	'column twice of table public.t1',
	'a standby can plan'
);
$standby->stop;
$node->sql('ALTER TABLE t1 DROP twice');

is( $node->sql(q{SELECT object FROM snowid_convert_plan('public') WHERE kind = 'suspect'}),
	'setting max_locks_per_transaction',
	'the plan foresees the shortage'
);
$node->fails_with(
	q{SELECT snowid_convert_schema('public', widen => '{%}')},
	'53200', 'out of shared memory',
	'it comes'
);
is($node->sql($converted), 0, 'and nothing has changed');

$node->sql(<<~"SQL");
	SELECT format('SELECT snowid_convert_schema(''public'', tables => %L)', array_agg('t' || n))
	FROM generate_series(1, $tables) n GROUP BY n % 10 \\gexec
	SQL
is($node->sql($converted), $tables, 'a part at a time fits');

done_testing();
