# Standbys are upgraded first, so one may have to take over from a primary of an earlier release.
use strict;
use warnings;

use Test::More;
use Upgrades qw(each_release old_server);

each_release(
	sub {
		my ($release, $installation) = @_;
		my $old = old_server("old_$release", $installation);
		my $standby = $old->copy("standby_$release", standby => 1);
		my $id = $old->fill;

		$old->wait_for_catchup($standby);
		$standby->promote;
		$standby->continues_after($id, 'once promoted, it continues after the old IDs');
	}
);

done_testing();
