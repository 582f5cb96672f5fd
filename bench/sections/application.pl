# A whole application, with PostgreSQL's default settings: orders with lines, written, found, listed and polled.
use strict;
use warnings;

use Harness qw(sql compare pgbench_mix $scale);
use List::Util qw(pairs);

my $secret = q{'00010203-0405-0607-0809-0a0b0c0d0e0f'::uuid};
my $tenants = 1000;
my $seconds = 30;

# The rows that are there at the start are 10 ms apart, so a client can work out any one's public ID.
my $nth_id = '(1741610183685046272 + <n>::bigint * 41943040)';
my $nth_time = q{(timestamptz '2024-01-01Z' + <n> * interval '10 ms')};

my @designs = (
	'one snowid key' => {
		schema => 'one_key',
		key => 'bigint PRIMARY KEY DEFAULT snowid_next()',
		columns => 'created_at timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED',
		indexes => ['(tenant, id)'],
		nth_key => $nth_id,
		public => q{snowid_to_public(id, (SELECT key FROM public.secrets), 'ord')},
		nth_public => "snowid_to_public($nth_id, $secret, 'ord')",
		complete => 'AND id < snowid_horizon()'
	},
	'three columns' => {
		schema => 'three_columns',
		key => 'bigserial PRIMARY KEY',
		columns =>
		  'created_at timestamptz NOT NULL DEFAULT now(), public_id uuid NOT NULL UNIQUE DEFAULT gen_random_uuid()',
		indexes => [ '(tenant, created_at)', '(created_at)' ],
		nth_key => '<n>',
		stored => [ $nth_time, 'md5(<n>::text)::uuid' ],
		public => 'public_id',
		nth_public => 'md5(<n>::text)::uuid'
	},
	'`uuidv7()`' => {
		schema => 'uuid_key',
		key => 'uuid PRIMARY KEY DEFAULT uuidv7()',
		columns => 'created_at timestamptz NOT NULL DEFAULT now()',
		indexes => [ '(tenant, created_at)', '(created_at)' ],
		nth_key => "snowid_to_uuid($nth_id)",
		stored => [$nth_time],
		public => 'id',
		nth_public => "snowid_to_uuid($nth_id)"
	}
);

sub nth
{
	my ($expression, $n) = @_;

	return $expression =~ s/<n>/($n)/gr;
}

