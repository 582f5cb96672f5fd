# Members that lease their worker IDs, and every way that a lease can change hands.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;

my $password = 'correct-horse';
my $registry = SnowidNode->primary('registry', worker_id => undef, conf => 'fsync = on');

$registry->sql(<<~"SQL");
	SET log_statement = none;
	CREATE ROLE member LOGIN PASSWORD '$password';
	GRANT USAGE ON SCHEMA snowid_registry TO member;
	GRANT EXECUTE ON FUNCTION snowid_registry.claim, snowid_registry.release TO member;
	SQL
unlink $registry->data_dir . '/pg_hba.conf';
$registry->append_conf('pg_hba.conf', "local all member md5\nlocal all all trust");
$registry->restart;

my $conninfo = sprintf 'host=%s port=%d dbname=postgres user=member', $registry->host,
  $registry->port;

# Each member is a copy of this server, which has never generated an ID.
my $image = SnowidNode->primary('image', worker_id => undef);
$image->sql('CREATE ROLE ordinary LOGIN');
$image->backup('image');
$image->stop;

# Each subtest has a range of worker IDs to itself.
sub member
{
	my ($name, $min, $max, %options) = @_;
	my $node = SnowidNode->create($name, %options);
	my $lease = $options{lease} // '5min';
	my $string = $options{registry} // "$conninfo password=$password";

	$node->init_from_backup($image, 'image');
	$node->append_conf('postgresql.conf', <<~"CONF");
		shared_preload_libraries = 'snowid'
		snowid.registry = '$string'
		snowid.registry_lease = $lease
		snowid.registry_min_worker_id = $min
		snowid.registry_max_worker_id = $max
		CONF
	$node->start;
	return $node;
}

# Seven IDs a tick, so that members with one worker ID would soon meet.
my $layout = 'time:41 worker:10 sequence:3 epoch:2020-01-01';
my %times_issued;

# Takes IDs, keeps them for the last test, and returns them.
sub take
{
	my ($node, $count) = @_;
	my @ids = split /\n/, $node->sql("SELECT unnest(snowid_next_batch($count, '$layout'))");

	$times_issued{$_}++ for @ids;
	return @ids;
}

sub worker_of
{
	my ($node) = @_;

	return (take($node, 100))[0] >> 3 & 1023;
}

sub await_lease
{
	my ($node, $condition) = @_;

	return $node->await("SELECT $condition FROM snowid_status");
}

sub held
{
	my ($min, $max) = @_;

	return $registry->sql(<<~"SQL");
		SELECT string_agg(worker_id::text, ',' ORDER BY worker_id)
		FROM snowid_registry.leases WHERE worker_id BETWEEN $min AND $max
		SQL
}

sub postmaster_of
{
	my ($node) = @_;

	return (slurp_file($node->data_dir . '/postmaster.pid') =~ /^(\d+)/)[0];
}

