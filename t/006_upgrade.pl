# pg_upgrade, from the version that OLD_PG_CONFIG names or else from this one, with a database
# of this release and, if that could be built, one that release 1.0 wrote.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;
use Upgrades qw(old_server populate answers still_works same_objects change_privileges);

# The default for checksums differs between versions.
my @init = (init => [ extra => ['--data-checksums'] ]);
my $release = $ENV{SNOWID_OLD_1_0_INSTALL};
my $old = old_server('first', $release // $ENV{SNOWID_OLD_INSTALL}, @init);
my $new = SnowidNode->initialized('new', @init);
my $privileges = change_privileges($old);
my (%ids, %answers);

sub write_database
{
	my ($database) = @_;

	$ids{$database} = populate($old, $database);
	$answers{$database} = answers($old, $database);
	return $old->sql($privileges, $database);
}

$old->sql('CREATE ROLE app');
if ($release)
{
	my $first = $old;

	write_database('postgres');
	$first->stop;
	$first->backup_fs_cold('files');
	$old = SnowidNode->create(
		'old',
		clock => 7200,
		new => [ install_path => $ENV{SNOWID_OLD_INSTALL} ]
	);
	$old->init_from_backup($first, 'files');
	$old->start;
}
$old->add_database('current');
write_database('current');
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
$new->add_database('fresh');
$new->sql($privileges, 'fresh');

sub is_whole
{
	my ($database) = @_;

	is_deeply(answers($new, $database), $answers{$database}, 'gives the same answers');
	return still_works($new, $ids{$database}, $database);
}

# This one first: its IDs are the earlier, so the other must rest on its own mark too.
subtest 'the database of 1.0' => sub {
	plan skip_all => $ENV{SNOWID_NO_1_0} // 'only scripts/test builds release 1.0' unless $release;
	is_whole('postgres');
	$new->sql('ALTER EXTENSION snowid UPDATE');
	same_objects([ $new, 'postgres' ], [ $new, 'fresh' ], 'once updated, equals a fresh install');
	is_whole('postgres');
};

subtest 'the database of this release' => sub {
	is_whole('current');
	same_objects([ $new, 'current' ], [ $new, 'fresh' ], 'equals a fresh install');
};

done_testing();
