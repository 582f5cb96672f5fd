# Holds the calls of the chaos run against the promises.
#
# Calls come in one run of a server at a time, and only the greatest IDs are
# kept from one such run to the next, so a long run needs no more memory.
package Checker;

use strict;
use warnings;

use List::Util qw(any max);

sub new
{
	my ($class, $layouts) = @_;

	return bless { layouts => $layouts, violations => {} }, $class;
}

# Another server takes over, and owes nothing to IDs whose rows it lacks.
# $survivors has the greatest stored ID by database and layout.
sub replace_server
{
	my ($self, $worker_id, $survivors) = @_;

	@$self{qw(worker_id survivors greatest)} = ($worker_id, $survivors, {});
	return;
}

# The first violation of a promise, or undef.
sub violation
{
	my ($self, $promise) = @_;

	return $self->{violations}{$promise};
}

sub _require
{
	my ($self, $promise, $holds, $call, $id) = @_;

	$self->{violations}{$promise} //= "ID $id, layout $call->{layout}, database $call->{database}"
	  unless $holds;
	return;
}

# Checks the calls of one run of a server.  $clock has "steps", the [began, ended] of each
# step by the monotonic clock, and "limit_ms", which no ID's time may pass.
sub check_server_run
{
	my ($self, $calls, $clock) = @_;

	$self->_check_call($_, $clock) for @$calls;
	for my $layout (keys %{ $self->{layouts} })
	{
		my @calls = grep { $_->{layout} eq $layout } @$calls;
		my $earlier = $self->{greatest}{$layout} // -1;

		$self->_check_increasing($earlier, @calls);
		$self->{greatest}{$layout} = $self->_check_unique($earlier, @calls);
	}
	return;
}

sub _check_call
{
	my ($self, $call, $clock) = @_;
	my $layout = $self->{layouts}{ $call->{layout} };
	my $survivor = $self->{survivors}{ $call->{database} }{ $call->{layout} } // -1;
	my $stepped =
	  any { $_->[0] <= $call->{ended} && $_->[1] >= $call->{began} } @{ $clock->{steps} };
	my $sequences = 1 << $layout->{sequence_bits};
	my $previous = -1;

	for my $run (@{ $call->{runs} })
	{
		my ($first, $final) = @$run;
		my $tick = $first >> $layout->{time_shift};
		my $ms = $layout->{epoch_ms} + $tick * $layout->{tick_ms};
		my $worker = ($first >> $layout->{worker_shift}) % (1 << $layout->{worker_bits});
		my $final_sequence = ($first >> $layout->{sequence_shift}) % $sequences +
		  (($final - $first) >> $layout->{sequence_shift});

		$self->_require(increasing => $first > $previous, $call, $first);
		$self->_require(survivors => $first > $survivor, $call, $first);
		$self->_require(
			time => $stepped || $ms + $layout->{tick_ms} > $call->{statement_ms},
			$call, $first
		);
		$self->_require(time => $ms <= $clock->{limit_ms}, $call, $first);
		$self->_require(fields => $first >= 0 && $worker == $self->{worker_id}, $call, $first);
		$self->_require(
			fields => $final_sequence < $sequences - max($sequences / 64, 1),
			$call, $final
		);
		$previous = $final;
	}
	return;
}

# No two runs overlap, and none reaches back into an earlier run of the server.  Returns the greatest ID.
sub _check_unique
{
	my ($self, $greatest, @calls) = @_;
	my @runs;

	for my $call (@calls)
	{
		push @runs, map { [ @$_, $call ] } @{ $call->{runs} };
	}
	for my $run (sort { $a->[0] <=> $b->[0] } @runs)
	{
		$self->_require(unique => $run->[0] > $greatest, $run->[2], $run->[0]);
		$greatest = $run->[1] if $run->[1] > $greatest;
	}
	return $greatest;
}

# Each call's IDs are above those of every call that ended before it began.
sub _check_increasing
{
	my ($self, $greatest, @calls) = @_;
	my @by_end = sort { $a->{ended} <=> $b->{ended} } @calls;

	for my $call (sort { $a->{began} <=> $b->{began} } @calls)
	{
		while (@by_end && $by_end[0]{ended} < $call->{began})
		{
			my $final = shift(@by_end)->{runs}[-1][1];
			$greatest = $final if $final > $greatest;
		}
		$self->_require(increasing => $call->{runs}[0][0] > $greatest, $call, $call->{runs}[0][0]);
	}
	return;
}

1;
