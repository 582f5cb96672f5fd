# Dumps and templates, restored on a server with the same worker ID and a clock that is behind.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;

my $source = SnowidNode->primary('source', clock => 0);
my $target = SnowidNode->primary('target', clock => 0, init => [ allows_streaming => 0 ]);

# Restores a plain dump of the source into an existing database.
sub transfer
{
	my ($database, @dump_options) = @_;
	my $file = $source->basedir . '/dump.sql';

	system_or_bail('pg_dump', '--no-sync', '-f', $file, @dump_options,
		$source->connstr('postgres'));
	return $target->sql("\\i $file", $database);
}

# The greatest ID of new rows, which are later than any that the target has seen.
sub later_rows
{
	$source->leap;
	return $source->fill;
}

subtest 'a plain dump by an ordinary role' => sub {
	my $id = later_rows();

	$_->sql('CREATE ROLE reader LOGIN') for $source, $target;
	$source->sql('GRANT SELECT ON keys TO reader');
	$target->sql('CREATE DATABASE plain');
	transfer('plain', '--username' => 'reader');
	$target->continues_after($id, 'carries the mark', database => 'plain');
};

subtest 'a parallel dump and restore' => sub {
	my $id = later_rows();
	my $directory = $source->basedir . '/dump';

	$target->sql('CREATE DATABASE parallel');
	system_or_bail(qw(pg_dump --no-sync -Fd -j2 -f), $directory, $source->connstr('postgres'));
	system_or_bail(qw(pg_restore -j2 -d), $target->connstr('parallel'), $directory);
	$target->continues_after($id, 'carries the mark', database => 'parallel');
};

subtest 'a template' => sub {
	my $id = later_rows();

	transfer('plain', '--clean');
	$target->sql('CREATE DATABASE instance TEMPLATE plain');
	$target->continues_after($id, 'passes its mark on', database => 'instance');
};

subtest 'a session that is already generating' => sub {
	my $session = $target->background_psql('plain');
	my $id = later_rows();

	$target->sql('TRUNCATE keys', 'plain');
	cmp_ok($session->query_safe('BEGIN; SELECT snowid_next()'), '<', $id, 'is behind the dump');
	transfer('plain', '--data-only');
	cmp_ok($session->query_safe('SELECT snowid_next()'),
		'>', $id, 'until the restore sets the mark');
	$session->quit;
};

subtest 'a dump of one table' => sub {
	my $id = later_rows();

	transfer('postgres', '--table' => 'keys');
	cmp_ok($target->next_id, '<', $id, 'carries no mark');
	$target->sql('SELECT snowid_raise_mark()');
	$target->continues_after($id, 'so snowid_raise_mark() is needed');
};

# At this level, a relation that is new in the transaction is not WAL-logged.
subtest 'wal_level = minimal' => sub {
	is($target->sql('SHOW wal_level'), 'minimal', 'is in force');
	for my $preamble ('', 'DROP EXTENSION snowid CASCADE; CREATE EXTENSION snowid;')
	{
		$target->leap;
		my $id = $target->sql(
			"BEGIN; $preamble INSERT INTO keys VALUES (snowid_next()) RETURNING id; COMMIT");
		$target->stop('immediate');
		unlink $target->mark_file or die "could not remove the mark file: $!\n";
		$target->set_clock(0);
		$target->start;
		$target->continues_after($id,
			($preamble ? 'a new' : 'an existing') . ' mark survives a crash');
	}
};

subtest 'a dump whose mark is years ahead' => sub {
	$source->restart_at(3 * 365 * 86_400);
	my $id = $source->fill;
	transfer('plain', '--clean');

	my $marks = $target->marks('plain');
	$target->fails_with(
		'SELECT snowid_next()',
		'55000', qr/too far ahead/,
		'is refused', database => 'plain'
	);
	is($target->marks('plain'), $marks, 'which moves no mark');
	is($target->status(q{ahead > '1000 days'}, 'plain'), 't', 'shows in its own status');
	is($target->sql(q{SELECT snowid_time(snowid_next()) < now() + '1 day'}),
		't', 'leaves other databases alone');

	$target->configure('snowid.max_clock_skew' => '2000d');
	$target->continues_after($id, 'is accepted once max_clock_skew allows it', database => 'plain');
};

done_testing();
