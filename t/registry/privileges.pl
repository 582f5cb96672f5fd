# Who can see, dump and restore what a registry holds.
use strict;
use warnings;

use Fleet ':all';
use PostgreSQL::Test::Utils;
use Test::More;

my $registry = start_registry();
my $names = 'SELECT worker_id, holder, reserved FROM snowid_registry.leases ORDER BY 1';
my $ranges =
  'SELECT worker_id, token_hash, ids_from, ids_until FROM snowid_internal.leases ORDER BY 1';

sub as_role
{
	my ($role, $database) = @_;

	return $registry->connstr($database) . " user=$role";
}

sub is_open
{
	my ($database) = @_;

	return $registry->sql(
		q{SELECT has_table_privilege('ordinary', 'snowid_internal.leases', 'SELECT')}, $database);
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
	is(is_open($to), 'f', 'and closed to other roles') if $registry->sql($ranges, $to);
	return $warnings;
}

$registry->sql(<<~'SQL');
	CREATE ROLE keeper LOGIN;
	ALTER DATABASE postgres OWNER TO keeper;
	SELECT snowid_registry.reserve(8, 'configured');
	SELECT snowid_registry.claim('app', '1 day', 20, 20);
	SQL

subtest 'names and addresses' => sub {
	for my $relation (qw(snowid_internal.leases snowid_registry.leases))
	{
		my (undef, undef, $error) =
		  $registry->psql('postgres', "TABLE $relation",
			connstr => as_role('ordinary', 'postgres'));
		like($error, qr/permission denied/, "$relation is closed");
	}

	is(dump_and_restore('keeper', 'postgres', $_->[0], $_->[1]), '', 'with no warning')
	  for [ 'by_copy', '--jobs=2' ], [ 'by_insert', '--inserts' ];
	is($registry->sql($names, $_), "8|configured|t\n20|app|f", 'the names are kept')
	  for qw(by_copy by_insert);

	command_fails_like(
		[ 'pg_dump', as_role('ordinary', 'postgres') ],
		qr/permission denied for table leases/,
		'an ordinary role cannot dump them'
	);
	$registry->safe_psql(
		'',
		'GRANT SELECT ON snowid_internal.leases TO member',
		connstr => as_role('keeper', 'postgres')
	);
	is(dump_and_restore('member password=correct-horse', 'postgres', 'granted', '--jobs=2'),
		'', 'but can after one GRANT');

	$registry->add_database('plain');
	is(dump_and_restore('ordinary', 'plain', 'plain_copy', '--jobs=2'),
		'', 'elsewhere it needs none');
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
