# Keys that arrive without a mark, and how far a database's owner can move the server.
use strict;
use warnings;

use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main');

$node->sql('CREATE ROLE owner LOGIN; CREATE ROLE other LOGIN; CREATE DATABASE app OWNER owner');
$node->sql('CREATE EXTENSION snowid', 'app');

my %as = map { $_ => $node->connstr('app') . " user=$_" } qw(owner other);

sub as_owner
{
	my ($sql) = @_;

	return $node->safe_psql('app', $sql, connstr => $as{owner});
}

as_owner(<<~'SQL');
	CREATE DOMAIN key AS bigint DEFAULT snowid_next('js53');
	CREATE TABLE "odd ""name""" ("the key" bigint DEFAULT snowid_next());
	CREATE TABLE small (id key);
	CREATE TABLE parted (id bigint DEFAULT snowid_next('sonyflake')) PARTITION BY RANGE (id);
	CREATE TABLE part (id bigint);
	ALTER TABLE parted ATTACH PARTITION part DEFAULT;
	CREATE TABLE unrelated AS SELECT 9e18::bigint AS id;
	CREATE TABLE negative (id bigint DEFAULT snowid_next());
	INSERT INTO negative VALUES (-1);
	SQL

subtest 'keys from a server that was ahead' => sub {
	my $seconds = 0;

	for my $case ([ '"odd ""name"""', 'default' ], [ 'small', 'js53' ], [ 'part', 'sonyflake' ])
	{
		my ($table, $layout) = @$case;

		$seconds += 15;
		my $key = as_owner(
			"INSERT INTO $table VALUES (snowid_max(now() + '$seconds s', '$layout')) RETURNING *");
		as_owner('SELECT snowid_raise_mark()');
		$node->crash if $layout eq 'js53';
		$node->continues_after($key, "are passed in $table", database => 'app', layout => $layout);
	}
};

subtest 'a key just ahead, under the present mark' => sub {
	is(as_owner(<<~'SQL'), 't', 'is passed too');
		INSERT INTO negative VALUES (snowid_max(snowid_time(snowid_next()) + '2 ms')) RETURNING id AS key \gset
		SELECT snowid_raise_mark() \gset
		SELECT snowid_next() > :key;
		SQL
};

subtest 'refusals' => sub {
	$node->fails_with(
		'SELECT snowid_raise_mark()',
		'42501',
		qr/permission denied/,
		'another role',
		connstr => $as{other}
	);

	like(
		($node->psql('app', 'BEGIN READ ONLY; SELECT snowid_raise_mark()'))[2],
		qr/in a read-only transaction/,
		'a read-only transaction'
	);

	as_owner(q{INSERT INTO small VALUES (snowid_min(now() + '1 hour', 'js53'))});
	$node->fails_with(
		'SELECT snowid_raise_mark()',
		'55000',
		qr/public\.small \(id\).*too far ahead/,
		"an owner's key an hour ahead",
		connstr => $as{owner}
	);
	is($node->status(q{ahead < '1 min'}, 'app'), 't', 'which moves nothing');
	$node->sql('SELECT snowid_raise_mark()', 'app');
	is($node->status(q{ahead > '59 min'}, 'app'), 't', 'but a superuser may pass it');

	as_owner(q{INSERT INTO small VALUES (snowid_min(now() + '1 year', 'js53'))});
	$node->fails_with(
		'SELECT snowid_raise_mark()',
		'55000',
		qr/too far ahead/,
		'a key a year ahead',
		database => 'app'
	);
	as_owner('INSERT INTO small VALUES (9e18)');
	$node->fails_with(
		'SELECT snowid_raise_mark()',
		'22003',
		qr/small.*outside layout/,
		'a key outside its layout',
		database => 'app'
	);
};

done_testing();
