# A package upgrade replaces the library under a running server.  Connections that have
# loaded the earlier release keep it, and the others get the new one.
use strict;
use warnings;

use File::Copy qw(copy);
use SnowidNode;
use Test::More;
use Upgrades qw(staged each_release);

my ($node, %libraries, $installed);

# Seven IDs a tick, so that two counters would soon meet.
my $layout = 'time:41 worker:10 sequence:3 epoch:2020-01-01';
my @issued;

# As a package manager does it, leaving the old file to those who have it open.
sub install
{
	my ($release) = @_;

	copy($libraries{$release}, "$installed.next") or die "could not copy the library: $!\n";
	rename "$installed.next", $installed or die "could not replace the library: $!\n";
	return;
}

# A connection that has loaded this release, and has not generated yet.  Each release has a
# database of its own, since within one the database's mark hides a second counter.
sub connection
{
	my ($release) = @_;

	install($release);
	my $session = $node->background_psql($release, on_error_stop => 0);
	$session->query_safe("LOAD 'snowid'");
	return $session;
}

# Returns the SQLSTATE, message and hint of a refusal, or nothing.
sub take
{
	my ($session) = @_;
	my $result = $session->query_safe('SELECT take()');

	return $result if $result !~ /^[\d ]+$/;
	push @issued, split ' ', $result;
	return '';
}

sub restart_with
{
	my ($release) = @_;

	$node->stop;
	install($release);
	return $node->start;
}

sub start_old_server
{
	my ($release, $installation) = @_;
	my $old = SnowidNode->primary("old_$release", new => [ install_path => $installation ]);

	$old->sql(<<~"SQL");
	CREATE FUNCTION take() RETURNS text LANGUAGE plpgsql AS \$\$
	DECLARE
	    hint text;
	BEGIN
	    RETURN array_to_string(snowid_next_batch(200, '$layout') || snowid_next('$layout'), ' ');
	EXCEPTION WHEN OTHERS THEN
	    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
	    RETURN concat_ws(' | ', SQLSTATE, SQLERRM, hint);
	END \$\$;
	CREATE DATABASE old TEMPLATE postgres;
	CREATE DATABASE new TEMPLATE postgres;
	SQL
	$old->stop;
	$old->backup_fs_cold('files');

	$node = SnowidNode->create("main_$release",
		new => [ install_path => staged("scratch-$release/install") ]);
	$node->init_from_backup($old, 'files');
	$node->append_conf('postgresql.conf', "shared_preload_libraries = ''");
	%libraries = (old => staged("$release/source/snowid.so"), new => $ENV{SNOWID_LIBRARY});
	$installed = staged("scratch-$release/libraries/snowid.so");
	@issued = ();
	return;
}

sub replaces
{
	my ($release, $installation) = @_;

	start_old_server($release, $installation);

	for my $order ([qw(old new)], [qw(new old)])
	{
		my ($first, $second) = @$order;

		subtest "the $first library generates first" => sub {
			restart_with('old');
			my %sessions = map { $_ => connection($_) } qw(old new);

			for (1 .. 3)
			{
				is(take($sessions{$first}), '', "the $first one generates");

				# A release cannot know of its successor, so any error will do from it.
				like(
					take($sessions{$second}),
					$second eq 'new' ? qr/^$|^55000 \|.*\|.*restart/i : qr/^$|^\w{5} \|/,
					"the $second one shares its counter, or refuses"
				);
			}
			$_->quit for values %sessions;
		};
	}

	subtest 'with the old library preloaded' => sub {
		$node->append_conf('postgresql.conf', "shared_preload_libraries = 'snowid'");
		restart_with('old');
		my $session = connection('new');

		is(take($session), '', 'new connections go on generating');
		$session->quit;
	};

	subtest 'after a restart' => sub {
		restart_with('new');
		$node->sql('ALTER EXTENSION snowid UPDATE', 'new');
		my $session = connection('new');

		is(take($session), '', 'the new library generates');
		$session->quit;
	};

	is(scalar(grep { $issued[$_] <= $issued[ $_ - 1 ] } 1 .. $#issued),
		0, 'each of ' . @issued . ' IDs is greater than the one before, so none repeats');
	$node->stop;
	return;
}

each_release(\&replaces);

done_testing();
