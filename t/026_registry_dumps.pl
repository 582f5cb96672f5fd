# Who can see, dump and restore what a registry holds.
use strict;
use warnings;

use Fleet ':all';
use PostgreSQL::Test::Utils;
use Test::More;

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
	SELECT snowid_registry.reserve(8, 'configured');
	ALTER EXTENSION snowid UPDATE;
	SELECT snowid_registry.claim('app', '1 day', 20, 20);
	SQL

subtest 'names and addresses' => sub {
	is(names_seen_by_all(), 0, 'are not in the table that every role reads');
	for my $relation (qw(snowid_internal.holders snowid_registry.leases))
	{
		my (undef, undef, $error) =
		  $registry->psql('postgres', "TABLE $relation",
			connstr => as_role('ordinary', 'postgres'));
		like($error, qr/permission denied/, "and $relation is closed");
	}

	is(dump_and_restore('keeper', 'postgres', $_->[0], $_->[1]), '', 'with no warning')
	  for [ 'by_copy', '--jobs=2' ], [ 'by_insert', '--inserts' ];
	is($registry->sql($names, $_), "8|configured|t\n20|app|f", 'the names are kept')
	  for qw(by_copy by_insert);

	like(
		dump_and_restore('ordinary', 'postgres', 'nameless', '--verbose'),
		qr/without their holders' names/,
		'an ordinary role is told what it leaves out'
	);
	is($registry->sql($names, 'nameless'), "8||t\n20||f", 'which is just the names');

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
