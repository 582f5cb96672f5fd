# A clock that leapt a year ahead, and the way back that docs/operations.md gives.
use strict;
use warnings;

use Docs qw(code_blocks);
use SnowidNode;
use Test::More;

my ($stop_generating, $clear_mark, $new_worker_id) =
  map { code_blocks('docs/operations.md', 'sql no-run', $_) } 'worker_id = -1', "mark', 0)",
  'worker_id = 2';

my $primary = SnowidNode->primary('primary', clock => 0);
my $is_recovered =
  q{SELECT snowid_worker(id), snowid_time(id) < now() + '1 min' FROM snowid_next() id};

sub restart_without_mark_file
{
	my ($node) = @_;

	$node->stop;
	unlink $node->mark_file or die "could not remove the mark file: $!\n";
	return $node->start;
}

$primary->add_database('pattern');
$primary->restart_at(365 * 86_400);
$primary->fill('pattern');
my $future_id = $primary->fill;
$primary->sql('ALTER DATABASE pattern IS_TEMPLATE true ALLOW_CONNECTIONS false');

# Made now, the standby has the bad mark in its file too.
my $standby = $primary->copy('standby', standby => 1);

subtest 'correcting the clock is not enough' => sub {
	$primary->set_clock(0);
	$primary->continues_after($future_id, 'IDs go on from the future');
	$primary->restart;
	$primary->continues_after($future_id, 'also after a restart');
	is($_->status(q{ahead > '364 days'}), 't', 'the lead shows on the ' . $_->name)
	  for $primary, $standby;
};

subtest 'the documented procedure' => sub {
	$primary->sql($stop_generating);
	restart_without_mark_file($primary);
	$primary->fails_with('SELECT snowid_next()', '55000', qr/is not set/, 'holds generation off');

	$primary->sql('ALTER DATABASE pattern ALLOW_CONNECTIONS true');
	$primary->sql($clear_mark, $_) for qw(postgres pattern);
	$primary->sql('ALTER DATABASE pattern ALLOW_CONNECTIONS false');

	$primary->wait_for_catchup($standby);
	restart_without_mark_file($standby);

	for my $node ($standby, $primary)
	{
		$node->sql($new_worker_id);
		$node->await('SELECT worker_id = 2 FROM snowid_status');
		is($node->status('ahead'), '00:00:00', 'leaves no lead on the ' . $node->name);
	}
	is($primary->sql($is_recovered), '2|t', 'brings IDs back to the present');

	$primary->sql('CREATE DATABASE instance TEMPLATE pattern');
	is($primary->sql($is_recovered, 'instance'), '2|t', 'in a copy of the template too');

	$primary->stop;
	$standby->promote;
	is($standby->sql($is_recovered), '2|t', 'and after a failover');
};

done_testing();
