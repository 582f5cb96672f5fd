# Random queries on a table's time, for t/planner/differential.pl.
#
# In a query, <table> stands for the table, and <time a> for the time of its alias a.
# <between a|from|to|> stands for snowid_between().
# The table "others" has values to join with, in the columns instant, local and day.
package Queries;

use strict;
use warnings;

use Exporter 'import';

our @EXPORT_OK = qw(pick chance random_query);

my @units = qw(microseconds milliseconds second minute hour hour day day day week month quarter
  year decade century millennium);
my %column_of = (timestamptz => 'instant', timestamp => 'local', date => 'day');
my %extremes = (
	timestamptz => [ 'infinity', '-infinity', '4713-01-01 BC', '294276-12-30' ],
	timestamp => [ 'infinity', '-infinity', '4714-11-24 BC', '294276-12-31 23:59:59.999999' ],
	date => [ 'infinity', '-infinity', '4714-11-24 BC', '5874897-12-31' ]
);

# What the query being made may use: its zone, its values by type, and its parameters so far.
my ($zone, $values, @parameters);

sub pick
{
	my (@choices) = @_;

	return $choices[ rand @choices ];
}

sub chance
{
	my ($probability) = @_;

	return rand() < $probability;
}

sub literal
{
	my ($type, $choices) = @_;
	my $text = $choices->[ rand @$choices ];

	return defined $text ? "'$text'::$type" : "NULL::$type";
}

# One of the choices as a literal, or now and then a parameter.
sub constant
{
	my ($type, $choices) = @_;

	return literal($type, $choices) if !chance(0.12);
	push @parameters, [ $type, $choices ];
	return '$' . @parameters . "::$type";
}

# The time of an alias, or something computed from it.
sub subject
{
	my ($alias) = @_;
	my $time = "<time $alias>";
	my $unit = sub { constant(text => \@units) };
	my $named = sub { constant(text => [ ($zone) x 16, qw(UTC EST MSK +05:45) ]) };
	my $local = sub { "($time AT TIME ZONE " . $named->() . ')' };

	return $time if chance(0.35);
	return pick(
		sub { "${time}::date" },
		sub { "${time}::date" },
		sub { "${time}::timestamp" },
		sub { "${time}::date::timestamp" },
		sub { 'date_trunc(' . $unit->() . ", $time)" },
		sub { 'date_trunc(' . $unit->() . ", $time)::date" },
		sub { 'date_trunc(' . $unit->() . ", $time)::timestamp" },
		sub { 'date_trunc(' . $unit->() . ", ${time}::date)" },
		sub { 'date_trunc(' . $unit->() . ", ${time}::timestamp)" },
		sub { 'date_trunc(' . $unit->() . ", $time, " . $named->() . ')' },
		sub { 'date_trunc(' . $unit->() . ", $time, " . $named->() . ')::date' },
		sub { 'date_trunc(' . $unit->() . ', ' . $local->() . ')' },
		sub { $local->() },
		sub { $local->() . '::date' }
	)->();
}

# Something to compare with, which may be a column of one of these aliases of "others".
sub value
{
	my ($type, @aliases) = @_;

	return pick(@aliases) . ".$column_of{$type}" if @aliases && chance(0.7);
	return constant($type, [ undef, @{ $extremes{$type} } ]) if chance(0.04);
	return "(SELECT $column_of{$type} FROM others WHERE n = " . int(rand 7) . ')' if chance(0.08);

	my $constant = constant($type, $values->{$type});

	# Like now(), this is not known until the query runs.
	return chance(0.1) ? "(CASE WHEN now() IS NOT NULL THEN $constant END)" : $constant;
}

sub comparison
{
	my ($alias, @aliases) = @_;
	my $type = pick(sort keys %column_of);
	my $operator = pick(qw(< <= = >= > < <= = >= > <>));
	my $value = sub { value($type, @aliases) };

	return
		subject($alias)
	  . pick(' ', ' ', ' NOT ')
	  . 'BETWEEN '
	  . pick('', 'SYMMETRIC ')
	  . $value->() . ' AND '
	  . $value->()
	  if chance(0.15);
	return "(<time $alias>, $alias.k) $operator (" . $value->() . ', 1)' if chance(0.04);
	return "<between $alias|" . join('|', map { value('timestamptz', @aliases) } 1, 2) . '|>'
	  if chance(0.04);
	return
		subject($alias)
	  . pick(' ', ' ', ' NOT ') . 'IN ('
	  . join(', ', map { $value->() } 0 .. rand 4) . ')'
	  if chance(0.06);
	return "<time $alias> IS " . pick('', 'NOT ') . 'NULL' if chance(0.04);
	return $value->() . " $operator " . subject($alias) if chance(0.3);
	return subject($alias) . " $operator " . $value->();
}

sub condition
{
	my (@aliases) = @_;

	return comparison(@aliases) if chance(0.7);
	return "$aliases[0].k = " . int(rand 3) . ' AND ' . comparison(@aliases) if chance(0.2);
	return '(' . condition(@aliases) . ') ' . pick('IS NULL', 'IS NOT TRUE', 'IS FALSE')
	  if chance(0.1);
	return 'NOT (' . condition(@aliases) . ')' if chance(0.25);
	return '(' . condition(@aliases) . pick(' AND ', ' OR ') . condition(@aliases) . ')';
}

sub sort_key
{
	my ($expression) = @_;

	return $expression . pick('', ' DESC') . pick('', '', '', ' NULLS FIRST', ' NULLS LAST');
}

