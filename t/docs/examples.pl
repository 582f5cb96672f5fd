# Runs the blocks tagged "sql" in the README and docs/, each page in a new database.
# The comment lines straight after a SELECT are that query's rows.
use strict;
use warnings;

use Docs qw(code_blocks);
use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main', conf => "timezone = 'UTC'");

for my $page ('README.md', glob 'docs/*.md')
{
	my $sql = code_blocks($page, 'sql');
	my ($database) = lc($page) =~ /(\w+)\.md/;
	my @examples;

	next if $sql eq '';
	$node->sql(qq{CREATE DATABASE "$database"});
	$node->sql('CREATE EXTENSION snowid', $database) if $sql !~ /^CREATE EXTENSION snowid/m;

	# Fence each query's output, so that no other query's can pass for it.
	$sql =~ s{^(SELECT [^;]*;)\n((?:-- .*\n)+)}{
		push @examples, [ $1, $2 ];
		"\\echo <result>\n$1\n\\echo </result>\n"
	}gme;

	my ($status, $output, $error) = $node->psql($database, $sql);
	is($status, 0, "the examples in $page run") or diag $error;

	my @results = $output =~ m{^<result>\n(.*?)^</result>$}gms;
	for my $example (@examples)
	{
		my ($query, $rows) = @$example;

		is(shift @results, $rows =~ s/^-- //gmr =~ s/ *\| */|/gr, "$page: $query");
	}
}

done_testing();
