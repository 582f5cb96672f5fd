# snowid_at never gives a committed ID again, never waits for a transaction, never passes the
# present, and serves only the database's owner and their grantees.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main');

# More than one tick's backfill slice.  No key, so that a repeat can be counted.
my $insert = q{INSERT INTO past SELECT snowid_at('2020-01-01') FROM generate_series(1, 100);};
my $counts = 'SELECT count(*), count(DISTINCT id) FROM past';

$node->sql("CREATE TABLE past (id bigint); $insert");

$node->restart;
is($node->sql("$insert $counts"), '200|200', 'no repeat after a restart');

my $interrupted = $node->background_psql('postgres');
$interrupted->query_safe("BEGIN; $insert");
$node->sql($insert);
$node->crash;
$interrupted->quit;
is($node->sql("$insert $insert $counts"),
	'500|500', 'nor after a crash, which ends an open transaction');

my $dump = $node->basedir . '/dump.sql';
system_or_bail('pg_dump', '--no-sync', '-f', $dump, $node->connstr('postgres'));
$node->sql('CREATE DATABASE restored');
$node->sql("\\i $dump", 'restored');
is($node->sql("$insert $counts", 'restored'), '600|600', 'nor after a dump and restore');

subtest 'open transactions that take two times in opposite order' => sub {
	my ($one, $two) = map { $node->background_psql('postgres') } 1, 2;
	my ($early, $late) = map { "INSERT INTO past SELECT snowid_at('$_');" } '2021-01-01',
	  '2022-01-01';

	$node->sql(q{TRUNCATE past; CREATE TABLE parents AS SELECT n FROM generate_series(1, 2) n});

	# The two take turns, so a lock wait in snowid_at would last until the timeout.
	$_->query_safe(q{BEGIN ISOLATION LEVEL REPEATABLE READ; SET lock_timeout = '10s'})
	  for $one, $two;
	$one->query_safe("SELECT FROM parents WHERE n = 1 FOR UPDATE; $early");
	$two->query_safe("SELECT FROM parents WHERE n = 2 FOR UPDATE; $late");
	$one->query_safe($late);
	$two->query_safe($early);

	# Now one waits for the other's row, while the other goes on.
	$one->query_until(qr/sent/,
		"RESET lock_timeout;\n\\echo sent\nSELECT FROM parents WHERE n = 2 FOR UPDATE;\n");
	$node->await('SELECT count(*) = 1 FROM pg_locks WHERE NOT granted');
	$two->query_safe("$early $late COMMIT");
	$one->query_safe("$early $late COMMIT");
	$_->quit for $one, $two;
	is($node->sql($counts), '8|8', 'neither block, deadlock nor repeat');
};

subtest 'clients that crowd a few ticks, and sometimes roll back' => sub {
	my $script = $node->basedir . '/backfill.sql';

	$node->sql('TRUNCATE past');
	append_to_file($script, <<~'SQL');
		BEGIN;
		SAVEPOINT attempt;
		SELECT snowid_at('2023-01-01') FROM generate_series(1, 20);
		ROLLBACK TO attempt;
		INSERT INTO past SELECT snowid_at(timestamptz '2023-01-01' + random() * interval '5 ms') FROM generate_series(1, 200);
		COMMIT;
		SQL
	$node->command_ok([ qw(pgbench -n -c 4 -t 25 -f), $script ], 'all succeed');
	is($node->sql($counts), '20000|20000', 'get no ID twice');
};

subtest 'the present' => sub {
	my $timed = SnowidNode->primary('timed', clock => 0);
	my $at_now = q{SELECT extract(epoch FROM snowid_time(snowid_at(now())))};

	$timed->sql($at_now);
	$timed->step_clock(365 * 86_400);
	cmp_ok(abs($timed->sql($at_now) - time), '<', 60, 'is not moved by a doubted leap');

	$timed->step_clock(0);
	my $open = $timed->background_psql('postgres');
	$open->query_safe('BEGIN');
	$timed->step_clock(-3600);
	cmp_ok(abs($open->query_safe($at_now) - (time - 3600)),
		'<', 60, 'stands in for a now() from before a step back');
	$open->quit;

	$timed->freeze_clock(1000 * (time - 7200));
	$timed->fails_with(
		q{SELECT snowid_at(now(), 'js53') FROM generate_series(1, 3)},
		'2200H',
		qr/no room between/,
		'is not awaited for ever'
	);
	$timed->stop;
};

