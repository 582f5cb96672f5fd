# A fleet that is upgraded one server at a time, and who can dump and restore its registry.
use strict;
use warnings;

use Fleet ':all';
use PostgreSQL::Test::Utils;
use Upgrades 'require_release';
use Test::More;

my $release = require_release('SNOWID_1_0_INSTALL');
my $registry = start_registry(version => '1.0');
my $names = 'SELECT worker_id, holder, reserved FROM snowid_registry.leases ORDER BY 1';
my $ranges =
  'SELECT worker_id, token_hash, ids_from, ids_until FROM snowid_internal.leases ORDER BY 1';

sub as_role
{
	my ($role, $database) = @_;

	return $registry->connstr($database) . " user=$role";
}

sub names_seen_by_all
{
	my ($database) = @_;

	return $registry->sql('SELECT count(holder) + count(address) FROM snowid_internal.leases',
		$database);
}

# Dumps as one role, and restores as "keeper" into a new database of its own.  Returns the warnings.
sub dump_and_restore
{
	my ($role, $from, $to, @options) = @_;
	my $dump = $registry->basedir . "/$to.dump";
	my (undef, $warnings) =
	  run_command([ qw(pg_dump -Fd -f), $dump, @options, as_role($role, $from) ]);

	$registry->sql("CREATE DATABASE $to OWNER keeper");
	$registry->sql('CREATE EXTENSION snowid', $to);
	command_ok(
		[   qw(pg_restore --exit-on-error --no-comments --schema snowid_internal --table leases -d),
			as_role('keeper', $to),
			$dump
		],
		"the owner restores the leases of $from, as $role dumped them"
	);
	is($registry->sql($ranges, $to), $registry->sql($ranges, $from), 'whole');
	is(names_seen_by_all($to), 0, 'and no name shows');
	return $warnings;
}

$registry->sql(<<~'SQL');
	CREATE ROLE keeper LOGIN;
	ALTER DATABASE postgres OWNER TO keeper;
	SELECT snowid_registry.reserve(9, 'configured'), snowid_registry.unreserve(9);
	SELECT snowid_registry.reserve(8, 'configured');
	SQL

subtest 'members of both releases' => sub {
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
	$_->stop('immediate') for $old, $new;
	$registry->sql(q{SELECT snowid_registry.claim('app', '1 day', 20, 20)});
};

subtest 'names and addresses' => sub {
	is(names_seen_by_all(), 0, 'are not in the table that every role reads');
	for my $relation (qw(snowid_internal.holders snowid_registry.leases))
	{
		my (undef, undef, $error) =
		  $registry->psql('postgres', "TABLE $relation",
			connstr => as_role('ordinary', 'postgres'));
		like($error, qr/permission denied/, "and $relation is closed");
	}

	my $lasting = $names =~ s/ORDER/WHERE worker_id IN (8, 20) ORDER/r;
	is(dump_and_restore('keeper', 'postgres', $_->[0], $_->[1]), '', 'with no warning')
	  for [ 'by_copy', '--jobs=2' ], [ 'by_insert', '--inserts' ];
	is($registry->sql($lasting, $_), "8|configured|t\n20|app|f", 'the names are kept')
	  for qw(by_copy by_insert);

	like(
		dump_and_restore('ordinary', 'postgres', 'nameless', '--verbose'),
		qr/without their holders' names/,
		'an ordinary role is told what it leaves out'
	);
	is($registry->sql($lasting, 'nameless'), "8||t\n20||f", 'which is just the names');

	$registry->add_database('plain');
	is(dump_and_restore('ordinary', 'plain', 'plain_copy', '--jobs=2'),
		'', 'elsewhere it is told nothing');
};

subtest "the database's owner" => sub {
	my (undef, $output, $error) =
	  $registry->psql('postgres', <<~'SQL', connstr => as_role('keeper', 'by_copy'));
		GRANT USAGE ON SCHEMA snowid_registry TO member;
		GRANT EXECUTE ON FUNCTION snowid_registry.claim TO member;
		SELECT has_function_privilege('member', 'snowid_registry.claim'::regproc, 'EXECUTE'),
		       snowid_registry.unreserve(8);
		SQL
	is($output . $error, 't|t', 'runs the registry');
};

done_testing();
