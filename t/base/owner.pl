# A database's owner, who is no superuser, adopts snowid, and cannot harm other databases.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main');
my $lead = 'SELECT extract(epoch FROM snowid_time(snowid_next()) - clock_timestamp())';

$node->sql('CREATE ROLE owner LOGIN CREATEDB');

sub connection
{
	my ($database) = @_;

	return $node->connstr($database) . ' user=owner';
}

sub as_owner
{
	my ($sql, $database) = @_;

	return $node->safe_psql('', $sql, connstr => connection($database // 'app'));
}

sub set_mark
{
	my ($seconds) = @_;

	return as_owner(
		"SELECT setval('snowid_internal.mark', (extract(epoch FROM now()) + $seconds)::bigint * 1000)"
	);
}

as_owner("CREATE DATABASE $_", 'postgres') for qw(app plain custom);

subtest 'creating' => sub {
	my (undef, undef, $error) =
	  $node->psql('', q{CREATE EXTENSION snowid VERSION '1.0'}, connstr => connection('app'));
	like($error, qr/permission denied to create extension/, 'version 1.0 is for superusers');

	is(as_owner(<<~'SQL'), 3, 'the present one is not');
		SET quote_all_identifiers = on; -- the script runs under its caller's settings
		CREATE EXTENSION snowid;
		RESET ALL;
		CREATE TABLE keys (id serial PRIMARY KEY, created timestamptz);
		INSERT INTO keys DEFAULT VALUES;
		DO $$ BEGIN
		    PERFORM snowid_convert('keys', 'id'), snowid_registry.claim('an application', '1 hour');
		END $$;
		INSERT INTO keys VALUES (DEFAULT), (snowid_at('2020-01-01'));
		SELECT count(*) FROM keys WHERE id < snowid_horizon();
		SQL
};

subtest 'granting all functions' => sub {
	$node->sql('CREATE ROLE application');
	as_owner(<<~'SQL');
		CREATE FUNCTION own() RETURNS int RETURN 1;
		REVOKE ALL ON FUNCTION own FROM PUBLIC;
		GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA public TO application;
		SQL
	is($node->sql('SET ROLE application; SELECT own()', 'app'), 1, 'works');
	$node->fails_with(
		'SET ROLE application; SELECT snowid_reset_clock(9)',
		'42501',
		qr/superuser|permission denied/,
		'and opens nothing that is for superusers',
		database => 'app'
	);
};

subtest 'dumping and restoring' => sub {
	my $dump = $node->basedir . '/dump';
	my $contents =
	  'TABLE keys ORDER BY id; TABLE snowid_internal.backfill; TABLE snowid_registry.leases';

	command_ok([ qw(pg_dump --no-sync -f), "$dump.sql", connection('app') ], 'a plain dump');
	as_owner("\\i $dump.sql", 'plain');
	command_ok([ qw(pg_dump --no-sync -Fc -f), $dump, connection('app') ], 'a custom one');
	command_ok(
		[ qw(pg_restore --clean --if-exists --exit-on-error -d), connection('custom'), $dump ],
		"pg_restore, time $_")
	  for 1, 2;

	for my $database (qw(plain custom))
	{
		is(as_owner($contents, $database), as_owner($contents), "the $database one is whole");
		is($node->database_mark($database), $node->database_mark('app'), 'with its mark');
	}
};

subtest 'a test cleaner' => sub {
	for my $command ('TRUNCATE', 'DELETE FROM')
	{
		is(as_owner(<<~"SQL", 'plain'), 0, "may $command every table that it sees");
			SELECT format('$command %I.%I', schemaname, tablename) FROM pg_tables
			WHERE schemaname NOT IN ('pg_catalog', 'information_schema') \\gexec
			SELECT count(*) FROM snowid_internal.backfill;
			SQL
	}
	is(as_owner(<<~'SQL', 'plain'), 0, 'and drop the extension');
		DROP EXTENSION snowid CASCADE;
		SELECT count(*) FROM pg_namespace WHERE nspname ~ 'snowid';
		SQL
};

subtest 'another database' => sub {
	set_mark(3600);
	$node->fails_with(
		'SELECT snowid_next()',
		'55000',
		qr/too far ahead/,
		"a mark an hour ahead stops only the owner's",
		connstr => connection('app')
	);
	as_owner('SELECT snowid_raise_mark()');
	as_owner('CREATE DATABASE laundered TEMPLATE app', 'postgres');
	$node->fails_with(
		'SELECT snowid_next()',
		'55000',
		qr/too far ahead/,
		"also in $_, and for a superuser",
		database => $_
	) for qw(app laundered);
	cmp_ok($node->sql($lead), '<', 2, 'and moves no other');

	set_mark(0);
	my (undef, undef, $error) = $node->psql(
		'',
		q{SELECT snowid_next(), nextval('snowid_internal.mark')},
		connstr => connection('app')
	);
	like($error, qr/minimum value/, "nextval cannot pass this run's mark off as an earlier one's");

	# Each round starts from where the last one left the server's mark.
	set_mark(53);
	$node->psql('', <<~'SQL' x 30, connstr => connection('app'), on_error_stop => 0);
		SELECT snowid_next('time:33 worker:10 sequence:16 epoch:2020-01-01 tick:1s');
		SELECT setval('snowid_internal.mark', last_value) FROM snowid_internal.mark;
		SQL
	cmp_ok($node->sql($lead), '>', 30, 'a mark within the limit is honored');
	cmp_ok($node->sql($lead), '<', 60, 'and small steps do not add up past a minute');

	set_mark(3600);
	$node->sql('SELECT snowid_raise_mark()', 'app');
	cmp_ok(as_owner($lead), '>', 3500, 'a superuser can vouch for a mark');
};

done_testing();
