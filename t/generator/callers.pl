# No C function crashes, whatever it is passed and wherever it is called from.
use strict;
use warnings;

use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main', conf => 'log_statement = none');
my $parallel = $node->pg_version >= 16 ? 'debug_parallel_query' : 'force_parallel_mode';

# Each function with ordinary arguments, and with each odd value in each place.
my @calls = split /\n/, $node->sql(<<~'SQL');
	CREATE TABLE keys (id bigint DEFAULT snowid_next());
	WITH samples (type, literals) AS (VALUES
	    ('bigint'::regtype, '{1888944671579078978, -9223372036854775808, 9223372036854775807}'::text[]),
	    ('integer', '{1, -2147483648, 2147483647}'), ('boolean', '{true, false}'),
	    ('timestamptz', '{2024-01-01, infinity, -infinity, 294276-12-31}'),
	    ('timestamp', '{2024-01-01, infinity, 4713-01-01 BC}'), ('date', '{2024-01-01, infinity, 5874897-12-31}'),
	    ('text', '{day, UTC, ""}'), ('cstring', '{js53, ""}'), ('name', '{id, ctid, ""}'),
	    ('regclass', '{keys, 0, 4000000000, pg_class_oid_index}'), ('oid', '{0}'),
	    ('uuid', '{00010203-0405-0607-0809-0a0b0c0d0e0f}'), ('snowid_layout', '{default, mastodon}')),
	arguments AS (
	    SELECT p.oid, place, ARRAY(
	               SELECT format('%L::%s', literal, coalesce(s.type, 'timestamptz'))
	               FROM unnest(coalesce(literals, '{2024-01-01}') || NULL::text) literal)
	           || CASE WHEN s.type IS NULL THEN '{1, "text ''x''", current_date}'::text[] END AS choices
	    FROM pg_proc p, unnest(proargtypes) WITH ORDINALITY a (type, place) LEFT JOIN samples s USING (type)
	    WHERE probin ~ 'snowid')
	SELECT DISTINCT format('%s.%I(%s)', pronamespace::regnamespace, proname,
	    (SELECT string_agg(CASE place WHEN odd.place THEN choice ELSE choices[1] END, ', ' ORDER BY place)
	     FROM arguments WHERE oid = p.oid))
	FROM pg_proc p LEFT JOIN (arguments odd CROSS JOIN unnest(choices) choice) USING (oid)
	WHERE probin ~ 'snowid';
	SQL

my %places = (
	'in a query' => 'SELECT CALL; SELECT * FROM CALL;',
	'in a parallel worker' => "SET $parallel = on; SELECT CALL;",
	'without a snapshot' => <<~'SQL');
		CREATE DOMAIN d AS bigint CHECK (num_nulls(CALL) >= VALUE);
		DO 'BEGIN COMMIT; DECLARE c d; BEGIN END; END';
		DROP DOMAIN d;
		SQL

sub survives
{
	my ($server, $place, $name) = @_;
	my $script = join "\n", (map { $place =~ s/CALL/$_/gr } @calls), q{SELECT 'alive'};
	my (undef, $output, $errors) = $server->psql('postgres', $script, on_error_stop => 0);

	return like($output, qr/alive\z/, $name) || diag substr $errors, -500;
}

cmp_ok(scalar @calls, '>', 300, 'the calls are found');
survives($node, $places{$_}, $_) for sort keys %places;
survives($node->copy('standby', standby => 1), $places{'in a query'}, 'on a standby');

done_testing();