sub children_of
{
	my ($node, $title) = @_;
	my $postmaster = postmaster_of($node);

	# A backend may exit between the listing and the reading.
	return grep {
		(eval { slurp_file("/proc/$_/cmdline") } // '') =~ $title
	} split ' ', slurp_file("/proc/$postmaster/task/$postmaster/children");
}

subtest 'concurrent claims' => sub {
	my $script = $registry->basedir . '/claim.sql';

	append_to_file($script, "SELECT snowid_registry.claim('app', '1 hour', 500, 699);");
	command_ok([ qw(pgbench -n -c 8 -t 25 -f), $script, $registry->connstr('postgres') ],
		'all succeed');
	is(held(500, 1023), join(',', 500 .. 699), 'and each gets an ID of its own');
};

subtest 'clones, standbys and promotion' => sub {
	$registry->sql(q{SELECT snowid_registry.reserve(10, 'configured')});
	my $first = member('first', 10, 19);
	is(worker_of($first), 11, 'the first call gets the lowest free ID');
	is( $first->sql(
			q{SELECT worker_id, identity_source, lease_ends_at > now() + '5 min', lease_error
			  FROM snowid_status}
		),
		'11|registry|t|',
		'the status shows the lease'
	);

	my $clone = $first->copy('clone');
	is(worker_of($clone), 12, 'a clone gets its own');

	my $standby = $first->copy('standby', standby => 1);
	is(held(11, 19), '11,12', 'a standby holds none');
	$standby->stop;
	take($first, 20_000);
	$standby->append_conf('postgresql.conf', "primary_conninfo = ''");
	$standby->start;
	$standby->promote;
	is(worker_of($standby), 13, 'a lagging standby gets its own when promoted');
	take($_, 20_000) for $first, $clone, $standby;

	my $highest = (take($clone, 1))[0];
	$_->stop for $first, $clone, $standby;
	is(held(11, 19), '', 'a clean shutdown releases the ID');

	my $next = member('next', 12, 12);
	cmp_ok((take($next, 1))[0], '>', $highest, 'its next holder starts above borrowed ticks');
	is($next->status(q{ahead < '1 min'}), 't', 'and not a whole lease above');
	$next->stop;
};

subtest 'crashes' => sub {
	my $node = member('crashing', 20, 29);
	is(worker_of($node), 20, 'the first ID');

	my $log_size = -s $node->logfile;
	$node->configure(restart_after_crash => 'on');
	kill 'KILL', children_of($node, qr/lease worker/);
	$node->wait_for_log(qr/reinitializing.*ready to accept/s, $log_size);
	is(worker_of($node), 20, 'is kept when one process crashes');

	$log_size = -s $node->logfile;
	kill 'TERM', children_of($node, qr/lease worker/);
	$node->wait_for_log(qr/exited with exit code 1.*leased worker ID/s, $log_size);
	my $before = worker_of($node);
	is(held(20, 29), $before, 'a terminated worker comes back');

	$node->crash;
	isnt(worker_of($node), $before, 'a crash of the server gives a new ID');
	is($node->status(q{ahead < '1 min'}), 't', 'with the true time');
	for (1 .. 5)
	{
		$node->crash;
		take($node, 1000);
	}
	like(held(20, 29), qr/^\d+,\d+$/, 'a crash loop holds two IDs');
	$node->stop;
};

subtest 'a member frozen past its lease' => sub {
	my $frozen = member('frozen', 30, 30, lease => '2s');
	await_lease($frozen, 'worker_id = 30');
	my $highest = (take($frozen, 30_000))[-1];
	my @worker = children_of($frozen, qr/lease worker/);

	# It keeps generating, as fast as it may, while its renewals are stopped.
	kill 'STOP', @worker;
	my $range_end = $registry->sql(
		"SELECT snowid_min(ids_until, '$layout') FROM snowid_internal.leases WHERE worker_id = 30");
	$frozen->configure('snowid.max_drift' => '1h');
	my $burst = $frozen->background_psql('postgres', on_error_stop => 0);
	$burst->query_until(qr/started/, <<~"SQL");
		CREATE TEMP SEQUENCE last_id;
		\\echo started
		SELECT count(setval('last_id', snowid_next('$layout'))) FROM generate_series(1, 1000000);
		SQL

	my $taker = member('taker', 30, 30);
	await_lease($taker, 'worker_id = 30');
	my $lowest = (take($taker, 1000))[0];
	my ($last) = scalar($burst->query('SELECT last_value FROM last_id')) =~ /(\d+)\s*\z/;
	$burst->quit;
	cmp_ok($lowest, '>=', $range_end, 'the next holder starts above its range');
	cmp_ok($last, '<', $lowest, 'which its burst never left');
	cmp_ok($lowest, '>', $highest, 'nor did its earlier IDs');

	kill 'CONT', @worker;
	await_lease($frozen, q{lease_error LIKE '%no worker ID from 30 to 30 is free'});
	$frozen->fails_with(
		'SELECT snowid_next()',
		'55000',
		qr/no worker ID from 30 to 30 is free/,
		'resumed, it finds the pool used up'
	);
	$frozen->configure('snowid.registry_max_worker_id' => 31);
	await_lease($frozen, 'worker_id = 31');
	is(worker_of($frozen), 31, 'and recovers when the pool grows');
	$_->stop for $frozen, $taker;
};

subtest 'clocks that disagree' => sub {
	my $fast = member('fast', 40, 40, clock => 600);
	my $highest = (take($fast, 1000))[-1];

	$fast->set_clock(1500);
	$highest = (take($fast, 1000))[-1];
	is($fast->sql("SELECT snowid_time($highest, '$layout') > now() - interval '5 min'"),
		't', 'a step past the range extends it');

	$fast->set_clock(365 * 86_400);
	$fast->fails_with(
		'SELECT snowid_next()',
		'55000',
		qr/more than an hour ahead/,
		'a wild clock is refused'
	);
	$fast->set_clock(1500);
	await_lease($fast, 'lease_error IS NULL');
	$highest = (take($fast, 1000))[-1];
	$fast->stop;

	my $slow = member('slow', 40, 40, clock => -600);
	cmp_ok((take($slow, 20_000))[0], '>', $highest, 'a slow member starts above a fast one');
	is($slow->status(q{ahead < '1 hour'}), 't', 'the ID is not spoiled');
	$slow->stop;
};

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
	my $end = $node->sql(q{SELECT now() + '4 s'});
	await_lease($node, "lease_ends_at > '$end'");
	is(worker_of($node), 80, 'does not stop renewals');
	$application->quit;
	$node->stop;
};

