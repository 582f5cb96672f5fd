# Public IDs, and one snowid key beside the three columns that it replaces.
use strict;
use warnings;

use Harness qw(sql timed compare settle $scale);
use List::Util qw(pairmap);

sub tokens
{
	my $rows = 1e6 * $scale;
	my $key = q{md5('0')::uuid};
	my $stored_key = '(SELECT key FROM token_key)';

	# A case is a call on the rows of a table, which have this many keys and prefixes in turn.
	my %kinds =
	  (same => [ 1, 1 ], two_keys => [ 2, 1 ], two_prefixes => [ 1, 2 ], tenants => [ 1000, 1 ]);
	my $case = sub {
		my ($table, $arguments) = @_;
		my $time = sub {
			(timed("SELECT count($_[0]) FROM $table", before => "LOAD 'snowid'; LOAD 'floor';"))[0]
			  / $rows;
		};

		sub {
			my $floor = $time->("floor_of(id, $arguments)");
			(   $time->("snowid_to_public(id, $arguments)") - $floor,
				$time->("snowid_from_public(token, $arguments)") - $floor, $floor
			);
		}
	};

	sql(<<~"SQL");
		CREATE TABLE token_key AS SELECT $key AS key;
		CREATE FUNCTION floor_of(bigint, uuid, text) RETURNS bigint AS 'floor' LANGUAGE c STRICT;
		SQL
	sql(<<~"SQL") for keys %kinds;
		CREATE TABLE $_ AS SELECT *, snowid_to_public(id, key, prefix) AS token
		FROM (SELECT snowid_next(), md5((n % $kinds{$_}[0])::text)::uuid, (ARRAY['ord', 'cus'])[1 + n % $kinds{$_}[1]]
		      FROM generate_series(1, $rows) n) g (id, key, prefix);
		VACUUM FREEZE $_;
		SQL

	compare(
		"$rows public IDs, ns over the floor",
		[ '`snowid_to_public`', '`snowid_from_public`', 'the floor' ],
		pairmap { $a => $case->(@$b) } 'a constant key' => [ same => "$key, 'ord'" ],
		'the key from its table' => [ same => "$stored_key, 'ord'" ],
		'two keys in turn' => [ two_keys => 'key, prefix' ],
		'two prefixes in turn' => [ two_prefixes => 'key, prefix' ],
		'1000 keys in turn' => [ tenants => 'key, prefix' ]
	);
	return sql('DROP TABLE token_key, ' . join ', ', keys %kinds);
}

# Both tables have a key, the time of creation with an index, and an ID to show.
sub one_key
{
	my $rows = 1e6 * $scale;
	my $file = "$ENV{PGHOST}/items.txt";
	my @tables = (
		'one snowid key' =>
		  'CREATE TABLE filled (id bigint PRIMARY KEY DEFAULT snowid_next(), n int);',
		'`bigserial`, indexed `created_at`, unique `gen_random_uuid()`' => <<~'SQL');
		CREATE TABLE filled (id bigserial PRIMARY KEY, created_at timestamptz NOT NULL DEFAULT now(),
		                     public_id uuid NOT NULL UNIQUE DEFAULT gen_random_uuid(), n int);
		CREATE INDEX ON filled (created_at);
		SQL
	my $case = sub {
		my ($create, $fill) = @_;

		sub {
			settle();
			my ($ns, @bytes) = timed(
				$fill,
				before => "$create CHECKPOINT; SELECT pg_current_wal_insert_lsn() AS start \\gset",
				after => q{SELECT pg_total_relation_size('filled');
				           SELECT pg_current_wal_insert_lsn() - :'start'; DROP TABLE filled;}
			);
			map { $_ / $rows } $ns, @bytes;
		}
	};
	my %fill = (
		'`COPY`' => "COPY filled (n) FROM '$file'",
		'`INSERT ... SELECT`' => "INSERT INTO filled (n) SELECT generate_series(1, $rows)"
	);

	sql("COPY (SELECT generate_series(1, $rows)) TO '$file'");
	for my $name (sort keys %fill)
	{
		compare(
			"$name, $rows rows",
			[ 'ns a row', 'disk bytes a row', 'WAL bytes a row' ],
			pairmap { $a => $case->($b, $fill{$name}) } @tables
		);
	}
	return;
}

return (public => \&tokens, one_key => \&one_key);
