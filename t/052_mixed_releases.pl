# Servers are upgraded one at a time, so the two releases must work together.
use strict;
use warnings;

use SnowidNode;
use Test::More;
use Upgrades qw(require_release old_server);

my $release = require_release('SNOWID_1_0_INSTALL');
my $old = old_server('old', $release);

subtest 'a new standby of an old primary' => sub {
	my $standby = $old->copy('standby', standby => 1);
	my $id = $old->fill;

	$old->wait_for_catchup($standby);
	$standby->promote;
	$standby->continues_after($id, 'continues after its IDs when promoted');
	$standby->stop;
};
$old->stop;

my %installations = (old => $release, new => undef);
for my $pair ([qw(old new)], [qw(new old)])
{
	my ($registry_is, $member_is) = @$pair;

	subtest "the $member_is library as a member of the $registry_is registry" => sub {
		my $registry = SnowidNode->primary("${registry_is}_registry",
			new => [ install_path => $installations{$registry_is} ]);
		my $conninfo = sprintf 'host=%s port=%d dbname=postgres user=member', $registry->host,
		  $registry->port;

		# What 1.0's manual says to grant.
		$registry->sql(<<~'SQL');
			CREATE ROLE member LOGIN;
			GRANT USAGE ON SCHEMA snowid_registry TO member;
			GRANT EXECUTE ON FUNCTION snowid_registry.claim, snowid_registry.release TO member;
			SQL

		my $member = SnowidNode->primary(
			"${member_is}_member",
			worker_id => undef,
			new => [ install_path => $installations{$member_is} ],
			conf => <<~"CONF");
			shared_preload_libraries = 'snowid'
			snowid.registry = '$conninfo'
			snowid.registry_min_worker_id = 7
			CONF

		$member->await('SELECT worker_id IS NOT NULL FROM snowid_status');
		is($member->sql('SELECT snowid_worker(snowid_next())'), 7, 'leases a worker ID');
		$member->stop;
		is($registry->sql('SELECT count(*) FROM snowid_registry.leases'), 0, 'and releases it');
		$registry->stop;
	};
}

done_testing();
