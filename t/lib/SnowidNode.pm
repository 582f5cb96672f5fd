# A test server with snowid, and optionally a clock that the test can move.
package SnowidNode;

use strict;
use warnings;
use feature 'state';

use parent 'PostgreSQL::Test::Cluster';
use ClosedPipes;
use FindBin;
use PostgreSQL::Test::Utils qw(append_to_file slurp_file system_or_bail);
use POSIX qw(strftime);
use Test::More;
use Time::HiRes qw(usleep);

# Starts a primary with the extension in "postgres".  Options:
#   worker_id  1 unless given; undef leaves it unset
#   clock      run under libfaketime, starting with this (see set_clock)
#   sync_ms    run with fsync on, and syncs that take this long (see set_sync_ms)
#   conf       more lines for postgresql.conf
#   init       arguments for Cluster's init()
#   new        arguments for Cluster's new()
sub primary
{
	my ($class, $name, %options) = @_;
	my $self = $class->initialized($name, %options);

	$self->start;
	$self->sql('CREATE EXTENSION snowid');
	return $self;
}

# A configured, empty node that has not started.  Takes primary()'s options.
sub initialized
{
	my ($class, $name, %options) = @_;
	my $self = $class->create($name, %options);
	my $worker_id = exists $options{worker_id} ? $options{worker_id} : 1;
	my $preload = $ENV{SNOWID_PRELOAD} // '';

	$self->init(allows_streaming => 1, @{ $options{init} // [] });
	$self->append_conf('postgresql.conf', "shared_preload_libraries = '$preload'");
	$self->append_conf('postgresql.conf', "snowid.worker_id = $worker_id") if defined $worker_id;

	# Standbys have no slots, and one may lag while the next is being copied.
	$self->append_conf('postgresql.conf', 'wal_keep_size = 128MB');

	# Replication would take a forward step for a silent peer.
	$self->append_conf('postgresql.conf', "wal_sender_timeout = 0\nwal_receiver_timeout = 0")
	  if defined $options{clock};
	$self->append_conf('postgresql.conf', 'fsync = on') if defined $options{sync_ms};
	$self->append_conf('postgresql.conf', $options{conf} // '');
	return $self;
}

# A node with no data directory yet.  Takes the options clock, sync_ms and new.
sub create
{
	my ($class, $name, %options) = @_;
	my $self = bless PostgreSQL::Test::Cluster->new($name, @{ $options{new} // [] }), $class;

	$self->set_clock($options{clock}) if defined $options{clock};
	$self->set_sync_ms($options{sync_ms}) if defined $options{sync_ms};
	return $self;
}

# Starts a server from a new base backup of this one, with the same settings.
# Takes the options clock and conf, and "standby" to make it follow this one.
sub copy
{
	my ($self, $name, %options) = @_;
	my $copy = SnowidNode->create($name, %options);

	$self->backup($name);
	$copy->init_from_backup($self, $name, has_streaming => $options{standby} // 0);
	$copy->append_conf('postgresql.conf', $options{conf} // '');
	$copy->start;
	return $copy;
}

# Steps the clock to an offset from the true time, in seconds.  A running server
# doubts a forward step for a thousandth of its size.  The first call must precede start().
sub step_clock
{
	my ($self, $offset) = @_;

	return $self->_write_clock(sprintf '%+.3f', $offset);
}

# Steps the clock, and waits until the server believes it.
sub set_clock
{
	my ($self, $offset) = @_;

	$self->step_clock($offset);
	return $self->_await_belief;
}

# Stops the clock in the middle of this Unix millisecond.
sub freeze_clock
{
	my ($self, $ms) = @_;

	$self->_write_clock(strftime('%F %T', gmtime int($ms / 1000)) . sprintf('.%03d5', $ms % 1000));
	return $self->_await_belief;
}

# With assertions on, PostgreSQL's checkpointer fails once the clock has gone back by 25 days.
sub skip_unless_clock_may_fall_far
{
	my ($self) = @_;

	Test::More::plan(skip_all => 'PostgreSQL is built with assertions')
	  if $self->sql('SHOW debug_assertions') eq 'on';
	return;
}

# Restarts under another clock, which a server believes at once.
sub restart_at
{
	my ($self, $offset) = @_;

	$self->stop;
	$self->step_clock($offset);
	return $self->start;
}

# Steps the clock 100 s further than any leap before it, and returns the offset.  Once
# it is set back, only a mark written since this leap can cover the IDs made meanwhile.
sub leap
{
	my ($self) = @_;

	state $offset = 0;
	$self->set_clock($offset += 100);
	return $offset;
}

# Asks the library itself, which answers whatever the marks and the extension's version.
sub _await_belief
{
	my ($self) = @_;

	return unless $self->{_pid};
	my (undef, undef, $error) = $self->psql('postgres', <<~'SQL');
		BEGIN;
		CREATE FUNCTION pg_temp.believed() RETURNS timestamptz
		    AS 'snowid', 'snowid_believed_time' LANGUAGE c;
		SET statement_timeout = '1min';
		DO $$ BEGIN
		    WHILE clock_timestamp() - pg_temp.believed() > '1 s' LOOP END LOOP;
		END $$;
		ROLLBACK;
		SQL
	die "the step is too large to wait for; use restart_at\n" if $error =~ /timeout/;
	return;
}

# Makes every sync take this long, even one under way.  The first call must precede start().
sub set_sync_ms
{
	my ($self, $ms) = @_;

	return _replace_file($self->{snowid_sync_file} //= $self->basedir . '/sync_ms', $ms);
}

sub _write_clock
{
	my ($self, $setting) = @_;

	return _replace_file($self->{snowid_clock_file} //= $self->basedir . '/clock', $setting);
}

sub _replace_file
{
	my ($file, $content) = @_;

	append_to_file("$file.new", $content);
	rename "$file.new", $file or BAIL_OUT("could not rename $file.new: $!");
	return;
}

# Builds test/NAME.c, once.
sub _library
{
	my ($name) = @_;

	state $directory = PostgreSQL::Test::Utils::tempdir();
	my $path = "$directory/$name.so";
	system_or_bail(
		qw(cc -D_GNU_SOURCE -shared -fPIC -o), $path,
		"$FindBin::RealBin/../../test/$name.c", '-ldl'
	) unless -e $path;
	return $path;
}

# pg_ctl gets the server's clock too, or it would not accept the server's start time.
sub _fault_environment
{
	my ($self) = @_;
	my (@libraries, %variables);

	if ($self->{snowid_clock_file})
	{
		push @libraries, _library('plain_select'), (glob '/usr/lib/*/faketime/libfaketime.so.1')[0];
		%variables = (
			FAKETIME_TIMESTAMP_FILE => $self->{snowid_clock_file},
			FAKETIME_NO_CACHE => 1,
			FAKETIME_DONT_FAKE_MONOTONIC => 1,
			NO_FAKE_STAT => 1,
			TZ => 'UTC'
		);
	}
	if ($self->{snowid_sync_file})
	{
		push @libraries, _library('slow_sync');
		$variables{SLOW_SYNC_FILE} = $self->{snowid_sync_file};
	}
	return @libraries ? (LD_PRELOAD => "@libraries", %variables) : ();
}

sub start
{
	my ($self, @arguments) = @_;

	local %ENV = (%ENV, $self->_fault_environment);
	return $self->SUPER::start(@arguments);
}

sub restart
{
	my ($self) = @_;

	$self->stop;
	return $self->start;
}

sub crash
{
	my ($self) = @_;

	$self->stop('immediate');
	return $self->start;
}

# Kills the backend that a query names, and waits for the recovery that follows.
# Needs restart_after_crash.
sub kill_backend
{
	my ($self, $pid_query) = @_;
	my $pid = $self->sql($pid_query);
	my $log_size = -s $self->logfile;

	die "no backend to kill\n" unless $pid =~ /^[1-9]\d*$/ && kill 'KILL', $pid;
	$self->wait_for_log(qr/ready to accept connections/, $log_size);
	return;
}

# The output of statements that must succeed.
sub sql
{
	my ($self, $sql, $database) = @_;

	return $self->safe_psql($database // 'postgres', $sql);
}

sub next_id
{
	my ($self, $layout, $database) = @_;

	return $self->sql(defined $layout ? "SELECT snowid_next('$layout')" : 'SELECT snowid_next()',
		$database);
}

# Adds rows to the table "keys", creating it if need be, and returns its greatest ID.
sub fill
{
	my ($self, $database) = @_;

	return $self->sql(<<~'SQL', $database);
		CREATE TABLE IF NOT EXISTS keys (id bigint PRIMARY KEY DEFAULT snowid_next());
		INSERT INTO keys SELECT FROM generate_series(1, 100);
		SELECT max(id) FROM keys;
		SQL
}

# An expression over snowid_status.
sub status
{
	my ($self, $expression, $database) = @_;

	return $self->sql("SELECT $expression FROM snowid_status", $database);
}

sub mark_file
{
	my ($self) = @_;

	return $self->data_dir . '/snowid.mark';
}

# In Unix milliseconds, as is database_mark().
sub server_mark
{
	my ($self, $slot) = @_;

	return 0 unless -e $self->mark_file;
	return unpack 'q', substr slurp_file($self->mark_file), 4096 * ($slot // 0);
}

sub database_mark
{
	my ($self, $database) = @_;

	return $self->sql('SELECT last_value FROM snowid_internal.mark', $database);
}

# The process IDs of the postmaster's children whose titles match.
sub children
{
	my ($self, $title) = @_;
	my ($postmaster) = slurp_file($self->data_dir . '/postmaster.pid') =~ /^(\d+)/;

	# A child may exit between the listing and the reading.
	return grep {
		(eval { slurp_file("/proc/$_/cmdline") } // '') =~ $title
	} split ' ', slurp_file("/proc/$postmaster/task/$postmaster/children");
}

# Both marks, to compare before and after an error.  Stops the worker that would move one.
sub marks
{
	my ($self, $database) = @_;

	while (my @writers = $self->children(qr/snowid mark writer/))
	{
		kill 'TERM', @writers;
		usleep 10_000;
	}
	return join ' ', $self->server_mark, $self->database_mark($database);
}

# Adds a database with the extension.
sub add_database
{
	my ($self, $database) = @_;

	$self->sql(qq{CREATE DATABASE "$database"});
	return $self->sql('CREATE EXTENSION snowid', $database);
}

# Waits until a query returns true.
sub await
{
	my ($self, $sql, $database) = @_;

	$self->poll_query_until($database // 'postgres', $sql) or die "timed out waiting for: $sql\n";
	return;
}

# After a step back, the WAL writer flushes nothing until the clock has caught up.  So commit.
sub wait_for_catchup
{
	my ($self, $standby, @target) = @_;

	@target = ('replay', $self->sql(<<~'SQL')) if !@target && $self->{snowid_clock_file};
		SET synchronous_commit = local;
		SELECT pg_logical_emit_message(true, 'flush', '');
		SQL
	return $self->SUPER::wait_for_catchup($standby, @target);
}

# Changes settings by ALTER SYSTEM, undef resetting one, and waits for the reload.
sub configure
{
	my ($self, %settings) = @_;
	my $log_size = -s $self->logfile;
	my @changes = map {
		defined $settings{$_} ? "ALTER SYSTEM SET $_ = '$settings{$_}';" : "ALTER SYSTEM RESET $_;"
	} sort keys %settings;

	$self->sql("LOAD 'snowid'; @changes");
	$self->reload;

	# The postmaster starts no backend between logging this and reading the files.
	$self->wait_for_log(qr/received SIGHUP/, $log_size);
	return;
}

# Tests that the next ID is greater than $id, although the clock is behind $id's
# time.  Takes the options database and layout.
sub continues_after
{
	my ($self, $id, $name, %options) = @_;
	my $layout = $options{layout} // 'default';
	my $verdict = $self->sql(<<~"SQL", $options{database});
		SELECT CASE WHEN snowid_time($id, '$layout') <= clock_timestamp() THEN 'the clock is not behind'
		            WHEN snowid_next('$layout') <= $id THEN 'not greater'
		            ELSE 'greater' END
		SQL

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is($verdict, 'greater', $name);
}

# Tests that SQL fails with this SQLSTATE, a matching message and a hint.
# Further arguments go to Cluster's psql(), except "database".
sub fails_with
{
	my ($self, $sql, $sqlstate, $message, $name, %options) = @_;
	my $database = delete $options{database} // 'postgres';
	my (undef, undef, $error) = $self->psql($database, "\\set VERBOSITY verbose\n$sql", %options);

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return like($error, qr/ERROR:\s+$sqlstate: [^\n]*$message.*^HINT:/ms, $name);
}

1;
