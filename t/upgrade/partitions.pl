# snowid_maintain_partitions has gained an argument since 1.1.  What used it goes on working.
use strict;
use warnings;

use PostgreSQL::Test::Utils qw(run_command);
use SnowidNode;
use Test::More;
use Upgrades qw(staged old_server);

my ($installation) = staged('1.1/install');
plan skip_all => 'only scripts/test builds 1.1, from the git history' unless $installation;

sub dump_of
{
	my ($node) = @_;

	return (run_command([ 'pg_dump', $node->connstr('postgres') ]))[0];
}

my $old = old_server('old', $installation);
$old->sql(<<~'SQL');
	CREATE ROLE app;
	CREATE ROLE other;
	REVOKE ALL ON FUNCTION snowid_maintain_partitions FROM PUBLIC;
	GRANT EXECUTE ON FUNCTION snowid_maintain_partitions TO app WITH GRANT OPTION;
	GRANT CREATE ON SCHEMA public TO app;
	SET ROLE app;
	CREATE TABLE events (id bigint DEFAULT snowid_next('tsid')) PARTITION BY RANGE (id);
	SELECT snowid_maintain_partitions('events', '1 day', '1 day', time_zone => 'Asia/Tokyo');
	CREATE VIEW upkeep AS SELECT action
	    FROM snowid_maintain_partitions('events', '1 day', '0', '0', 'Asia/Tokyo');
	CREATE FUNCTION extend() RETURNS bigint
	    RETURN (SELECT count(*) FROM snowid_maintain_partitions('events', time_zone => 'Asia/Tokyo', step => '1 day'));
	SQL
my $old_dump = dump_of($old);
$old->stop;

my $new = SnowidNode->create('new', clock => 3600 + 5 * 86_400);
$old->backup_fs_cold('files');
$new->init_from_backup($old, 'files');
$new->start;
$new->sql('ALTER EXTENSION snowid UPDATE');

for ([ from_old => $old_dump ], [ from_updated => dump_of($new) ])
{
	$new->sql("CREATE DATABASE $_->[0]");
	$new->sql($_->[1], $_->[0]);
}

for my $database (qw(postgres from_old from_updated))
{
	is($new->sql('SET ROLE app; TABLE upkeep', $database),
		"dropped\ndropped\ncreated", "$database: a view drops the partitions that 1.1 made");
	is($new->sql('SET ROLE app; SELECT extend()', $database),
		3, 'a function with named arguments works');
	is($new->sql(<<~'SQL', $database), 2, 'so does the new argument');
		SET ROLE app;
		SELECT count(*) FROM snowid_maintain_partitions('events', '1 day', time_zone => 'Asia/Tokyo',
		                                                since => now() - interval '2 days')
		SQL
	is($new->sql(<<~'SQL', $database), 't|f', 'the one function has the grants');
		SELECT has_function_privilege('app', oid, 'EXECUTE WITH GRANT OPTION'),
		       has_function_privilege('other', oid, 'EXECUTE')
		FROM pg_proc WHERE proname = 'snowid_maintain_partitions'
		SQL
}

done_testing();
