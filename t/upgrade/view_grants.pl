# An update turns 1.0's two views into foreign tables.  What a DBA granted stays with the name.
use strict;
use warnings;

use PostgreSQL::Test::Utils qw(run_command);
use SnowidNode;
use Test::More;

my $node = SnowidNode->initialized('main');
my $privileges = <<~'SQL';
	SELECT relowner::regrole, relacl, attname, attacl
	FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
	WHERE c.oid = 'public.snowid_status'::regclass AND attacl IS NOT NULL;
	SQL

$node->start;
$node->sql(<<~'SQL');
	CREATE ROLE installer SUPERUSER;
	CREATE ROLE lead;
	CREATE ROLE monitor;
	CREATE ROLE narrow;
	SET ROLE installer;
	CREATE EXTENSION snowid VERSION '1.0';
	REVOKE ALL ON snowid_status FROM PUBLIC;
	GRANT SELECT ON snowid_status TO lead WITH GRANT OPTION;
	GRANT SELECT (worker_id) ON snowid_status TO narrow;
	CREATE VIEW health AS SELECT worker_id FROM snowid_status;
	ALTER VIEW health OWNER TO monitor;
	SET ROLE lead;
	GRANT SELECT ON snowid_status TO monitor;
	SQL
my $before = $node->sql($privileges);

$node->sql('ALTER EXTENSION snowid UPDATE');
like($before, qr{monitor=r/lead.*narrow=r}, 'there were grants by another role, and on a column');
is($node->sql($privileges), $before, 'an update by another superuser keeps them, and the owner');
is($node->sql('SET ROLE narrow; SELECT worker_id FROM snowid_status'),
	1, 'a granted column can be read');
like(
	($node->psql('postgres', 'SET ROLE narrow; TABLE snowid_status'))[2],
	qr/permission denied/,
	'... and no other'
);
is($node->sql('SET ROLE monitor; TABLE health'), 1, "a user's view goes on working");

my ($dump) = run_command([ 'pg_dump', $node->connstr('postgres') ]);
$node->sql('CREATE DATABASE restored');
$node->sql($dump, 'restored');
is($node->sql('SET ROLE monitor; SELECT h.worker_id FROM health h, snowid_status', 'restored'),
	1, 'both survive a dump');
$node->sql('DROP DATABASE restored');

like(
	($node->psql('postgres', 'DROP ROLE narrow'))[2],
	qr/of foreign table snowid_status/,
	'the server knows where a role has grants'
);
$node->sql('DROP OWNED BY narrow; DROP ROLE narrow');
is($node->sql($privileges), '', '... and can take them back');

$node->sql('DROP EXTENSION snowid CASCADE');
is($node->sql('SELECT count(*) FROM pg_foreign_data_wrapper'),
	0, 'dropping the extension drops the wrapper');

done_testing();
