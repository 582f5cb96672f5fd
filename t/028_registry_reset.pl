# snowid_reset_clock() after a leap that the registry and its members all believed.
use strict;
use warnings;

use Fleet ':all';
use Test::More;

my $DAY = 86_400;
my $reset = 'SELECT snowid_reset_clock()';
my $registry = start_registry(clock => 0);
my $primary = member('primary', 0, 31, clock => 0, lease => '2s');
my $peer = member('peer', 0, 31, clock => 0, lease => '2s');

sub has_true_time
{
	my ($node, $name) = @_;
	my $id = (take($node, 100))[-1];

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is($node->sql("SELECT snowid_time($id, '$LAYOUT') < now() + '1 min'"), 't', $name);
}

$primary->add_database('second');
take($_, 100) for $primary, $peer;
my %standbys = (early => $primary->copy('early', standby => 1, clock => 0));

$_->restart_at($DAY) for $registry, $primary, $peer;
take($_, 100) for $primary, $peer;
$_->set_clock(0) for $registry, $primary, $peer;

# Made now, this one has the bad mark in its file too.
$standbys{late} = $primary->copy('late', standby => 1);

subtest 'members' => sub {
	for my $node ($primary, $peer)
	{
		take($node, 100);
		is($node->status(q{ahead > '23 h'}), 't', $node->name . ' goes on ahead');
		$node->sql($reset);
	}
	has_true_time($primary, 'a reset is the only step');
	$peer->crash;
	has_true_time($peer, 'and outlasts a crash before the next ID');
	$peer->stop;
};

# A clean shutdown sends the standbys all of the WAL.
$primary->await(q{SELECT count(*) = 2 FROM pg_stat_replication WHERE state = 'streaming'});
$primary->stop;

subtest 'a standby that was made while ahead' => sub {
	my $node = $standbys{late};

	# Its lease worker claims before any backend has learnt of the reset.
	$node->promote;
	$registry->await(
		sprintf q{SELECT count(*) > 0 FROM snowid_registry.leases WHERE holder LIKE '%%:%d'},
		$node->port);
	has_true_time($node, 'has the true time once promoted');
	$node->restart;
	has_true_time($node, 'and after a restart');
	$node->stop;
};

subtest 'a standby that was made before the leap' => sub {
	my $node = $standbys{early};

	$node->promote;
	has_true_time($node, 'has the true time once promoted');

	# This mark lies between the reset's two times, and yet is later than the reset.
	$node->leap;
	my $id = $node->fill;
	$node->configure('snowid.registry_min_worker_id' => 20);
	$node->restart_at(0);
	$node->continues_after($id, 'and its own mark outlasts a restart', database => 'second');
};

none_issued_twice(1000);

done_testing();
