# What the tests of upgrades share: a database as an earlier release left it, and ways to compare it.
package Upgrades;

use strict;
use warnings;

use Exporter 'import';
use PostgreSQL::Test::Utils qw(run_command);
use SnowidNode;
use Test::More;

our @EXPORT_OK = qw(staged each_release old_server populate answers still_works same_objects
  change_privileges);

my $LAYOUT = 'time:41 worker:10 sequence:3 epoch:2020-01-01';
my $TOKEN = '6f1d3c0e-8a41-4b57-9c52-0d7e5a2b9f13';

# A path among the installations that scripts/test has staged, or nothing.
sub staged
{
	my ($path) = @_;

	$path = ($ENV{SNOWID_UPGRADES} // return) . "/$path";
	return -e $path ? $path : ();
}

# Runs a subtest for each earlier release, which gets its version and its installation.
sub each_release
{
	my ($test) = @_;

	for my $release (qw(1.0 1.1))
	{
		subtest "from $release" => sub {
			my ($installation) = staged("$release/install");

			plan skip_all => 'only scripts/test builds it, from the git history; 1.0 not on 19'
			  unless $installation;
			$test->($release, $installation);
		};
	}
	return;
}

# A primary of another installation.  Its clock is an hour ahead, so only a mark
# can keep the servers that follow it from going back.  Takes primary()'s options.
sub old_server
{
	my ($name, $installation, %options) = @_;

	return SnowidNode->primary(
		$name, %options,
		clock => 3600,
		new => [ install_path => $installation ]
	);
}

sub _is_1_0
{
	my ($node, $database) = @_;

	return $node->sql(q{SELECT extversion FROM pg_extension WHERE extname = 'snowid'}, $database)
	  eq '1.0';
}

# A generated time, a converted table, partitions and tokens.
sub _populate_since_1_1
{
	my ($node, $database) = @_;

	return $node->sql(<<~"SQL", $database);
		CREATE TABLE posts (id bigint PRIMARY KEY DEFAULT snowid_next(),
		                    created_at timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED);
		INSERT INTO posts SELECT FROM generate_series(1, 20);
		CREATE TABLE tokens AS SELECT id, snowid_to_public(id, '$TOKEN', 'post') AS token FROM posts;

		CREATE TABLE users (id bigserial PRIMARY KEY);
		INSERT INTO users SELECT FROM generate_series(1, 5);
		SELECT snowid_convert_schema('public', tables => '{users}');
		INSERT INTO users SELECT FROM generate_series(1, 5);
		ALTER TABLE users ADD layout snowid_layout DEFAULT 'js53'::text;
		CREATE INDEX ON users (layout);

		CREATE TABLE readings (id bigint PRIMARY KEY DEFAULT snowid_next()) PARTITION BY RANGE (id);
		SELECT snowid_maintain_partitions('readings', '1 year');
		INSERT INTO readings DEFAULT VALUES;
		CREATE VIEW plan AS SELECT * FROM snowid_convert_plan('public');
		SQL
}

sub _answers_since_1_1
{
	my ($node, $database) = @_;

	return if $node->sql(q{SELECT to_regclass('posts')}, $database) eq '';
	return split /\n/, $node->sql(<<~"SQL", $database);
		SET TimeZone = 'UTC';
		SELECT * FROM posts WHERE created_at > '2020-01-01' ORDER BY created_at, id;
		SELECT *, snowid_from_public(token, '$TOKEN', 'post'), snowid_to_public(id, '$TOKEN', 'post')
		FROM tokens ORDER BY id;
		SELECT * FROM users WHERE layout = 'js53' ORDER BY id;
		SELECT *, (SELECT count(*) FROM readings) FROM snowid_partitions('readings');
		SELECT count(*) FROM snowid_maintain_partitions('readings', '1 year', '0', keep => '1 day');
		SELECT stxname FROM pg_statistic_ext ORDER BY 1;
		SELECT count(*) FROM plan WHERE kind = 'blocker';
		SQL
}

# Stores something of each kind that a user of the database's release could, and returns
# the greatest ID.
sub populate
{
	my ($node, $database) = @_;

	_populate_since_1_1($node, $database) unless _is_1_0($node, $database);
	return $node->sql(<<~"SQL", $database);
		CREATE TABLE orders (
		    id bigint PRIMARY KEY DEFAULT snowid_next(),
		    made timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED,
		    item text);
		CREATE INDEX orders_by_time ON orders (snowid_time(id));
		INSERT INTO orders (item) SELECT 'new' FROM generate_series(1, 50);
		INSERT INTO orders (id, item)
		    SELECT snowid_at('2020-01-01Z'::timestamptz + n % 5 * interval '1 day'), 'old'
		    FROM generate_series(1, 50) n;

		CREATE TABLE events (id bigint PRIMARY KEY DEFAULT snowid_next('js53')) PARTITION BY RANGE (id);
		CREATE TABLE all_events PARTITION OF events
		    FOR VALUES FROM (snowid_min('2026-01-01Z', 'js53')) TO (MAXVALUE);
		INSERT INTO events DEFAULT VALUES;

		CREATE TABLE foreign_ids (layout snowid_layout, id bigint);
		INSERT INTO foreign_ids VALUES ('discord', 175928847299117063),
		    ('$LAYOUT', snowid_next('$LAYOUT'));

		CREATE VIEW decoded AS SELECT id, d.* FROM orders, snowid_decode(id) d;
		CREATE VIEW first_day AS SELECT id FROM orders
		    WHERE snowid_between(id, '2020-01-01Z', '2020-01-02Z');
		CREATE VIEW health AS SELECT * FROM snowid_status;
		CREATE VIEW presets AS SELECT * FROM snowid_layouts;
		CREATE VIEW holders AS SELECT * FROM snowid_registry.leases;
		CREATE FUNCTION extend() RETURNS snowid_registry.lease
		    RETURN snowid_registry.renew('$TOKEN', '1 day');
		CREATE FUNCTION convert_key(t regclass) RETURNS void RETURN snowid_convert(t, 'id');

		DO \$\$ BEGIN
		    PERFORM snowid_registry.claim('an application', '1 day', 5, 9, '$TOKEN');
		    PERFORM snowid_registry.reserve(6, 'a server');
		END \$\$;
		SELECT max(id) FROM orders;
		SQL
}

# What populate() stored, as each function that reads it sees it.
sub answers
{
	my ($node, $database) = @_;

	return [ _answers_since_1_1($node, $database), split /\n/, $node->sql(<<~'SQL', $database) ];
		SET TimeZone = 'UTC';
		SELECT *, snowid_worker(id), snowid_min(made), snowid_max(made),
		       snowid_to_base32(id), snowid_from_base32(snowid_to_base32(id)),
		       snowid_to_base62(id), snowid_from_base62(snowid_to_base62(id)),
		       snowid_to_uuid(id), snowid_from_uuid(snowid_to_uuid(id))
		FROM orders ORDER BY id;
		SELECT *, snowid_make(created_at, worker_id, sequence) FROM decoded ORDER BY id;
		SELECT *, snowid_decode(id, layout) FROM foreign_ids ORDER BY id;
		SELECT *, snowid_time(id, 'js53') FROM events;
		SELECT * FROM first_day ORDER BY id;
		SELECT * FROM presets LIMIT 11; -- those of 1.0, which come first
		SELECT * FROM holders ORDER BY worker_id;
		SELECT worker_id, datacenter_id, identity_source FROM health;
		SELECT first_id, taken FROM snowid_internal.backfill ORDER BY 1, 2;
		SET enable_seqscan = off;
		SELECT id FROM orders WHERE snowid_time(id) BETWEEN '2020-01-02' AND '2020-01-03' ORDER BY id;
		SELECT max(snowid_time(id)) FROM orders;
		SQL
}

# Tests that a populated database can be written to as before, and leaves its rows as they were.
sub still_works
{
	my ($node, $id, $database) = @_;
	my %checks = (
		'a default and a generated column work' => <<~"SQL",
			INSERT INTO orders DEFAULT VALUES RETURNING id > $id AND made = snowid_time(id);
			SQL
		'so do COPY and batches' => <<~"SQL",
			COPY orders (item) FROM stdin;
			copied
			\\.
			SELECT id > $id AND id < ALL (snowid_next_batch(3)) FROM orders WHERE item = 'copied';
			SQL
		'a default keeps its layout' => <<~'SQL',
			INSERT INTO events DEFAULT VALUES RETURNING id < 2 ^ 53 AND id > (SELECT max(id) FROM events);
			SQL
		'a backfill goes on where it stopped' => <<~'SQL',
			SELECT snowid_at('2020-01-01Z') > max(id) FROM first_day;
			SQL
		'a lease is renewed and released by its token' => <<~"SQL",
			SELECT worker_id = 5 AND snowid_registry.release('$TOKEN') FROM extend();
			SQL
		'leased and reserved worker IDs stay taken' => <<~'SQL',
			SELECT worker_id = 7 AND snowid_registry.unreserve(6)
			FROM snowid_registry.claim('another', '1 minute', 5, 9);
			SQL
		'a key can be converted' => <<~"SQL");
			CREATE TABLE legacy (id serial PRIMARY KEY);
			SELECT convert_key('legacy') \\gset
			INSERT INTO legacy DEFAULT VALUES RETURNING id > $id;
			SQL

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	$node->continues_after($id, 'IDs continue after the old ones', database => $database);
	is($node->sql("BEGIN;\n$checks{$_}ROLLBACK", $database), 't', $_) for sort keys %checks;
	return;
}

# The statements of a DBA who closes each of snowid's objects to PUBLIC and opens it
# to one role.  Helper functions are left alone, since they come and go.
sub change_privileges
{
	my ($node, $database) = @_;

	return $node->sql(<<~'SQL', $database);
		SELECT format('REVOKE ALL ON %1$s %2$s FROM PUBLIC; GRANT %3$s ON %1$s %2$s TO app;',
		              regexp_replace(type, 'view|foreign table', 'table'), identity,
		              CASE WHEN type ~ 'table|view' THEN 'SELECT, UPDATE' ELSE 'ALL' END)
		FROM pg_depend, pg_identify_object(classid, objid, 0)
		WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'snowid')
		  AND (type IN ('schema', 'table', 'view', 'foreign table', 'sequence')
		       OR type = 'function' AND schema <> 'snowid_internal');
		SQL
}

