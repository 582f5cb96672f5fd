# Holds a server process at a function of snowid's, so that a test can stage a race.
#
#   my $debugger = Debugger->break_at($pid, 'snowid_marks_cover');
#   ... make the process call it ...
#   $debugger->await_stop;
#   ... do what must happen meanwhile ...
#   $debugger->resume;
package Debugger;

use strict;
use warnings;

use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

# Skips the test or subtest where a process may trace only its own children.
sub skip_unless_allowed
{
	my $scope = '/proc/sys/kernel/yama/ptrace_scope';

	plan skip_all => 'kernel.yama.ptrace_scope forbids attaching gdb'
	  if -e $scope && slurp_file($scope) > 0;
	return;
}

# The process must have loaded snowid.  It runs on until it reaches the function.
sub break_at
{
	my ($class, $pid, $function) = @_;
	my $self = bless { input => '', output => '' }, $class;
	my @setup = map { ('-iex', "set $_") } 'auto-solib-add off', 'debuginfod enabled off';

	$self->{gdb} = IPC::Run::start([ qw(gdb -q -nx), @setup, '-p', $pid ],
		'<', \$self->{input}, '>&', \$self->{output},
		IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));
	$self->_run('sharedlibrary /snowid\.so', 'handle all nostop noprint pass', "break $function");
	die "gdb set no breakpoint:\n$self->{output}\n" unless $self->{output} =~ /Breakpoint 1 at/;
	$self->{input} .= "continue\n";
	$self->{gdb}->pump until $self->{output} =~ /Continuing/;
	return $self;
}

sub await_stop
{
	my ($self) = @_;

	$self->_run;
	die "the process missed the breakpoint:\n$self->{output}\n"
	  unless $self->{output} =~ /Breakpoint 1(\.\d+)?,/;
	return;
}

sub resume
{
	my ($self) = @_;

	$self->{input} .= "detach\nquit\n";
	$self->{gdb}->finish;
	return;
}

# Returns once gdb has finished these commands, and all earlier ones.
sub _run
{
	my ($self, @commands) = @_;
	my $receipt = 'receipt ' . ++$self->{receipts};

	$self->{input} .= join "\n", @commands, "echo $receipt\\n\n";
	$self->{gdb}->pump until $self->{output} =~ /$receipt$/m;
	return;
}

1;
