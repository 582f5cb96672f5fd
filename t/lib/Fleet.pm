# A registry, members that lease their worker IDs from it, and a record of their IDs.
package Fleet;

use strict;
use warnings;

use Exporter 'import';
use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;

our @EXPORT_OK = qw(
  $LAYOUT start_registry move_registry address_of member take worker_of await_lease held
  postmaster_of lease_worker_of none_issued_twice);
our %EXPORT_TAGS = (all => \@EXPORT_OK);

# Seven IDs a tick, so that members with one worker ID would soon meet.
our $LAYOUT = 'time:41 worker:10 sequence:3 epoch:2020-01-01';

my ($registry, %times_issued);

# Takes SnowidNode->primary()'s options, and a "name".
sub start_registry
{
	my (%options) = @_;

	$registry = SnowidNode->initialized($options{name} // 'registry', worker_id => undef, %options);
	unlink $registry->data_dir . '/pg_hba.conf';
	$registry->append_conf('pg_hba.conf',
		"local all member md5\nlocal all all trust\nlocal replication all trust");
	$registry->start;
	$registry->sql(<<~'SQL');
		CREATE EXTENSION snowid;
		SET log_statement = none;
		CREATE ROLE ordinary LOGIN;
		CREATE ROLE member LOGIN PASSWORD 'correct-horse';
		GRANT USAGE ON SCHEMA snowid_registry TO member;
		GRANT EXECUTE ON FUNCTION snowid_registry.claim, snowid_registry.release TO member;
		SQL
	$registry->backup('image');
	return $registry;
}

# Restarts the registry's files, at the same address, under the installation that is being tested.
sub move_registry
{
	my ($name) = @_;
	my $old = $registry;

	$old->stop;
	$old->backup_fs_cold('files');
	$registry = SnowidNode->create($name, new => [ port => $old->port ]);
	$registry->init_from_backup($old, 'files');
	$registry->start;
	return $registry;
}

# A connection string for members, which tries these servers in turn.
sub address_of
{
	my (@nodes) = @_;

	return sprintf 'host=%s port=%s dbname=postgres user=member password=correct-horse',
	  join(',', map { $_->host } @nodes), join(',', map { $_->port } @nodes);
}

# Starts a member that claims from $min to $max.  It is a copy of the registry
# from before any lease or ID.  Options:
#   lease     5min unless given
#   registry  a connection string, or "own"
#   clock, conf  as for SnowidNode
sub member
{
	my ($name, $min, $max, %options) = @_;
	my $node = SnowidNode->create($name, %options);
	my $lease = $options{lease} // '5min';
	my $string = $options{registry} // address_of($registry);

	$string = address_of($node) if $string eq 'own';
	$node->init_from_backup($registry, 'image');
	$node->append_conf('postgresql.conf', <<~"CONF" . ($options{conf} // ''));
		shared_preload_libraries = 'snowid'
		snowid.registry = '$string'
		snowid.registry_lease = $lease
		snowid.registry_min_worker_id = $min
		snowid.registry_max_worker_id = $max
		CONF
	$node->start;
	return $node;
}

# Takes IDs, keeps them for none_issued_twice(), and returns them.
sub take
{
	my ($node, $count) = @_;
	my @ids = split /\n/, $node->sql("SELECT unnest(snowid_next_batch($count, '$LAYOUT'))");

	$times_issued{$_}++ for @ids;
	return @ids;
}

sub worker_of
{
	my ($node) = @_;

	return (take($node, 100))[0] >> 3 & 1023;
}

sub await_lease
{
	my ($node, $condition) = @_;

	return $node->await("SELECT $condition FROM snowid_status");
}

# The worker IDs in a range that the registry shows as held.
sub held
{
	my ($min, $max) = @_;

	return $registry->sql(<<~"SQL");
		SELECT string_agg(worker_id::text, ',' ORDER BY worker_id)
		FROM snowid_registry.leases WHERE worker_id BETWEEN $min AND $max
		SQL
}

sub postmaster_of
{
	my ($node) = @_;

	return (slurp_file($node->data_dir . '/postmaster.pid') =~ /^(\d+)/)[0];
}

sub lease_worker_of
{
	my ($node) = @_;
	my $postmaster = postmaster_of($node);

	# A backend may exit between the listing and the reading.
	return grep {
		(eval { slurp_file("/proc/$_/cmdline") } // '') =~ /lease worker/
	} split ' ', slurp_file("/proc/$postmaster/task/$postmaster/children");
}

sub none_issued_twice
{
	my ($at_least) = @_;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	cmp_ok(scalar keys %times_issued, '>=', $at_least, 'the members issued many IDs');
	return is(scalar(grep { $_ > 1 } values %times_issued), 0, 'and none twice');
}

1;
