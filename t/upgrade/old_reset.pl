# What release 1.1's snowid_reset_clock() recorded is still obeyed.
use strict;
use warnings;

use SnowidNode;
use Test::More;
use Upgrades qw(staged);

my ($installation) = staged('1.1/install');
plan skip_all => 'only scripts/test builds release 1.1' unless $installation;

my $worker_and_truth =
  q{SELECT snowid_worker(id), snowid_time(id) < now() + '1 min' FROM snowid_next() id};
my $old = SnowidNode->primary('old', clock => 86_400, new => [ install_path => $installation ]);

# Both worker IDs make IDs in the future, and the standby's file knows it.
$old->fill;
$old->set_clock(0);
$old->configure('snowid.worker_id' => 2);
my $highest = $old->fill;
my $first_ms = $old->sql(
	'SELECT (extract(epoch FROM snowid_time(min(id))) * 1000)::bigint FROM keys WHERE snowid_worker(id) = 2'
);
my $standby = $old->copy('standby', standby => 1, clock => 0, conf => 'snowid.worker_id = 1');
$standby->sql('ALTER SYSTEM RESET ALL');
$old->sql('SELECT snowid_reset_clock()');
$old->fill;
$old->wait_for_catchup($standby);
$old->stop;

my $new = SnowidNode->create('new', clock => 0);
$old->backup_fs_cold('files');
$new->init_from_backup($old, 'files');
$new->start;
$standby->restart;
$standby->promote;

for my $node ($new, $standby)
{
	subtest $node->name => sub {
		$node->sql('ALTER EXTENSION snowid UPDATE');
		is($node->sql($worker_and_truth), '2|t', 'has the new worker ID and the true time');

		$node->stop;
		$node->freeze_clock($first_ms);
		$node->start;
		cmp_ok(my $id = $node->next_id,
			'>', $highest, 'skips the times that it used before the reset');

		$node->restart_at(0);
		$node->continues_after($id, 'and keeps its own mark', database => 'postgres');
		$node->sql('SELECT snowid_reset_clock(3)');
		$node->restart;
		is($node->sql($worker_and_truth), '3|t', 'can be reset again');
	};
}

done_testing();
