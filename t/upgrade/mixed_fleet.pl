# A registry and its members, upgraded one server at a time.
use strict;
use warnings;

use Fleet ':all';
use Upgrades 'each_release';
use Test::More;

my $names = 'SELECT worker_id, holder, address, reserved FROM snowid_registry.leases ORDER BY 1';

sub upgrades_from
{
	my ($release, $installation) = @_;
	my $first = start_registry(name => "first_$release", new => [ install_path => $installation ]);

	# The next range of this ID starts an hour ahead.
	$first->sql(
		q{SELECT snowid_registry.reserve(n, 'configured') FROM generate_series(8, 9) n;
	              SELECT snowid_registry.unreserve(9)}
	);

	my $old =
	  member("old_$release", 0, 7, new => [ install_path => $installation ], lease => '10s');
	is(worker_of($old), 0, 'an old member has a lease');
	my $new = member("new_$release", 9, 9);
	is(worker_of($new), 9, 'so has a new one, from the old registry');

	my $held = $first->sql($names);
	my $registry = move_registry("second_$release");
	$registry->sql('ALTER EXTENSION snowid UPDATE');
	is($registry->sql($names), $held, "the registry's update keeps every lease");
	is( $registry->sql(
			q{SELECT has_table_privilege('ordinary', 'snowid_internal.leases', 'SELECT')}),
		'f',
		'and shows them to no ordinary role'
	);

	my $end = $old->status(q{now() + '12 s'});
	await_lease($old, "lease_ends_at > '$end'");
	$_->restart for $old, $new;
	is(worker_of($old), 0, 'the old member renews, releases and claims');
	is(worker_of($new), 9, 'as does the new one');
	$_->stop for $old, $new, $registry;
	return;
}

each_release(\&upgrades_from);

done_testing();
