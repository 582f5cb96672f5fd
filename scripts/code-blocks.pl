#!/usr/bin/env perl
# Prints the code blocks of a Markdown page that have a tag, such as "sql" or "sql no-run".
#
# usage: scripts/code-blocks.pl PAGE TAG [TEXT]
#
# With TEXT, prints the one block that contains it, and fails unless there is just one.
use strict;
use warnings;

my ($page, $tag, $text) = @ARGV;

die "usage: scripts/code-blocks.pl PAGE TAG [TEXT]\n" unless defined $tag;
open my $file, '<', $page or die "$page: $!\n";
my $markdown = do { local $/ = undef; <$file> };
close $file;

my @blocks;
while ($markdown =~ /^( *)```([^\n]*)\n(.*?)^\1```$/gms)
{
	my ($indent, $found_tag, $code) = ($1, $2, $3);

	push @blocks, $code =~ s/^$indent//gmr if $found_tag eq $tag;
}

if (defined $text)
{
	@blocks = grep { index($_, $text) >= 0 } @blocks;
	die "$page has ${\ scalar @blocks} blocks with \"$text\", not one\n" if @blocks != 1;
}
print @blocks;
