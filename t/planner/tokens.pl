# Conditions on public IDs use the keys' indexes, and accept the rows that comparing the text does.
use strict;
use warnings;

use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main', conf => 'random_page_cost = 1.1');

$node->sql(<<~'SQL');
	CREATE TABLE secrets AS SELECT gen_random_uuid() AS key, gen_random_uuid() AS other;
	CREATE DOMAIN ref AS bigint;
	CREATE TABLE people (id bigint PRIMARY KEY, boss ref, n int);
	INSERT INTO people SELECT n, nullif(n / 3, 0), n FROM generate_series(0, 19999) n;
	CREATE INDEX ON people (boss);
	CREATE TABLE parted (LIKE people INCLUDING ALL) PARTITION BY RANGE (id);
	CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (10000);
	CREATE TABLE high PARTITION OF parted DEFAULT;
	INSERT INTO parted TABLE people;

	CREATE VIEW shown AS SELECT snowid_to_public(id, (SELECT key FROM secrets), 'p') AS id,
	                            snowid_to_public(boss, (SELECT key FROM secrets), 'p') AS boss, n FROM people;
	CREATE VIEW split AS SELECT snowid_to_public(id, (SELECT key FROM secrets), 'p') AS id, n FROM parted;
	CREATE VIEW united AS SELECT snowid_to_public(id, (SELECT key FROM secrets), 'p') AS id, n
	                      FROM (TABLE low UNION ALL TABLE high) u;
	CREATE VIEW joined AS SELECT snowid_to_public(id, key, 'p') AS id, n FROM people, secrets;
	CREATE VIEW guarded WITH (security_barrier) AS SELECT * FROM shown WHERE n > 0;
	CREATE VIEW other_key AS SELECT snowid_to_public(id, (SELECT other FROM secrets), 'p') AS id, n FROM people;
	CREATE VIEW other_prefix AS SELECT snowid_to_public(id, (SELECT key FROM secrets), 'q') AS id, n FROM people;
	CREATE TABLE stored AS SELECT id::varchar AS token FROM shown WHERE n IN (4, 5) UNION ALL VALUES ('junk'), (NULL);
	ANALYZE;
	SQL

my $key = $node->sql('SELECT key FROM secrets');
my ($one, $two) = map { "'$_'" } split /\n/,
  $node->sql('SELECT id FROM shown WHERE n IN (1, 7) ORDER BY n');
my $padded = $one =~ s/'$/ '/r;

# Returns the rows and the plan.
sub run
{
	my ($query, $settings) = @_;
	my ($statement, $arguments) = split / <- /, $query;
	my $start = "$settings; BEGIN; PREPARE q AS $statement;";
	my $execute = 'EXECUTE q' . ($arguments ? "($arguments)" : '');

	return (join(',', sort split /\n/, $node->sql("$start $execute")),
		$node->sql("$start EXPLAIN VERBOSE $execute"));
}

my @by_index = (
	"SELECT n FROM shown WHERE id = $one" => '1',
	"SELECT n FROM shown WHERE $one = boss" => '3,4,5',
	"SELECT n FROM shown WHERE id = $padded OR id = lower($one) OR id = ''" => '',
	"SELECT n FROM shown WHERE id IN ($one, $two, $two, $padded, NULL)" => '1,7',
	"SELECT n FROM shown WHERE id = $two OR boss = $one" => '3,4,5,7',
	"SELECT n FROM shown WHERE id = \$1::varchar <- $one" => '1',
	"SELECT n FROM shown WHERE id = ANY (\$1) <- ARRAY[[$one], [$two]]" => '1,7',
	"SELECT n FROM shown WHERE boss = ANY (\$1) <- NULL" => '',
	"SELECT n FROM shown WHERE id IN (TABLE stored)" => '4,5',
	"SELECT n FROM stored LEFT JOIN shown ON id = token WHERE token <> 'junk'" => '4,5',
	"SELECT b.n FROM shown a JOIN shown b ON b.id = a.boss WHERE a.id = $two" => '2',
	"SELECT c.n FROM shown a LEFT JOIN shown b ON b.id = a.boss LEFT JOIN shown c ON c.boss = b.id WHERE a.id = $two"
	  => '6,7,8',
	"SELECT a.n FROM shown a LEFT JOIN shown b ON b.id = a.boss WHERE b.id = $one" => '3,4,5',
	"SELECT (SELECT count(*) FROM shown b WHERE b.boss = a.id) FROM shown a WHERE id = $one" => '3',
	"SELECT n FROM shown a WHERE id = $one AND EXISTS (SELECT FROM shown b WHERE b.boss = a.id)" =>
	  '1',
	"SELECT b.n FROM shown a JOIN other_key b USING (id) WHERE a.id = $one" => '',
	"SELECT count(b.n) FROM shown a LEFT JOIN other_prefix b USING (id) WHERE a.id = $one" => '0',
	"UPDATE shown SET n = -n WHERE id IN ($one, $two) RETURNING n" => '-1,-7',
	"DELETE FROM shown WHERE boss = $one RETURNING n" => '3,4,5',
	map { ("SELECT n FROM $_ WHERE id = $two" => '7') } qw(split united joined guarded)
);

while (my ($query, $expected) = splice @by_index, 0, 2)
{
	my ($as_text, $text_plan) = run($query, 'SET snowid.enable_rewrite = off');
	my ($rows, $plan) = run($query, 'SET plan_cache_mode = force_generic_plan');

	is_deeply([ $rows, $as_text ], [ $expected, $expected ], $query =~ s/p_\w+/token/gr);
	unlike($plan, qr/$key|Seq Scan on public.(people|low|high)/,
		'... by index, without the secret');
	unlike($text_plan, qr/token_id/, '... unless the rewrite is off');
}

# Where a token that is NULL or junk makes a condition true.
for my $condition (
	"id <> $one",
	"id NOT IN ($one, 'junk')",
	"(boss = 'junk') IS NOT NULL",
	"id = ALL ('{}')"
  )
{
	my $query = "SELECT count(*) FROM shown WHERE $condition";

	is( (run($query, ''))[0],
		(run($query, 'SET snowid.enable_rewrite = off'))[0],
		$condition =~ s/p_\w+/token/gr
	);
}

SKIP:
{
	skip 'this needs ICU',
	  1
	  if $node->psql('postgres',
		q{CREATE COLLATION caseless (provider = icu, locale = '@colStrength=secondary', deterministic = false)}
	  );
	is($node->sql("SELECT n FROM shown WHERE id = upper($one) COLLATE caseless"),
		1, 'a caseless collation is obeyed');
}

done_testing();
