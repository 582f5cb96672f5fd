# psql exits without reading its input when its connection is refused.  If that happens
# before IPC::Run has written, it dies of the broken pipe.  Have it drop the input instead,
# so that a test always gets psql's own status and message.
package ClosedPipes;

use strict;
use warnings;

use IPC::Run;
use Symbol qw(qualify_to_ref);

my $name = qualify_to_ref('_write', 'IPC::Run');
my $write = *{$name}{CODE};

undef *{$name};
*{$name} = sub {
	my ($descriptor, $bytes) = @_;

	return eval { $write->($descriptor, $bytes) } // ($!{EPIPE} ? length $bytes : die $@);
};

1;
