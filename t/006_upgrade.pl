# pg_upgrade, from the version that OLD_PG_CONFIG names or else from this one.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;

# The default for checksums differs between versions.
my @init = (init => [ extra => ['--data-checksums'] ]);
my $old = SnowidNode->primary(
	'old', @init,
	clock => 0,
	new => [ install_path => $ENV{SNOWID_OLD_INSTALL} ]
);
my $new = SnowidNode->initialized('new', @init);
my $backfill = q{SELECT snowid_at('2020-01-01', 'js53')};

$old->leap;
my $id = $old->fill;
my $backfilled = $old->sql($backfill);
$old->sql(q{CREATE TABLE small (id bigint DEFAULT snowid_next('js53'))});
$old->stop;

# pg_upgrade writes into the current directory.
chdir $PostgreSQL::Test::Utils::log_path or die "could not change directory: $!\n";
command_ok(
	[   'pg_upgrade', $new->pg_version >= 15 ? '--no-sync' : (),
		'--old-bindir' => $old->config_data('--bindir'),
		'--new-bindir' => $new->config_data('--bindir'),
		'--old-datadir' => $old->data_dir,
		'--new-datadir' => $new->data_dir,
		'--old-port' => $old->port,
		'--new-port' => $new->port,
		'--socketdir' => $new->host
	],
	'pg_upgrade from ' . $old->pg_version . ' to ' . $new->pg_version
) or diag map { slurp_file($_) } glob $new->data_dir . '/pg_upgrade_output.d/*/log/*dump_*.log';
$new->start;

is($new->server_mark, 0, 'the mark file stays behind');
$new->continues_after($id, "the database's mark does not");
cmp_ok($new->sql($backfill), '>', $backfilled, 'nor does the record of snowid_at');
is($new->sql(q{INSERT INTO small DEFAULT VALUES RETURNING id < 2 ^ 53}),
	't', 'a default keeps its layout');

done_testing();