# Everything about the extension's objects but their OIDs and contents.  For pg_upgrade's
# sake, pg_dump can write out each member of any kind, with its comment, its privileges
# and those that pg_init_privs records as the extension's own.
sub _describe
{
	my ($node, $database) = @_;
	my ($dump, $error) = run_command(
		[   qw(pg_dump --binary-upgrade --schema-only --extension snowid --exclude-schema *),
			$node->connstr($database)
		]
	);

	my $members = $node->sql(<<~'SQL', $database);
		SELECT count(*) FROM pg_depend
		WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'snowid')
		  AND classid <> 'pg_type'::regclass;
		SQL

	die "could not dump every member: $error\n"
	  if $error || $members > (() = $dump =~ /^ALTER EXTENSION snowid ADD (?!TYPE|DOMAIN)/gm);

	# Leave out OIDs, the sequence's value, and privileges that only spell out the default.
	$dump =~ s/^COPY pg_catalog\..*?^\\\.$//gms;
	$dump =~ s/^UPDATE pg_catalog\.pg_\w+\n[^;]*;$//gm;
	$dump =~
	  s/^(?:\\\w*restrict |SELECT pg_catalog\.(?:setval|binary_upgrade_(?:set_next|create))).*//gm;
	$dump =~ s/^.*record_init_privs\(true\);\n.*record_init_privs\(false\);$//gm;
	my @entries = grep { /\S/ } map { s/^(?:--.*)?\n//gmr } split /^(?=-- Name: )/m, $dump;

	# This function checks its caller itself, so an update need not keep its privileges.
	@entries = grep { !/^(?:GRANT|REVOKE) .*snowid_reset_clock/m } @entries;

	return @entries, split /\n/, $node->sql(<<~'SQL', $database);
		SELECT 'version', extversion FROM pg_extension WHERE extname = 'snowid';
		SELECT 'dumped', config::regclass, condition
		FROM pg_extension, unnest(extconfig, extcondition) c (config, condition) WHERE extname = 'snowid';
		SQL
}

# Tests that the extension is the same in two databases, each given as [node, name].
sub same_objects
{
	my ($got, $expected, $name) = @_;
	my %surplus;

	$surplus{$_}++ for _describe(@$got);
	$surplus{$_}-- for _describe(@$expected);

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(
		join("\n",
			map { ($surplus{$_} > 0 ? 'only here: ' : 'missing: ') . $_ }
			grep { $surplus{$_} } sort keys %surplus),
		'', $name
	);
}

1;