subtest 'a grant that no synchronous standby has' => sub {
	$registry->configure(synchronous_standby_names => 'absent');
	$registry->restart;
	my $node = member('unreplicated', 90, 90);

	$registry->await(
		q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'});
	await_lease($node, 'lease_error IS NOT NULL OR worker_id IS NOT NULL');
	is($node->status('worker_id'), '', 'is not used');
	$registry->configure(synchronous_standby_names => undef);
	await_lease($node, 'worker_id = 90');
	$node->stop;
};

subtest 'a member that is its own registry' => sub {
	my $node = member('own', 0, 0, registry => 'dbname=postgres');

	$node->append_conf(
		'postgresql.conf',
		sprintf "snowid.registry = '%s'",
		$node->connstr . ' dbname=postgres'
	);
	$node->restart;
	is($node->sql('SELECT snowid_worker(snowid_next())'), 0, 'gets an ID');
	ok($node->stop('smart'), 'and does not hold up a smart shutdown');
};

subtest 'bad settings, and the password' => sub {
	my $node = member('mistaken', 70, 79, registry => "$conninfo password=wrong-horse");
	my $as_ordinary = $node->connstr('postgres') . ' user=ordinary';

	$node->fails_with(
		'SELECT snowid_next()',
		'55000',
		qr/password authentication failed/,
		'a wrong password is named as the cause',
		connstr => $as_ordinary
	);
	my (undef, $output, $error) = $node->psql(
		'postgres',
		'TABLE snowid_status; TABLE pg_settings; SHOW snowid.registry; TABLE pg_file_settings;',
		connstr => $as_ordinary,
		on_error_stop => 0
	);
	like($output, qr/snowid.registry_lease/, 'an ordinary role sees the other settings');
	unlike($output . $error, qr/horse/, 'and not the password');

	for my $string (
		"$conninfo password=split horse",
		"$conninfo dbname= password=horse",
		'postgresql://member:raw@horse@/postgres?host=' . $registry->host . '&x'
	  )
	{
		$node->append_conf('postgresql.conf', "snowid.registry = '$string'");
		$node->configure('snowid.max_drift' => '4s');
		$node->restart;
		await_lease($node, q{lease_error = 'snowid.registry is not a valid connection string'});
	}

	$node->append_conf('postgresql.conf', "snowid.registry = '$conninfo password=$password'");
	$node->configure('snowid.worker_id' => 5);
	$node->restart;
	$node->fails_with('SELECT snowid_next()', 'F0000', qr/are both set/, 'both settings');
	is(held(70, 79), '', 'claim nothing');

	$node->configure('snowid.worker_id' => undef, shared_preload_libraries => 'plpgsql');
	$node->restart;
	$node->fails_with(
		'SELECT snowid_next()',
		'55000',
		qr/needs snowid to be preloaded/,
		'no preloading'
	);
	$node->stop;
	unlike(slurp_file($_->logfile), qr/horse/, 'no password is in the log of ' . $_->name)
	  for $node, $registry;
};

cmp_ok(scalar keys %times_issued, '>', 100_000, 'the members issued many IDs');
is_deeply([ grep { $times_issued{$_} > 1 } keys %times_issued ], [], 'and none twice');

done_testing();
