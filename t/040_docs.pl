# Runs the blocks tagged "sql" in the README and docs/, each page in a new database.
# A comment line straight after a one-line SELECT is that query's result.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main', conf => "timezone = 'UTC'");

for my $page ('README.md', glob 'docs/*.md')
{
	my $sql = join '', slurp_file($page) =~ /^```sql\n(.*?)^```/gms;
	my ($database) = lc($page) =~ /(\w+)\.md/;

	next if $sql eq '';
	$node->sql("CREATE DATABASE $database");
	$node->sql('CREATE EXTENSION snowid', $database) if $sql !~ /^CREATE EXTENSION snowid/m;

	my ($status, $output, $error) = $node->psql($database, $sql);
	is($status, 0, "the examples in $page run") or diag $error;

	my %printed = map { $_ => 1 } split /\n/, $output;
	for my $result ($sql =~ /^SELECT .*;\n-- (.*)$/gm)
	{
		ok($printed{ $result =~ s/ \| /|/gr }, "$page: a query returns $result");
	}
}

done_testing();
