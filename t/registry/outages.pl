# A registry that is down, hung, full, or cut off from its standby.
use strict;
use warnings;

use Fleet ':all';
use PostgreSQL::Test::Utils;
use Test::More;

my $registry = start_registry(conf => "max_connections = 12\nsuperuser_reserved_connections = 7");

# Returns sessions that leave no connection for any role but a superuser.
sub fill_connections
{
	my ($node) = @_;

	return map { $node->background_psql('postgres') } 1 .. 5;
}

sub outlasts_its_lease
{
	my ($node, $name) = @_;
	my $end = $node->status('coalesce(lease_ends_at, now())');

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return ok(
		$node->poll_query_until(
			'postgres', "SELECT lease_ends_at > now() AND now() > '$end' FROM snowid_status"
		),
		$name
	);
}

subtest 'registry outages' => sub {
	my $patient = member('patient', 50, 59);
	my $brief = member('brief', 60, 69, lease => '1s');
	my $worker = worker_of($patient);

	for my $mode (qw(fast immediate))
	{
		await_lease($brief, 'worker_id IS NOT NULL');
		$registry->stop($mode);
		await_lease($brief, 'worker_id IS NULL');
		$brief->fails_with(
			'SELECT snowid_next()',
			'55000',
			qr/could not reach the registry/,
			"past the lease, a $mode stop is an error"
		);
		is(worker_of($patient), $worker, 'within it, nothing is noticed');
		$registry->start;
		await_lease($brief, 'worker_id = 60');
		is(held(50, 59), $worker, 'the registry remembers, and members recover');
	}

	my $postmaster = postmaster_of($registry);
	kill 'STOP', $postmaster;
	await_lease($brief, 'worker_id IS NULL');
	ok($brief->stop, 'a member shuts down while the registry hangs');
	kill 'CONT', $postmaster;
	$patient->stop;
};

subtest 'a claim that is left uncommitted' => sub {
	my $node = member('renewing', 80, 80, lease => '2s');
	my $application = $registry->background_psql('postgres');

	await_lease($node, 'worker_id = 80');
	$application->query_safe(q{BEGIN; SELECT snowid_registry.claim('idle', '1 min', 81, 81)});
	my $end = $node->sql(q{SELECT now() + '3 s'});
	await_lease($node, "lease_ends_at > '$end'");
	is(worker_of($node), 80, 'does not stop renewals');
	is($registry->sql(q{SELECT worker_id FROM snowid_registry.claim('next', '1 min', 81, 89)}),
		82, 'or other claims');
	$application->quit;
	$node->stop;
};

subtest 'a grant whose commit fails' => sub {
	$registry->sql(<<~'SQL');
		CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''trop tard, désolé''; END';
		CREATE CONSTRAINT TRIGGER refuse AFTER INSERT ON snowid_internal.leases INITIALLY DEFERRED
		    FOR EACH ROW WHEN (NEW.worker_id = 95) EXECUTE FUNCTION refuse();
		SQL
	my $node = member('refused', 95, 95);

	await_lease($node, 'lease_error IS NOT NULL OR worker_id IS NOT NULL');
	like(
		$node->status('worker_id, lease_error'),
		qr/^\|.*trop tard, d\?+sol\?+$/,
		'is not used, and the cause is readable in any encoding'
	);
	$node->stop;
};

subtest 'a registry with no connection left' => sub {
	$registry->sql(q{ALTER ROLE member SET idle_session_timeout = '100ms'});
	my $node = member('crowded', 100, 109, lease => '2s');
	my $spare = q{FROM pg_stat_activity WHERE usename = 'member' AND state = 'idle'
	              AND query LIKE '%connlimit%'};

	$registry->await("SELECT count(*) = 1 $spare");
	my @pool = fill_connections($registry);
	outlasts_its_lease($node, 'renews its members');
	$node->stop;
	is(held(100, 109), '', 'and hears their releases');
	$_->quit for @pool;

	$registry->sql('ALTER ROLE member CONNECTION LIMIT 2');
	my @members = map { member("limited_$_", 100, 109) } 1 .. 3;
	await_lease($_, 'worker_id IS NOT NULL') for @members;
	is(held(100, 109), '100,101,102', 'more members than connections take turns');

	$registry->sql("ALTER ROLE member CONNECTION LIMIT -1");
	ok($registry->stop('smart'), 'a smart shutdown waits for no member to stop');
	$_->stop for @members;
	$registry->start;
};

