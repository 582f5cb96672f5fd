# A server that an earlier release wrote: on the new library, updated, and dumped at each stage.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;
use Upgrades
  qw(each_release old_server populate answers still_works same_objects change_privileges);

my $in_odd_schema = q{CREATE SCHEMA "it's $odd"; CREATE EXTENSION snowid SCHEMA "it's $odd"};

sub dump_of
{
	my ($node) = @_;
	my $file = $node->basedir . '/dump.sql';

	system_or_bail('pg_dump', '--no-sync', '-f', $file, $node->connstr('postgres'));
	return $file;
}

sub updates_from
{
	my ($release, $installation) = @_;
	my $old = old_server("old_$release", $installation);
	my $id = populate($old);
	my $answers = answers($old);

	is($old->sql(q{SELECT extversion FROM pg_extension WHERE extname = 'snowid'}),
		$release, 'the old server has that release');
	is($old->sql('SELECT count(*) FROM pg_statistic_ext'),
		2, 'with the statistics objects that it added')
	  if $release eq '1.1';
	$old->sql('CREATE ROLE app; ' . change_privileges($old) . ' CREATE DATABASE untouched');
	$old->sql($in_odd_schema, 'untouched');
	my $old_dump = dump_of($old);
	my $privileges = change_privileges($old);
	$old->stop;

	my $new = SnowidNode->create("new_$release");
	$old->backup_fs_cold('files');
	$new->init_from_backup($old, 'files');
	$new->start;

	# Another server, which has seen none of the old one's IDs.  Its DBA has done as the old one's.
	my $fresh = SnowidNode->primary("fresh_$release");
	$fresh->sql(
		"CREATE ROLE app; SET check_function_bodies = off; $privileges CREATE DATABASE untouched");
	$fresh->sql($in_odd_schema, 'untouched');

	my $restores_whole = sub {
		my ($dump, $database) = @_;

		$fresh->sql("CREATE DATABASE $database");
		$fresh->sql("\\i $dump", $database);
		same_objects(
			[ $fresh, $database ],
			[ $fresh, 'postgres' ],
			"with the DBA's grants and revokes"
		);
		is_deeply(answers($fresh, $database), $answers, 'with the same contents');
		still_works($fresh, $id, $database);
	};

	subtest 'the mark file' => sub {
		$new->add_database('later');
		$new->continues_after($id, 'covers a database with no mark', database => 'later');
	};

	subtest 'the old SQL on the new library' => sub {
		my ($status, undef, $error) = $new->psql('postgres',
			q{SELECT fmgr_c_validator(oid) FROM pg_proc WHERE probin = '$libdir/snowid'});

		is($status, 0, 'finds every C function') or diag $error;
		is_deeply(answers($new), $answers, 'gives the same answers');
		still_works($new, $id);
	};

	subtest 'an old dump restores' => sub { $restores_whole->($old_dump, 'from_old') };

	subtest 'ALTER EXTENSION UPDATE' => sub {
		$new->sql('ALTER EXTENSION snowid UPDATE', $_) for qw(postgres untouched);
		same_objects([ $new, 'untouched' ], [ $fresh, 'untouched' ], 'equals a fresh install');
		same_objects(
			[ $new, 'postgres' ],
			[ $fresh, 'postgres' ],
			"keeps a DBA's grants and revokes"
		);

		is_deeply(answers($new), $answers, 'gives the same answers');
		still_works($new, $id);
	};

	subtest 'a dump after the update restores' => sub {

		# The first restore has moved this server's own mark past the old IDs.
		$fresh->stop;
		unlink $fresh->mark_file or die "could not remove the mark file: $!\n";
		$fresh->start;
		$restores_whole->(dump_of($new), 'from_updated');
	};
	$_->stop for $new, $fresh;
	return;
}

each_release(\&updates_from);

done_testing();
