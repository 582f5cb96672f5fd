# Runs the chosen sections.  Each file in sections/ returns pairs of a name and its code.
use strict;
use warnings;

use FindBin;
use Generators qw(install_generators);
use Getopt::Long;
use Harness qw(sql $chart $rounds $scale);
use List::Util qw(pairkeys);

GetOptions('rounds=i' => \$rounds, 'scale=f' => \$scale, 'chart=s' => \$chart) or exit 1;
STDOUT->autoflush;

my @sections = map {
	my @pairs = do $_;
	$@ ? die $@ : @pairs
} glob "$FindBin::RealBin/sections/*.pl";
my %section = @sections;
my @chosen = @ARGV ? @ARGV : pairkeys @sections;

die "the sections are: @{[ pairkeys @sections ]}\n" if grep { !$section{$_} } @chosen;

install_generators();
print sql('SELECT version()'), "\nMedians of $rounds rounds, with quartiles.\n";
$section{$_}->() for @chosen;
