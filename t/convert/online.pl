# The recipe for a busy table in docs/migration.md, under writers.
use strict;
use warnings;

use Docs qw(code_blocks);
use IPC::Run;
use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main');
my $script = $node->basedir . '/writer.sql';
my $files = q{SELECT pg_relation_filenode('accounts'), pg_relation_filenode('payments')};

# Runs a block of the recipe, once the writers have been at the state before it.  A slow
# machine may need longer for a lock than the recipe allows.
sub step
{
	my ($text) = @_;
	my $accounts = $node->sql('SELECT count(*) FROM accounts');

	$node->await("SELECT count(*) > $accounts + 20 FROM accounts");
	return $node->sql(code_blocks('docs/migration.md', 'sql', $text) =~ s/'500ms'/0/r);
}

$node->sql(code_blocks('docs/migration.md', 'sql', 'CREATE TABLE accounts'));
$node->sql(<<~'SQL');
	INSERT INTO accounts (name) SELECT n FROM generate_series(1, 10000) n;
	INSERT INTO payments SELECT id, id FROM accounts;
	CREATE TABLE stop ();
	SQL
my $files_before = $node->sql($files);

# Each account has one payment, whose amount is the account's key.
append_to_file($script, <<~'SQL');
	\set old random(1, 10000)
	BEGIN;
	INSERT INTO accounts (name) VALUES ('new') RETURNING id \gset
	UPDATE accounts SET name = name || '.' WHERE id = :old;
	INSERT INTO payments (account_id, amount) VALUES (:id, :id);
	WITH gone AS (DELETE FROM payments WHERE account_id = :old RETURNING account_id, amount)
	    INSERT INTO payments (account_id, amount) TABLE gone;
	COMMIT;
	SELECT 1 / (1 - count(*)) FROM stop;
	SQL
my $writers =
  IPC::Run::start([ qw(pgbench -n -c 3 -R 300 -T 600 -f), $script, $node->connstr('postgres') ],
	'>&', \my $output);

step($_) for 'ADD new_id bigint,', 'pg_relation_size', 'DROP FUNCTION shadow_id';
$node->await('SELECT count(*) > 20 FROM accounts WHERE id > 2 ^ 32');
$node->sql('INSERT INTO stop DEFAULT VALUES');
$writers->finish;

is_deeply(
	[ $output =~ /ERROR: +(.*)/g ],
	[ ('division by zero') x 3 ],
	'writers fail only when told to'
) or diag $output;
is($node->sql($files), $files_before, 'no table is rewritten');
is($node->sql(<<~'SQL'), '0|10000', 'every account has its key and its payment');
	SELECT count(*) FILTER (WHERE amount IS DISTINCT FROM id),
	       count(*) FILTER (WHERE rtrim(name, '.') = id::text)
	FROM accounts FULL JOIN payments ON account_id = id
	SQL
is( $node->sql(<<~'SQL'),
	SELECT pg_get_constraintdef(oid) FROM pg_constraint
	WHERE conrelid IN ('accounts'::regclass, 'payments'::regclass) AND contype <> 'n' ORDER BY 1
	SQL
	"FOREIGN KEY (account_id) REFERENCES accounts(id)\nPRIMARY KEY (id)",
	'the constraints are the old ones, and valid'
);
is($node->sql(q{SELECT count(*) FROM snowid_convert_plan('public')}),
	0, 'nothing is left to convert');

done_testing();
