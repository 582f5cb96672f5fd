# The first ID after a restart, on a server that is short of something.
use strict;
use warnings;

use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main');

$node->fill;

subtest 'a lock table that has overflowed' => sub {

	# How many bytes of shared memory it leaves depends on the settings.
	for my $locks (10, 37, 64)
	{
		$node->append_conf('postgresql.conf', "max_locks_per_transaction = $locks");
		$node->restart;
		my (undef, undef, $error) = $node->psql('postgres',
			'SELECT count(pg_advisory_xact_lock(i)) FROM generate_series(1, 100000) i');
		like($error, qr/out of shared memory/, "with $locks locks, shared memory runs out");
		ok($node->fill, 'and inserts work');
	}
};

subtest 'the file that names the shared memory is removed' => sub {
	my $file = $node->data_dir . '/snowid.segment';

	plan skip_all => 'this server needs none' unless -e $file;
	unlink $file or die "could not remove $file: $!\n";
	$node->fails_with(
		'SELECT snowid_next()',
		'55000',
		qr/could not find/,
		"no second counter, try $_"
	) for 1, 2;
	$node->restart;
	ok($node->fill, 'a restart cures it');
};

done_testing();
