# Servers that lose part of their history, or share it: the registry, and members.
use strict;
use warnings;

use Fleet ':all';
use PostgreSQL::Test::Utils;
use Test::More;

my $registry = start_registry(conf => "wal_log_hints = on\nwal_keep_size = 1GB");

# A standby that has everything so far, and will get no more.
sub lagging_standby
{
	my ($primary, $name) = @_;
	my $standby = $primary->copy($name, standby => 1);

	$primary->wait_for_catchup($standby);
	$standby->stop;
	$standby->append_conf('postgresql.conf', "primary_conninfo = ''");
	$standby->start;
	return $standby;
}

sub claim_many
{
	my ($node, $count) = @_;

	return split /\n/, $node->sql(<<~"SQL");
		SELECT (snowid_registry.claim('app ' || n, '1 hour', 100, 131)).worker_id
		FROM generate_series(1, $count) n
		SQL
}

subtest 'a rewound member' => sub {
	my $old = member('rewound', 10, 10, clock => 20);
	my $new = lagging_standby($old, 'successor');

	$new->configure('snowid.registry_max_worker_id' => 19, 'snowid.registry_min_worker_id' => 11);
	$new->promote;
	$new->sql('CHECKPOINT');
	my $lost = (take($old, 20_000))[-1];
	$old->stop;

	# The rewind replaces the mark file and the configuration with the successor's.
	my $configuration = slurp_file($old->data_dir . '/postgresql.conf');
	command_ok(
		[   qw(pg_rewind --no-sync -D), $old->data_dir, '--source-server', $new->connstr('postgres')
		],
		'is rewound'
	);
	unlink map { $old->data_dir . "/postgresql.$_" } qw(conf auto.conf);
	$old->append_conf('postgresql.conf', $configuration);
	is($old->server_mark, 0, 'and has forgotten how far it got');

	$old->restart_at(0);
	is(worker_of($old), 10, 'it gets its worker ID again');
	cmp_ok((take($old, 20_000))[0], '>', $lost, 'and yet continues above its lost IDs');
	$_->stop for $old, $new;
};

subtest 'clones that are each their own registry' => sub {
	my @clones = map { member("clone_$_", 0, 2**20 - 1, registry => 'own') } 1, 2;

	await_lease($_, 'worker_id IS NOT NULL') for @clones;
	isnt($clones[0]->status('worker_id'), $clones[1]->status('worker_id'), 'start apart');
	$_->stop for @clones;
};

subtest 'a registry that fails over to a standby that lags' => sub {
	my $second = lagging_standby($registry, 'second');
	my $both = address_of($registry, $second);
	my $earlier = member('earlier', 20, 29, registry => $both);
	my @granted = claim_many($registry, 7);

	is(worker_of($earlier), 20, 'had a member that the standby missed');
	kill 'STOP', my @worker = lease_worker_of($earlier);
	$registry->stop('immediate');
	$second->promote;

	my $later = member('later', 20, 29, registry => $both);
	is(worker_of($later), 25, 'gives the next member an ID from the other half');
	kill 'CONT', @worker;
	await_lease($earlier, 'worker_id = 26');
	take($_, 20_000) for $earlier, $later;
	$_->stop for $earlier, $later;

	$second->sql(q{SELECT snowid_registry.claim('renewed unseen', '1 ms', 204, 204)});
	my $third = lagging_standby($second, 'third');
	push @granted, claim_many($second, 8);
	$second->stop('immediate');
	$third->promote;
	push @granted, claim_many($third, 8);
	my %times_granted;
	is(scalar(grep { $times_granted{$_}++ } @granted), 0, 'grants no ID twice over two failovers');
	is($third->sql(q{SELECT worker_id FROM snowid_registry.claim('app', '1 min', 200, 209)}),
		203, 'and passes over a lease whose renewals it may have missed');
};

none_issued_twice(80_000);

done_testing();
