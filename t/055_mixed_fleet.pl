# A registry and its members, upgraded one server at a time.
use strict;
use warnings;

use Fleet ':all';
use Upgrades 'require_release';
use Test::More;

my $release = require_release('SNOWID_1_0_INSTALL');
my $registry = start_registry(version => '1.0');
my $names = 'SELECT worker_id, holder, reserved FROM snowid_registry.leases ORDER BY 1';

# The next range of this ID starts an hour ahead.
$registry->sql(q{SELECT snowid_registry.reserve(9, 'configured'), snowid_registry.unreserve(9)});

my $old = member('old', 0, 7, new => [ install_path => $release ], lease => '10s');
is(worker_of($old), 0, "1.0's member has a lease");
my $new = member('new', 9, 9);
is(worker_of($new), 9, "so has 1.1's, from 1.0's SQL");
$registry->await(
	q{SELECT ids_until > ids_from + '5 min' FROM snowid_registry.leases WHERE worker_id = 9});

my $held = $registry->sql($names);
$registry->sql('ALTER EXTENSION snowid UPDATE');
is($registry->sql($names), $held, "the registry's update keeps every lease");
my $end = $old->status(q{now() + '12 s'});
await_lease($old, "lease_ends_at > '$end'");
$_->restart for $old, $new;
is(worker_of($old), 0, "1.0's member renews, releases and claims");
is(worker_of($new), 9, "as does 1.1's");

done_testing();
