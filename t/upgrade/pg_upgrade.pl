# pg_upgrade, from the version that OLD_PG_CONFIG names or else from this one, with a database
# of this release and one of each earlier release that could be built.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;
use Upgrades qw(staged old_server populate answers still_works same_objects change_privileges);

# The default for checksums differs between versions.
my @init = (init => [ extra => ['--data-checksums'] ]);
my $prefix = staged('old') ? 'old-' : '';
my @releases = grep { staged("$prefix$_/install") } qw(1.0 1.1);
my $new = SnowidNode->initialized('new', @init);
my (%ids, %answers, %privileges, $old);

# Each release takes over the last one's files, with a later clock, and adds a database.
for my $release (@releases, 'current')
{
	my ($installation) = staged($release eq 'current' ? 'old/install' : "$prefix$release/install");
	my $last = $old;

	if ($last)
	{
		$last->stop;
		$last->backup_fs_cold('files');
		$old = SnowidNode->create(
			"old_$release",
			clock => 3600 * (1 + keys %ids),
			new => [ install_path => $installation ]
		);
		$old->init_from_backup($last, 'files');
		$old->start;
	}
	else
	{
		$old = old_server("old_$release", $installation, @init);
		$old->sql('CREATE ROLE app');
	}
	$old->add_database("db_$release");
	$ids{$release} = populate($old, "db_$release");
	$answers{$release} = answers($old, "db_$release");
	$privileges{$release} = change_privileges($old, "db_$release");
	$old->sql($privileges{$release}, "db_$release");
}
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

sub is_whole
{
	my ($release) = @_;

	is_deeply(answers($new, "db_$release"), $answers{$release}, 'gives the same answers');
	return still_works($new, $ids{$release}, "db_$release");
}

# The earliest IDs first, so that each database must rest on its own mark.
for my $release (@releases, 'current')
{
	subtest "the database of release $release" => sub {
		is_whole($release);
		$new->sql('ALTER EXTENSION snowid UPDATE', "db_$release");
		$new->add_database("fresh_$release");
		$new->sql("SET check_function_bodies = off; $privileges{$release}", "fresh_$release");
		same_objects(
			[ $new, "db_$release" ],
			[ $new, "fresh_$release" ],
			'once updated, equals a fresh install'
		);
		is_whole($release);
	};
}

done_testing();