# The indexes grow with the rows, as they would in use.
sub load_orders
{
	my ($design, $orders) = @_;
	my %is = %$design;
	my ($type) = $is{key} =~ s/bigserial/bigint/r =~ /^(\w+)/;
	my $stored = join '', map { ', ' . nth($_, 'n') } @{ $is{stored} // [] };

	return sql(<<~"SQL");
		CREATE SCHEMA $is{schema}; SET search_path = $is{schema}, public;
		CREATE TABLE orders (id $is{key}, tenant int NOT NULL, total numeric, note text, $is{columns});
		CREATE TABLE lines (id $is{key}, order_id $type NOT NULL, product int, quantity int, price numeric);
		@{[ map { "CREATE INDEX ON orders $_;" } @{ $is{indexes} } ]}
		CREATE INDEX ON lines (order_id);
		CREATE VIEW shown AS SELECT $is{public} AS token, id, tenant, total, note, created_at FROM orders;

		INSERT INTO orders SELECT @{[ nth($is{nth_key}, 'n') ]}, abs(hashint4(n) % $tenants), 59.97, repeat('n', 60) $stored
		FROM (SELECT generate_series(1, $orders)) g (n);
		INSERT INTO lines SELECT @{[ nth($is{nth_key}, 'n') ]}, @{[ nth($is{nth_key}, '(n + 2) / 3') ]}, n % 500, 1, 19.99
		FROM (SELECT generate_series(1, 3 * $orders)) g (n);
		ALTER TABLE lines ADD FOREIGN KEY (order_id) REFERENCES orders;
		SELECT setval(pg_get_serial_sequence(name, 'id'), 3 * $orders) FROM unnest('{orders, lines}'::text[]) name;
		INSERT INTO orders (tenant) VALUES (0);
		VACUUM (FREEZE, ANALYZE) orders, lines;
		SQL
}

# Pairs of a weight and a script.  Only snowid's poll is sure to miss no row.
sub workload
{
	my ($design, $orders) = @_;
	my %is = %$design;
	my $tenant = "\\set tenant random(0, $tenants - 1)\n";

	return (
		40 => <<~"SQL",
			$tenant BEGIN;
			INSERT INTO shown (tenant, total, note) VALUES (:tenant, 59.97, repeat('n', 60)) RETURNING id, token \\gset
			INSERT INTO lines (order_id, product, quantity, price) VALUES (:id, 1, 1, 19.99), (:id, 2, 1, 19.99), (:id, 3, 1, 19.99);
			COMMIT;
			SQL
		40 => <<~"SQL",
			\\set n random(1, $orders)
			SELECT token, total, created_at, product, quantity, price FROM shown JOIN lines ON order_id = shown.id
			WHERE token = @{[ nth($is{nth_public}, ':n::int') ]};
			SQL
		10 =>
		  "$tenant SELECT token, total, created_at FROM shown WHERE tenant = :tenant ORDER BY created_at DESC LIMIT 20;",
		5 => <<~"SQL",
			\\set n random(1, $orders - 100)
			SELECT token, total, created_at FROM shown WHERE created_at >= @{[ nth($nth_time, ':n::int') ]} ORDER BY created_at LIMIT 20;
			SQL
		5 => <<~"SQL");
			SELECT coalesce((array_agg(id ORDER BY id DESC))[1], :cursor) AS cursor, sum(total)::int IS NULL AS is_empty
			FROM (SELECT id, total FROM orders WHERE id > :cursor @{[ $is{complete} // '' ]} ORDER BY id LIMIT 100) p \\gset
			SQL
}

# Each run starts at a checkpoint, and so pays for the full-page writes that follow one.
sub serve
{
	my ($design, $orders) = @_;
	local $ENV{PGOPTIONS} = "-c search_path=$design->{schema},public";
	my $state =
	  'SELECT pg_current_wal_insert_lsn() - \'0/0\'; SELECT id FROM orders ORDER BY id DESC LIMIT 1';
	my ($wal_before, $cursor) = sql("CHECKPOINT; $state");
	my ($tps, $p99) = pgbench_mix(
		[ workload($design, $orders) ],
		qw(-M prepared -c 8 -j 2 -T),
		$seconds, '-D', "cursor=$cursor"
	);
	my ($wal_after) = sql($state);
	my ($disk) = sql(
		q{SELECT (pg_total_relation_size('orders') + pg_total_relation_size('lines')) / count(*) FROM orders}
	);

	return ($tps, $p99, $disk, ($wal_after - $wal_before) / ($tps * $seconds * 0.4));
}

sub application
{
	local $ENV{PGHOST} = $ENV{DEFAULT_HOST};
	my $orders = 3e6 * $scale;
	my ($has_uuidv7) = sql(q{SELECT 1 FROM pg_proc WHERE proname = 'uuidv7'});
	my @chosen = @designs[ 0 .. ($has_uuidv7 ? 5 : 3) ];

	sql("CREATE EXTENSION snowid; CREATE TABLE secrets AS SELECT $secret AS key; ANALYZE secrets");
	load_orders($_->value, $orders) for pairs @chosen;
	compare(
		"$orders orders, 8 clients",
		[   'requests a second', 'p99, microseconds', 'disk bytes an order',
			'WAL bytes a new order'
		],
		map {
			my ($name, $design) = @$_;
			$name => sub { serve($design, $orders) }
		} pairs @chosen
	);
	return sql(join '', map { "DROP SCHEMA $_->[1]{schema} CASCADE;" } pairs @chosen);
}

return (application => \&application);
