# The docs' links lead somewhere, and docs/troubleshooting.md has the text of each error.
use strict;
use warnings;

use File::Basename qw(dirname);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

for my $page (glob '*.md docs/*.md src/*.md')
{
	my @broken = grep {
		my ($file, $anchor) = split /#/;
		my $path = $file eq '' ? $page : dirname($page) . "/$file";

		!-e $path
		  || (defined $anchor && !grep { lc =~ s/[^\w -]//gr =~ tr/ /-/r eq $anchor }
			slurp_file($path) =~ /^#+ (.*)/gm);
	} slurp_file($page) =~ /\]\((?!https:)([^)]+)\)/g;

	is("@broken", '', "the links in $page");
}

# PostgreSQL's own, one from a direct call of an internal function, and some that share an entry.
my $unlisted =
  qr/^(out of memory|maximum number of prepared|invalid steps or value)|must not be null$/;
my $help = slurp_file('docs/troubleshooting.md') =~ s/\s+/ /gr;
my $source = join '', map { slurp_file($_) } glob 'snowid.c src/*/*.c src/*/*.sql';
my @messages = (
	$source =~ /ereport\((?:ERROR|severity\(\)),[^;]*?errmsg\(\s*"((?:[^"\\]|\\.)*)"/g,
	$source =~ /(?:MESSAGE =|message :=) (?:format\(\s*)?'((?:[^']|'')*)'/g
);

cmp_ok(scalar @messages, '>', 80, 'the errors are found in the source');
for my $message (grep { !/$unlisted/ } @messages)
{
	my ($longest) =
	  sort { length $b <=> length $a } split /\s*(?:\\?")?%[\d.*]*l*[a-zA-Z](?:\\?")?:?\s*/,
	  $message =~ s/''/'/gr;

	ok(index($help, $longest) >= 0, $message);
}

done_testing();
