# A server that release 1.0 wrote: on the new library, updated, and dumped at each stage.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;
use Upgrades
  qw(require_release old_server populate answers still_works same_objects change_privileges);

my $old = old_server('old', require_release('SNOWID_1_0_INSTALL'));
my $in_odd_schema = q{CREATE SCHEMA "it's $odd"; CREATE EXTENSION snowid SCHEMA "it's $odd"};
my $id = populate($old);
my $answers = answers($old);
my $privileges = change_privileges($old);

sub dump_of
{
	my ($node) = @_;
	my $file = $node->basedir . '/dump.sql';

	system_or_bail('pg_dump', '--no-sync', '-f', $file, $node->connstr('postgres'));
	return $file;
}

is($old->sql(q{SELECT extversion FROM pg_extension WHERE extname = 'snowid'}),
	'1.0', 'the old server has 1.0');
$old->sql("CREATE ROLE app; $privileges CREATE DATABASE untouched");
$old->sql($in_odd_schema, 'untouched');
my $old_dump = dump_of($old);
$old->stop;

my $new = SnowidNode->create('new');
$old->backup_fs_cold('files');
$new->init_from_backup($old, 'files');
$new->start;

# Another server, which has seen none of the old one's IDs.
my $fresh = SnowidNode->primary('fresh');
$fresh->sql("CREATE ROLE app; $privileges CREATE DATABASE untouched");
$fresh->sql($in_odd_schema, 'untouched');

sub restores_whole
{
	my ($dump, $database) = @_;

	$fresh->sql("CREATE DATABASE $database");
	$fresh->sql("\\i $dump", $database);
	same_objects([ $fresh, $database ], [ $fresh, 'postgres' ],
		"with the DBA's grants and revokes");
	is_deeply(answers($fresh, $database), $answers, 'with the same contents');
	still_works($fresh, $id, $database);
	return;
}

subtest 'the mark file' => sub {
	$new->add_database('later');
	$new->continues_after($id, 'covers a database with no mark', database => 'later');
};

subtest "1.0's SQL on the new library" => sub {
	my ($status, undef, $error) = $new->psql('postgres',
		q{SELECT fmgr_c_validator(oid) FROM pg_proc WHERE probin = '$libdir/snowid'});

	is($status, 0, 'finds every C function') or diag $error;
	is_deeply(answers($new), $answers, 'gives the same answers');
	still_works($new, $id);
};

subtest 'a dump of 1.0 restores' => sub { restores_whole($old_dump, 'from_old') };

subtest 'ALTER EXTENSION UPDATE' => sub {
	$new->sql('ALTER EXTENSION snowid UPDATE', $_) for qw(postgres untouched);
	same_objects([ $new, 'untouched' ], [ $fresh, 'untouched' ], 'equals a fresh install');
	same_objects([ $new, 'postgres' ], [ $fresh, 'postgres' ], "keeps a DBA's grants and revokes");

	is_deeply(answers($new), $answers, 'gives the same answers');
	still_works($new, $id);
};

subtest 'a dump after the update restores' => sub {

	# The first restore has moved this server's own mark past the old IDs.
	$fresh->stop;
	unlink $fresh->mark_file or die "could not remove the mark file: $!\n";
	$fresh->start;
	restores_whole(dump_of($new), 'from_updated');
};

done_testing();
