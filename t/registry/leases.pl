# Members that lease their worker IDs, and every way that a lease can change hands.
use strict;
use warnings;

use Fleet ':all';
use PostgreSQL::Test::Utils;
use Test::More;

my $registry = start_registry();

# Each subtest has a range of worker IDs to itself.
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
	is( $registry->sql(
			"SELECT ids_until > snowid_time($highest, '$LAYOUT') FROM snowid_internal.leases WHERE worker_id = 12"
		),
		't',
		'but not the times that it used'
	);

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
	kill 'KILL', lease_worker_of($node);
	$node->wait_for_log(qr/reinitializing.*ready to accept/s, $log_size);
	is(worker_of($node), 20, 'is kept when one process crashes');

	my $token_of = 'SELECT token_hash FROM snowid_internal.leases WHERE worker_id =';
	my $token = $registry->sql("$token_of 20");
	$log_size = -s $node->logfile;
	kill 'TERM', lease_worker_of($node);
	$node->wait_for_log(qr/exited with exit code 1.*leased worker ID/s, $log_size);
	my $before = worker_of($node);
	isnt($registry->sql("$token_of $before"), $token, 'a released token is not used again');
	is(held(20, 29), $before, 'a terminated worker comes back');

	$node->crash;
	isnt(worker_of($node), $before, 'a crash of the server gives a new ID');
	is($node->status(q{ahead < '1 min'}), 't', 'with the true time');
	for (1 .. 2)
	{
		$node->crash;
		take($node, 1000);
	}
	is($node->status(q{ahead < '1 min'}), 't', 'also in a crash loop');

	$node->configure('snowid.registry_max_worker_id' => worker_of($node));
	$node->crash;
	is(worker_of($node), $before, 'with no ID free, it takes back its oldest');
	$node->stop;
};

subtest 'a member frozen past its lease' => sub {
	my $frozen = member('frozen', 30, 30, lease => '2s');
	await_lease($frozen, 'worker_id = 30');
	my $highest = (take($frozen, 30_000))[-1];
	my @worker = lease_worker_of($frozen);

	# It keeps generating, as fast as it may, while its renewals are stopped.
	kill 'STOP', @worker;
	my $range_end = $registry->sql(
		"SELECT snowid_min(ids_until, '$LAYOUT') FROM snowid_internal.leases WHERE worker_id = 30");
	$frozen->configure('snowid.max_drift' => '1h');
	my $burst = $frozen->background_psql('postgres', on_error_stop => 0);
	$burst->query_until(qr/started/, <<~"SQL");
		CREATE TEMP SEQUENCE last_id;
		\\echo started
		SELECT count(setval('last_id', snowid_next('$LAYOUT'))) FROM generate_series(1, 1000000);
		SQL

	my $taker = member('taker', 30, 30);
	await_lease($taker, 'worker_id = 30');
	my $lowest = (take($taker, 1000))[0];
	my ($last) = scalar($burst->query('SELECT last_value FROM last_id')) =~ /(\d+)\s*\z/;
	$burst->quit;
	cmp_ok($lowest, '>=', $range_end, 'the next holder starts above its range');
	cmp_ok($last, '<', $lowest, 'which its burst never left');
	cmp_ok($lowest, '>', $highest, 'nor did its earlier IDs');

	# Only a server that has restarted may take a lease in its own name for abandoned.
	$registry->sql(
		sprintf q{UPDATE snowid_internal.leases SET holder = regexp_replace(holder, '\d+$', '%d')
	                         WHERE worker_id = 30}, $frozen->port
	);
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

subtest 'bad settings, and the password' => sub {
	my $conninfo = address_of($registry) =~ s/ password=.*//r;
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
		"$conninfo port=${\ $registry->port},${\ $registry->port}",
		'postgresql://member:raw@horse@/postgres?host=' . $registry->host . '&x'
	  )
	{
		$node->append_conf('postgresql.conf', "snowid.registry = '$string'");
		$node->configure('snowid.max_drift' => '4s');
		$node->restart;
		await_lease($node, q{lease_error = 'snowid.registry is not a valid connection string'});
	}

	$node->append_conf('postgresql.conf', "snowid.registry = '$conninfo password=correct-horse'");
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

none_issued_twice(100_000);

done_testing();
