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

$primary->add_database($_) for qw(second pattern);
take($_, 100) for $primary, $peer;
my %standbys = (early => $primary->copy('early', standby => 1, clock => 0));

$_->restart_at($DAY) for $registry, $primary, $peer;
take($_, 100) for $primary, $peer;
$primary->next_id(undef, 'pattern');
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

	# Marks that are written after the call must go too.
	my $mark = $primary->server_mark;
	take($primary, 3000) until $primary->server_mark > $mark;
	$primary->restart;
	has_true_time($primary, 'a reset and a restart are the only steps');
	$primary->sql('CREATE DATABASE instance TEMPLATE pattern');
	is($primary->sql(q{SELECT snowid_time(snowid_next()) < now() + '1 min'}, 'instance'),
		't', 'for a template too');
	$peer->crash;
	$peer->status('ahead');
	$peer->crash;
	has_true_time($peer, 'it outlasts a crash before the next ID');
	$peer->stop;
};

# A clean shutdown sends the standbys all of the WAL.
$primary->await(q{SELECT count(*) = 2 FROM pg_stat_replication WHERE state = 'streaming'});
$primary->stop;

subtest 'a standby that was made while ahead' => sub {
	my $node = $standbys{late};

	$node->promote;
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
