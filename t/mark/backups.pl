# Base backups, clones and point-in-time recovery.
use strict;
use warnings;

use SnowidNode;
use Test::More;

my $source = SnowidNode->primary(
	'source',
	clock => 0,
	init => [ has_archiving => 1 ],
	conf => 'wal_consistency_checking = all'
);

$source->leap;
my $backed_up = $source->fill;
my $copy = $source->copy('copy', clock => 0, conf => 'archive_mode = off');

subtest 'a base backup' => sub {
	is($copy->server_mark, $source->server_mark, 'includes the mark file');

	$copy->stop;
	unlink $copy->mark_file or die "could not remove the mark file: $!\n";
	$copy->start;
	$copy->continues_after($backed_up, 'continues after its rows even without that');
};

subtest 'a clone with a worker ID of its own' => sub {
	my $later_ms = 1000 * (time + 150);
	my (%ids, %without_worker);

	$copy->configure('snowid.worker_id' => 2);
	for my $node ($source, $copy)
	{
		$node->freeze_clock($later_ms);
		for my $id (split /\n/, $node->sql('SELECT unnest(snowid_next_batch(10000))'))
		{
			$ids{$id}++;
			$without_worker{ $id & ~(1023 << 12) }++;
		}
	}
	cmp_ok(scalar keys %without_worker, '<', 20_000, 'uses the same times and sequences');
	is(scalar keys %ids, 20_000, 'and shares no ID');
	$copy->stop;
};

subtest 'point-in-time recovery' => sub {
	$source->leap;
	my $kept = $source->fill;
	$source->sql(q{SELECT pg_create_restore_point('target')});
	$source->leap;
	$source->fill;
	my $segment = $source->sql('SELECT pg_walfile_name(pg_switch_wal())');
	$source->await("SELECT last_archived_wal >= '$segment' FROM pg_stat_archiver");

	my $restored = SnowidNode->create('restored');
	$restored->init_from_backup($source, 'copy', has_restoring => 1, standby => 0);
	$restored->append_conf('postgresql.conf', <<~'CONF');
		archive_mode = off
		recovery_target_name = 'target'
		recovery_target_action = promote
		CONF
	$restored->start;
	$restored->await('SELECT NOT pg_is_in_recovery()');

	is($restored->sql('SELECT max(id) FROM keys'), $kept, 'stops at the target');
	$restored->continues_after($kept, 'continues after rows that only the archive held');
};

done_testing();