subtest 'a member that is its own registry' => sub {
	my $node = member('own', 0, 1023, registry => 'own', lease => '2s');

	await_lease($node, 'worker_id IS NOT NULL');
	my @pool = fill_connections($node);
	outlasts_its_lease($node, 'keeps its lease with no connection left');
	$_->quit for @pool;
	ok($node->stop('smart'), 'does not hold up a smart shutdown');

	$node->append_conf('postgresql.conf', 'snowid.registry_lease = 60s');
	for (1 .. 3)
	{
		$node->restart;
		is($node->sql(q{SELECT snowid_time(snowid_next()) < now() + '30 s'}),
			't', 'and keeps the true time across a restart');
	}
	$node->stop;
};

subtest 'several hosts' => sub {
	my $standby = $registry->copy('hung', standby => 1);
	my $postmaster = postmaster_of($standby);

	kill 'STOP', $postmaster;
	my $node =
	  member('choosing', 110, 110, registry => address_of($standby, $registry), lease => '1s');
	await_lease($node, 'worker_id = 110');
	outlasts_its_lease($node, 'one that hangs is passed over, and not waited for again');
	kill 'CONT', $postmaster;

	$node->restart;
	is(worker_of($node), 110, 'so is a standby');

	my $services = $node->basedir . '/services';
	append_to_file($services, sprintf "[ids]\nhost=%s,localhost\nport=%d,%d\n",
		$standby->host, $standby->port, $registry->port);
	$registry->append_conf('pg_hba.conf', 'host all member 127.0.0.1/32 md5');
	$registry->append_conf('postgresql.conf', "listen_addresses = '127.0.0.1'");
	$registry->restart;
	$node->append_conf('postgresql.conf',
		"snowid.registry = 'service=ids " . address_of($registry) =~ s/.* dbname/dbname/r . "'");
	$node->stop;
	local $ENV{PGSERVICEFILE} = $services;
	$node->start;
	is(worker_of($node), 110, 'the hosts may be names, in a service file');
	is($registry->sql('SELECT address FROM snowid_registry.leases WHERE worker_id = 110'),
		'127.0.0.1', 'and the registry notes the address');
	$registry->await(q{SELECT count(*) = 1 FROM pg_stat_activity WHERE usename = 'member'});

	$node->configure('snowid.worker_id' => 1);
	$registry->await(q{SELECT count(*) = 0 FROM pg_stat_activity WHERE usename = 'member'});
	$_->stop for $node, $standby;
};

subtest 'a grant that no synchronous standby has' => sub {
	$registry->sql('CREATE DATABASE older');
	$registry->sql(<<~'SQL', 'older');
		CREATE EXTENSION snowid VERSION '1.0';
		GRANT USAGE ON SCHEMA snowid_registry TO member;
		GRANT EXECUTE ON FUNCTION snowid_registry.claim TO member;
		SQL
	$registry->configure(synchronous_standby_names => 'absent', client_min_messages => 'error');
	$registry->restart;

	my $cancel =
	  q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'};
	my $application = $registry->background_psql('postgres');
	$application->query_until(qr/started/,
		"\\echo started\nSELECT snowid_registry.claim('app');\n");
	$registry->await($cancel);
	$application->quit;
	like($application->{stderr}, qr/WARNING: +canceling wait/, 'comes with a warning');

	my $node = member('unreplicated', 90, 90, registry => address_of($registry) . ' dbname=older');
	$registry->await($cancel);
	await_lease($node, 'lease_error IS NOT NULL OR worker_id IS NOT NULL');
	is($node->status('worker_id'), '', "and a member does not use it, even under 1.0's SQL");
	$registry->configure(synchronous_standby_names => undef);
	await_lease($node, 'worker_id = 90');
	$node->stop;
};

none_issued_twice(300);

done_testing();
