# Standbys are upgraded first, so one may have to take over from a primary of release 1.0.
use strict;
use warnings;

use Test::More;
use Upgrades qw(require_release old_server);

my $old = old_server('old', require_release('SNOWID_1_0_INSTALL'));
my $standby = $old->copy('standby', standby => 1);
my $id = $old->fill;

$old->wait_for_catchup($standby);
$standby->promote;
$standby->continues_after($id, 'once promoted, it continues after the old IDs');

done_testing();
