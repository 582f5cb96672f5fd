# The code in the docs, so that tests run what users read.
package Docs;

use strict;
use warnings;

use Exporter 'import';
use FindBin;
use IPC::Run;

our @EXPORT_OK = qw(code_blocks);

# Takes the arguments of scripts/code-blocks.pl, with the page's path from the project's root.
sub code_blocks
{
	my ($page, @selection) = @_;
	my $root = "$FindBin::RealBin/../..";

	IPC::Run::run([ $^X, "$root/scripts/code-blocks.pl", "$root/$page", @selection ],
		'>', \my $code)
	  or die "could not read the code in $page\n";
	return $code;
}

1;