# What psql prints when a role runs it with these arguments.
sub as_role
{
	my ($role, $database, @arguments) = @_;
	my ($output, $error) =
	  run_command([ qw(psql -XAtq -U), $role, '-d', $node->connstr($database), @arguments ]);

	return $output . $error;
}

# Those of our roles that can backfill in a database.
sub backfillers
{
	my ($database) = @_;

	return join ' ',
	  grep { as_role($_, $database, -c => q{SELECT snowid_at('2020-01-01') > 0}) eq 't' }
	  qw(alice bob loader);
}

sub dump_as
{
	my ($role, $database) = @_;

	system_or_bail('pg_dump', '--no-sync', '-U', $role, '-f', $dump, $node->connstr($database));
	return slurp_file($dump);
}

my $grant = 'GRANT EXECUTE ON FUNCTION snowid_internal.may_backfill TO loader';
my $records = 'SELECT count(*) FROM snowid_internal.backfill';

$node->sql("CREATE ROLE $_ LOGIN") for qw(alice bob loader);

subtest 'privileges, where a superuser created the extension' => sub {
	$node->sql("CREATE DATABASE $_") for 'shop OWNER alice', 'copy OWNER bob';
	$node->sql('CREATE EXTENSION snowid', $_) for qw(shop copy);
	is(backfillers('shop'), 'alice', 'the owner alone may backfill');

	as_role('loader', 'shop', -c => $grant);
	is(backfillers('shop'), 'alice', 'others cannot give themselves leave');
	as_role('alice', 'shop', -c => $grant);
	is(backfillers('shop'), 'alice loader', 'the owner can');

	dump_as('alice', 'shop');
	unlike(
		as_role('bob', 'copy', -f => $dump),
		qr/ERROR:.*(backfill|authorization)/,
		"an owner restores snowid_at's part of a dump"
	);
	is($node->sql($records, 'copy'), $node->sql($records, 'shop'), 'with its record');
	is(backfillers('copy'), 'bob loader', 'and its grants');

	$node->sql('ALTER DATABASE shop OWNER TO bob');
	is(backfillers('shop'), 'bob loader', 'a new owner takes over');
	as_role('bob', 'shop',
		-c => 'REVOKE EXECUTE ON FUNCTION snowid_internal.may_backfill FROM loader');
	is(backfillers('shop'), 'bob', "and can revoke the last one's grants");
	is(as_role('bob', 'shop', -c => "TRUNCATE snowid_internal.backfill; $records"),
		0, 'and empty the record');
};

subtest 'privileges, across the update from 1.0' => sub {
	$node->sql('CREATE DATABASE old OWNER alice');
	$node->sql(<<~'SQL', 'old');
		CREATE EXTENSION snowid VERSION '1.0';
		GRANT TRUNCATE ON snowid_internal.backfill TO bob;
		SQL
	$node->sql('ALTER EXTENSION snowid UPDATE', 'old');
	is(backfillers('old'), 'alice', 'the owner may after it');
	is( join("\n", dump_as('alice', 'old') =~ /^(?:GRANT|REVOKE) .*backfill.*/gm),
		"REVOKE SELECT ON TABLE snowid_internal.backfill FROM PUBLIC;\nGRANT TRUNCATE ON TABLE snowid_internal.backfill TO bob;",
		"a dump has the DBA's grants, and keeps the record closed"
	);
};

subtest 'the record' => sub {
	my $is_open = q{SELECT has_table_privilege('public', 'snowid_internal.backfill', 'SELECT')};
	my $backfill = q{BEGIN; SELECT snowid_at('2020-01-01')};

	$node->add_database('private');
	$node->sql("$backfill; ROLLBACK", 'private');
	is($node->sql($is_open, 'private'), 't', "is open to any role's dump until a backfill commits");

	my ($first, $second, $third) = map { $node->background_psql('private') } 1 .. 3;
	$_->query_safe($backfill) for $first, $second, $third;
	$second->query_safe('COMMIT');
	is($node->sql($is_open, 'private'), 'f', 'and is closed by the first that does');
	$first->query_safe('ROLLBACK');
	$third->query_safe('COMMIT');
	$_->quit for $first, $second, $third;

	my ($dump) = PostgreSQL::Test::Utils::run_command(
		[ qw(pg_dump --no-privileges), $node->connstr('private') ]);
	$node->sql('CREATE DATABASE private_copy');
	$node->sql($dump, 'private_copy');
	is($node->sql($is_open, 'private_copy'), 'f', 'or by a restore');
};

done_testing();
