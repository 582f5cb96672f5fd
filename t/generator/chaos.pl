# Clients in two databases and five layouts, under random clock steps, shortages, kills and
# failovers, beside a reader that polls an outbox, and consumers of the change feed.
#
#   SNOWID_CHAOS_SEED    chooses the faults and the calls, but not their timing (default 1)
#   SNOWID_CHAOS_FAULTS  how many faults to inject (default 13, one deal of the deck)
#   SNOWID_CHAOS_IDS     the least number of IDs to check (default 1000000)
use strict;
use warnings;

use FindBin;

use Checker;
use Feed;
use IPC::Run;
use JSON::PP;
use List::Util qw(all max);
use SnowidNode;
use Test::More;
use Time::HiRes qw(clock_gettime CLOCK_MONOTONIC);

my $seed = $ENV{SNOWID_CHAOS_SEED} // 1;
my $fault_count = $ENV{SNOWID_CHAOS_FAULTS} // 13;
my $ids_per_fault = ($ENV{SNOWID_CHAOS_IDS} // 1_000_000) / $fault_count;

# The checker unpacks IDs by these numbers, and not with snowid's decoders.
my @columns =
  qw(definition epoch_ms tick_ms time_shift worker_shift worker_bits sequence_shift sequence_bits largest_batch);
my %layouts;
@{ $layouts{ $_->[0] } }{@columns} = @$_[ 1 .. @columns ]
  for (
	[ default => 'default', 1288834974657, 1, 22, 12, 10, 0, 12, 40_000 ],
	[ bulk => 'bulk', 1288834974657, 1, 22, 16, 6, 0, 16, 100_000 ],
	[ js53 => 'js53', 1577836800000, 1, 12, 7, 5, 0, 7, 1000 ],
	[ sonyflake => 'sonyflake', 1409529600000, 10, 24, 0, 16, 16, 8, 500 ],
	[   seconds => 'time:33 worker:10 sequence:16 epoch:2020-01-01 tick:1s',
		1577836800000, 1000, 26, 16, 10, 0, 16, 1000
	]
  );

my @databases = qw(postgres second);
my $checker = Checker->new(\%layouts);
my $node = SnowidNode->primary('server_0', clock => 0, sync_ms => 0, conf => <<~'CONF');
	restart_after_crash = on
	log_statement = none
	max_connections = 30
	shared_buffers = 16MB
	wal_keep_size = 64MB
	wal_retrieve_retry_interval = 100ms
	max_standby_streaming_delay = -1
	CONF
my ($worker_id, $offset, $highest_offset, $runs, $id_count) = (1, 0, 0, 0, 0);
my (@errors, %injected);

# The standby for the next failover, and the copies that the feed keeps, by reader and table.
my ($standby, $standby_offset, %copies);
my @fed_tables = qw(orders carts);
my $next_feed_time = 0;

# The present run of the server: its clients, their calls, and the clock's steps.
my ($clients, @last_began, @calls, @steps, $timer, $believed_offset);

# Apart from rand(), which the test modules also draw on.
my $random_state = $seed;

sub random_below
{
	my ($limit) = @_;

	$random_state = ($random_state * 1_103_515_245 + 12_345) % 2**31;
	return int($random_state / 2**31 * $limit);
}

sub start_clients
{
	my $note_error = sub {
		push @errors, grep { /ERROR:|PANIC:/ } shift;
	};
	my @commands;

	$believed_offset = $offset;
	@last_began = (0) x 4;
	@calls = @steps = ();
	for my $client (keys @last_began)
	{
		my $database = $databases[ $client % @databases ];
		my $receive = sub {
			push @calls, { %{ decode_json(shift) }, database => $database };
			$last_began[$client] = $calls[-1]{began};
			$id_count += $calls[-1]{count};
		};

		push @commands, '&',
		  [ $^X, "$FindBin::RealBin/../../test/chaos_client.pl",
			$node->connstr($database), random_below(2**31),
			encode_json(\%layouts)
		  ],
		  '>', IPC::Run::new_chunker, $receive, '2>', IPC::Run::new_chunker, $note_error;
	}
	for my $script ([ 'outbox_writer', 3 ], [ 'poller', 1 ], [ 'feed_writer', 3 ])
	{
		push @commands, '&',
		  [ qw(pgbench -n -T 3600 -f), "$FindBin::RealBin/$script->[0].sql",
			'-c', $script->[1],
			$node->connstr('postgres')
		  ],
		  '>&', IPC::Run::new_chunker, $note_error;
	}
	$timer =
	  IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default, exception => 'clients stalled');
	$clients = IPC::Run::start(@commands[ 1 .. $#commands ], $timer);
	return;
}

sub copy_in_full
{
	my ($reader, $server) = @_;

	$copies{$reader}{$_} = Feed->full_copy($server, $_) for @fed_tables;
	return;
}

sub server_of
{
	my ($reader) = @_;

	return $reader eq 'standby' ? $standby : $node;
}

# Not while the standby is stopped: a consumer that has read lost commits must start again.
sub follow_feed
{
	my $began = clock_gettime(CLOCK_MONOTONIC);

	return if !$standby->{_pid} || $began < $next_feed_time;
	Feed::publish($node);
	for my $table (@fed_tables)
	{
		$copies{$_}{$table}->poll(server_of($_)) for keys %copies;
		Feed::trim($node, map { $_->{$table} } values %copies);
	}

	# Leave two thirds of the time for the clients' output.
	$next_feed_time = $began + 3 * (clock_gettime(CLOCK_MONOTONIC) - $began);
	return;
}

sub start_standby
{
	$standby_offset = $offset;
	$standby = $node->copy('server_' . ($runs + 1), standby => 1, clock => $offset, sync_ms => 0);
	return;
}

# Until every client has made a new call, and together they have their share of IDs.
sub run_clients
{
	my $since = clock_gettime(CLOCK_MONOTONIC);
	my $wanted = $id_count + $ids_per_fault;

	until ($id_count >= $wanted && all { $_ > $since } @last_began)
	{
		die "a client failed: @errors\n" if @errors;
		follow_feed();
		$timer->start;
		$clients->pump;
	}
	return;
}

# The lead may grow by the headroom and a tick of the coarsest layout in each run of a server.
sub most_lead
{
	return 5 + 1 + 2 * ($runs + 1);
}

# Once the server is down, or has dropped its clients.
sub end_server_run
{
	$clients->finish;
	$checker->check_server_run(\@calls,
		{ steps => \@steps, limit_ms => 1000 * (time + 1 + $highest_offset + most_lead()) });
	$runs++;
	return;
}

sub step_to
{
	($offset) = @_;
	my $began = clock_gettime(CLOCK_MONOTONIC);

	$highest_offset = max($highest_offset, $offset);
	$believed_offset = max($believed_offset, $offset);
	$node->set_clock($offset);
	push @steps, [ $began, clock_gettime(CLOCK_MONOTONIC) ];
	return;
}

# Never so far that a promoted server would exceed snowid.max_clock_skew.
sub step_back
{
	my $size = (0.001, 0.05, 5, 600, 8 * 3600)[ random_below(5) ];

	return step_to(max($offset - $size, $highest_offset - 86_400));
}

# Past the IDs so far, as a rule, so that the clock leads again.
sub step_forward
{
	my $target = $highest_offset + 10 + random_below(300);

	return step_to($target) if $target - $believed_offset < 1000;

	# This run has seen only a clock that is far behind, and would doubt the step for long.
	$node->stop;
	end_server_run();
	step_to($target);
	$node->start;
	return start_clients();
}

# It is not believed, so the checker's limit on ID times stays where it is.
sub leap_briefly
{
	my $began = clock_gettime(CLOCK_MONOTONIC);

	# Coming back from 25 days would trip an assertion in PostgreSQL's checkpointer.
	$node->step_clock($offset + 20 * 86_400);
	run_clients();
	$node->step_clock($offset);
	push @steps, [ $began, clock_gettime(CLOCK_MONOTONIC) ];
	return;
}

sub slow_the_disk
{
	$node->set_sync_ms(50 + random_below(400));
	run_clients();
	return $node->set_sync_ms(0);
}

sub overflow_the_lock_table
{
	$node->restart;
	end_server_run();
	$node->psql('postgres',
		'SELECT count(pg_advisory_xact_lock(i)) FROM generate_series(1, 100000) i');
	return start_clients();
}

sub restart_by
{
	my ($method, @arguments) = @_;

	step_back() if random_below(4);
	$node->$method(@arguments);
	end_server_run();
	return start_clients();
}

# The greatest stored ID by database and layout.
sub survivors
{
	my $query = 'SELECT layout, max(id) FROM keys GROUP BY 1';

	return { map { $_ => { split /[|\n]/, $node->sql($query, $_) } } @databases };
}

sub fail_over
{
	my (%options) = @_;

	# Leaves the standby's clock and mark file behind.
	step_forward();
	run_clients();
	$node->wait_for_catchup($standby);
	if ($options{lose_wal})
	{
		$standby->stop;
		step_forward();
		run_clients();
	}
	$node->stop('immediate');
	end_server_run();
	$node->clean_node;

	$node = $standby;

	# A running standby would doubt for long a clock that catches up by hours.
	my $is_stopped = $options{lose_wal} || $offset - $standby_offset > 1000;
	$node->stop if $is_stopped;
	step_back();
	$node->start if $is_stopped;
	$node->promote;
	unless (random_below(4))
	{
		$worker_id = random_below(32);
		$node->configure('snowid.worker_id' => $worker_id);
	}
	$checker->replace_server($worker_id, survivors());
	start_clients();
	start_standby();
	return copy_in_full(newcomer => $node);
}

my %faults = (
	'step back' => \&step_back,
	'step forward' => \&step_forward,
	'brief leap' => \&leap_briefly,
	'slow disk' => \&slow_the_disk,
	'full lock table' => \&overflow_the_lock_table,
	'restart' => sub { restart_by('restart') },
	'immediate stop' => sub { restart_by('crash') },
	'kill -9' => sub {
		restart_by(
			kill_backend => q{SELECT max(pid) FROM pg_stat_activity WHERE query ~ '^WITH made'});
	},
	'failover' => sub { fail_over() },
	'failover that loses WAL' => sub { fail_over(lose_wal => 1) }
);
my @deck;

$node->add_database('second');
$node->sql('CREATE TABLE keys (layout text, id bigint)', $_) for @databases;
$node->sql("CREATE TABLE $_ (id bigint PRIMARY KEY DEFAULT snowid_next())")
  for qw(outbox polled plainly_polled);
$checker->replace_server($worker_id, {});
Feed::install($node, @fed_tables);
start_standby();
start_clients();
copy_in_full($_ => server_of($_)) for qw(primary standby newcomer);

for (1 .. $fault_count)
{
	@deck = (sort(keys %faults), ('step back') x 2, 'step forward') unless @deck;
	my $fault = splice @deck, random_below(scalar @deck), 1;

	run_clients();
	note "injecting: $fault";
	$faults{$fault}->();
	$injected{$fault}++;
}
run_clients();
$node->stop;
end_server_run();

is($checker->violation('unique'), undef, 'no server repeats an ID');
is($checker->violation('increasing'), undef, 'IDs increase');
is($checker->violation('survivors'),
	undef, 'after a failover, IDs are above the rows that survived');
is($checker->violation('time'), undef, 'times are neither early nor too late');
is($checker->violation('fields'),
	undef, 'IDs have the right worker and stay out of the backfill slice');
$node->start;
my %missed = map {
	$_ => $node->sql(
		"SELECT count(*) FROM outbox WHERE id < (SELECT max(id) FROM $_) AND NOT EXISTS (SELECT FROM $_ p WHERE p.id = outbox.id)"
	)
} qw(polled plainly_polled);
my $polled = $node->sql('SELECT count(*) FROM polled');
cmp_ok($polled, '>', 100, 'the poller gets on');
is($missed{polled}, 0, 'and misses no row');
cmp_ok($missed{plainly_polled}, '>', 0, 'as it does without the horizon');
Feed::publish($node);
$node->wait_for_catchup($standby);
cmp_ok($node->sql('SELECT count(*) FROM orders'), '>', 100, "the feed's writers get on");

for my $reader (sort keys %copies)
{
	ok( $copies{$reader}{$_}->rows(server_of($reader)) eq
		  $node->sql("SELECT * FROM $_ ORDER BY id"),
		"the ${reader}'s copy of $_ equals its source"
	) for @fed_tables;
}
is("@errors", '', 'no call fails but by losing its server');

my $summary =
	"seed $seed: $id_count IDs, $fault_count faults ("
  . join(', ', map { "$_: $injected{$_}" } sort keys %injected)
  . "); $polled rows polled, and $missed{plainly_polled} missed without the horizon";
$ENV{SNOWID_CHAOS_FAULTS} ? diag $summary : note $summary;

done_testing();
