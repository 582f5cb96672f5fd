# snowid and its peers, as a column's default would call them.
package Generators;

use strict;
use warnings;

use Exporter 'import';
use Harness qw(sql settle $scale);
use List::Util qw(max);

our @EXPORT_OK = qw(generators counting new_table set_drift usual_drift_ms install_generators);

my ($has_pgedge) = sql(q{SELECT 1 FROM pg_available_extensions WHERE name = 'snowflake'});
my ($has_uuidv7) = sql(q{SELECT 1 FROM pg_proc WHERE proname = 'uuidv7' LIMIT 1});

my %call = (
	floor => 'floor_next()',
	'`snowid_next()`' => 'snowid_next()',
	"`snowid_next('tsid')`" => "snowid_next('tsid')",
	'`nextval`, CACHE 1000' => "nextval('cached')",
	'`nextval`' => "nextval('plain')",
	'`bigserial`' => "nextval('plain')",
	'`gen_random_uuid()`' => 'gen_random_uuid()',
	$has_pgedge ? ('pgEdge snowflake' => "snowflake.nextval('edge')") : (),
	$has_uuidv7 ? ('`uuidv7()`' => 'uuidv7()') : ()
);

# Cases that run $measure on each named generator that this server has.
sub generators
{
	my ($measure, @names) = @_;

	return map {
		my $expression = $call{$_};
		$_ => sub { settle(); $measure->($expression) }
	} grep { $call{$_} } @names;
}

sub counting
{
	my ($expression, $rows) = @_;

	return "SELECT count($expression) FROM (SELECT generate_series(1, $rows)) g";
}

sub set_drift
{
	my ($drift) = @_;

	return sql(
		"LOAD 'snowid'; ALTER SYSTEM SET snowid.max_drift = '$drift'; SELECT pg_reload_conf();");
}

sub new_table
{
	my ($expression) = @_;
	my $type = $expression =~ /uuid/ ? 'uuid' : 'bigint';

	return <<~"SQL";
		DROP TABLE IF EXISTS keyed;
		CREATE TABLE keyed (id $type PRIMARY KEY DEFAULT $expression, n int);
		CHECKPOINT;
		SQL
}

# Larger runs get a larger allowance, so that they measure the same thing.
sub usual_drift_ms
{
	return 5000 * max($scale, 1);
}

sub install_generators
{
	for my $host (@ENV{qw(PGHOST MEMBER_HOST SLOW_HOST LARGE_HOST)})
	{
		local $ENV{PGHOST} = $host;
		sql('CREATE EXTENSION snowid');
		set_drift(usual_drift_ms());
	}
	return sql(<<~'SQL' . ($has_pgedge ? 'CREATE EXTENSION snowflake;' : ''));
		CREATE FUNCTION floor_next() RETURNS bigint AS 'floor' LANGUAGE c;
		CREATE FUNCTION floor_of(anyelement) RETURNS bigint AS 'floor' LANGUAGE c STRICT;
		CREATE SEQUENCE plain;
		CREATE SEQUENCE cached CACHE 1000;
		CREATE SEQUENCE edge;
		SQL
}

1;
