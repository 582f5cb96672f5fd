# The short statements of an application, on one snowid key and on the columns that it replaces.
use strict;
use warnings;

use Harness qw(sql pgbench compare settle $scale);
use List::Util qw(pairmap);

my $key = '(SELECT key FROM token_key)';

# Each with the one key, and then with the three columns.  Both find their row through "links".
my @statements = (
	'insert, returning the public ID' => [
		"INSERT INTO one (n) VALUES (0) RETURNING snowid_to_public(id, $key, 'ord')",
		'INSERT INTO three (n) VALUES (0) RETURNING public_id'
	],
	'find by public ID' => [
		"SELECT n FROM one WHERE id = snowid_from_public((SELECT token FROM links WHERE n = :n), $key, 'ord')",
		'SELECT n FROM three WHERE public_id = (SELECT public_id FROM links WHERE n = :n)'
	],
	'poll for 100 rows' => [
		'SELECT n FROM one WHERE id > (SELECT id FROM links WHERE n = :n) AND id < snowid_horizon() ORDER BY id LIMIT 100',
		'SELECT n FROM three WHERE id > (SELECT n FROM links WHERE n = :n) ORDER BY id LIMIT 100'
	]
);

sub statements
{
	my $rows = 1e6 * $scale;
	my $case = sub {
		my (@pair) = @_;

		sub {
			map {
				my $protocol = $_;
				map {
					1e6 /
					  (pgbench("\\set n random(1, $rows)\n$_", '-M', $protocol, '-t', 10_000))[0]
				} @pair
			} qw(simple prepared);
		}
	};

	sql(<<~"SQL");
		CREATE TABLE token_key AS SELECT gen_random_uuid() AS key;
		CREATE TABLE one (id bigint PRIMARY KEY DEFAULT snowid_next(), n int);
		CREATE TABLE three (id bigserial PRIMARY KEY, created_at timestamptz NOT NULL DEFAULT now(),
		                    public_id uuid NOT NULL UNIQUE DEFAULT gen_random_uuid(), n int);
		CREATE INDEX ON three (created_at);
		INSERT INTO one (n) SELECT generate_series(1, $rows);
		INSERT INTO three (n) SELECT generate_series(1, $rows);
		CREATE TABLE links AS SELECT n, one.id, public_id, snowid_to_public(one.id, $key, 'ord') AS token
		FROM one JOIN three USING (n);
		ALTER TABLE links ADD PRIMARY KEY (n);
		VACUUM ANALYZE token_key, one, three, links;
		SQL
	settle();
	compare(
		"us a statement, $rows rows",
		[ 'one key', 'three columns', 'one key, prepared', 'three columns, prepared' ],
		pairmap { $a => $case->(@$b) } @statements
	);
	return sql('DROP TABLE token_key, one, three, links');
}

return (statements => \&statements);