# Each shape of query gives one column of numbers; these in no particular order.
my $pair = 'coalesce(a.n, -1) * 10 + coalesce(o.n, 9)';
my @unordered = (
	(sub { 'SELECT a.n FROM <table> a WHERE ' . condition('a') }) x 12,
	sub {
		"SELECT $pair FROM <table> a "
		  . pick('', 'LEFT', 'RIGHT')
		  . ' JOIN others o ON '
		  . condition('a', 'o');
	},
	sub { "SELECT $pair FROM <table> a, others o WHERE " . condition('a', 'o') },
	sub {
		"SELECT $pair FROM others o "
		  . pick('LEFT', 'FULL')
		  . ' JOIN <table> a ON a.k = o.n AND '
		  . condition('a', 'o')
		  . ' WHERE a.n IS NULL OR '
		  . condition('a');
	},
	sub {
		'SELECT o.n FROM others o WHERE '
		  . pick('', 'NOT')
		  . ' EXISTS (SELECT FROM <table> a WHERE '
		  . condition('a', 'o') . ')';
	},
	sub {
		'SELECT o.n * 1000 + (SELECT count(*) FROM <table> a WHERE '
		  . condition('a', 'o')
		  . ') FROM others o';
	},
	sub {
		'SELECT a.n * 1000 + b.n FROM <table> a JOIN <table> b ON '
		  . subject('a')
		  . pick(qw(< = >=))
		  . subject('b')
		  . ' WHERE b.n = '
		  . int(rand 100);
	},
	sub {
		'SELECT count(*) FROM <table> a GROUP BY <time a> HAVING '
		  . subject('a')
		  . pick(qw(< = >=))
		  . value(pick(sort keys %column_of));
	},
	sub {
		'SELECT a.n FROM <table> a ORDER BY '
		  . sort_key('<time a>')
		  . ' FETCH FIRST '
		  . int(rand 50)
		  . ' ROWS WITH TIES';
	},
	sub {
		my $order = sort_key('<time a>');
		"SELECT a.n * 1000 + rank() OVER (ORDER BY $order) FROM <table> a ORDER BY $order";
	},
	sub {
		'SELECT a.n * 1000 + count(*) OVER ('
		  . pick('', 'PARTITION BY a.k', 'PARTITION BY <time a>')
		  . ' ORDER BY '
		  . sort_key('<time a>')
		  . ') FROM <table> a WHERE '
		  . condition('a');
	},
	sub {
		'SELECT DISTINCT ON (a.k) a.n FROM <table> a ORDER BY '
		  . sort_key('a.k') . ', '
		  . sort_key('<time a>') . ', a.n';
	},
	sub {
		'SELECT extract(epoch FROM <time a>) * 1000 + count(*) FROM <table> a WHERE '
		  . condition('a')
		  . ' GROUP BY <time a> ORDER BY '
		  . sort_key('<time a>')
		  . ' LIMIT 9';
	},
	sub {
		'SELECT extract(epoch FROM '
		  . pick(qw(min max))
		  . '(<time a>)) FROM <table> a'
		  . (chance(0.7) ? ' WHERE ' . condition('a') : '');
	}
);
my @ordered = (
	sub { ('extract(epoch FROM <time a>)', sort_key('<time a>')) },
	sub { ('extract(epoch FROM <time a>)', 'a.k, ' . sort_key('<time a>')) },
	sub { ('a.n', sort_key('<time a>') . ', ' . sort_key('a.id') . ', a.n') },
	sub { ('a.n', sort_key('<time a>') . ', ' . sort_key('a.n')) },
	sub {
		('a.n', sort_key('a.k') . ', ' . sort_key('<time a>') . ', ' . sort_key('a.id') . ', a.n')
	},
	sub { ('a.n * 10 + generate_series(1, 2)', sort_key('<time a>') . ', a.n, 1') },
	sub { ('extract(epoch FROM <time a>)', sort_key('<time a>::date') . ', <time a>') }
);

sub summary_of
{
	my ($query) = @_;

	return
	  "SELECT cardinality(rows), hash_array(rows) FROM (SELECT ARRAY($query)::numeric[] OFFSET 0) s (rows)";
}

sub statement
{
	if (chance(0.2))
	{
		my ($output, $order) = pick(@ordered)->();
		my $from = pick(('<table> a') x 3, 'others o LEFT JOIN <table> a ON a.n % 20 = o.n * 4');
		my $filter = chance(0.5) ? 'WHERE ' . condition('a') : '';

		return summary_of("SELECT $output FROM $from $filter ORDER BY $order LIMIT "
			  . int(rand 200)
			  . ' OFFSET '
			  . int(rand 3));
	}
	if (chance(0.01))
	{
		return summary_of(
			'SELECT extract(epoch FROM x) FROM (SELECT DISTINCT <time a> FROM <table> a ORDER BY '
			  . sort_key(1)
			  . ' LIMIT 40) d (x)');
	}
	if (chance(0.02))
	{
		my $change = pick('DELETE FROM <table> a', 'UPDATE <table> a SET k = 7');

		return
			"WITH changed AS ($change WHERE a.id >= first_dated() AND "
		  . condition('a')
		  . ' RETURNING a.n) '
		  . summary_of('SELECT n FROM changed ORDER BY 1');
	}
	return summary_of('SELECT x FROM (' . pick(@unordered)->() . ') q (x) ORDER BY 1');
}

# Returns a statement that prints its count of rows and their hash.  If it has parameters,
# some lists of arguments follow.
sub random_query
{
	($zone, $values) = @_;
	@parameters = ();

	my $statement = statement();
	return $statement if !@parameters;
	return (
		$statement,
		map {
			join ', ',
			  map { literal(@$_) }
			  @parameters
		} 1 .. 8
	);
}

1;
