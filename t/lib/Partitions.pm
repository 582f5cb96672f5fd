# What the tests of snowid_maintain_partitions share.
package Partitions;

use strict;
use warnings;

use Exporter 'import';
use SnowidNode;
use Time::Local qw(timegm_posix);

our @EXPORT_OK = qw(start_on go_to create_table add_partition maintain partitions);

sub noon_offset
{
	my ($year, $month, $day) = split /-/, shift;

	return timegm_posix(0, 0, 12, $day, $month - 1, $year - 1900) - time;
}

# A primary whose clock says noon UTC on a date.  Takes SnowidNode's options.
sub start_on
{
	my ($date, %options) = @_;
	my $conf = "timezone = 'UTC'\n" . ($options{conf} // '');

	return SnowidNode->primary('main', %options, clock => noon_offset($date), conf => $conf);
}

# Restarts it at noon on another.
sub go_to
{
	my ($node, $date) = @_;

	return $node->restart_at(noon_offset($date));
}

# The statements for a table with a default partition, NAME_rest.
sub create_table
{
	my ($name, $columns) = @_;

	return <<~"SQL";
		CREATE TABLE $name (id bigint PRIMARY KEY DEFAULT snowid_next(), @{[ $columns // 'n int' ]})
		    PARTITION BY RANGE (id);
		CREATE TABLE ${name}_rest PARTITION OF $name DEFAULT;
		SQL
}

# The statement for a partition, PARENT_NAME.  A bound is a date or an expression.
sub add_partition
{
	my ($parent, $name, @bounds) = @_;
	my ($from, $to) = map { /^\d{4}-/ ? "snowid_min('$_')" : $_ } @bounds;

	return "CREATE TABLE ${parent}_$name PARTITION OF $parent FOR VALUES FROM ($from) TO ($to);";
}

# Runs the function after some other statements, and returns a line for each of its rows.
sub maintain
{
	my ($node, $arguments, $before) = @_;

	return $node->sql(<<~"SQL") =~ s/public\.//gr;
		SET client_min_messages = error;
		@{[ $before // '' ]};
		SELECT concat_ws(' ', action, partition, '(' || detail || ')')
		FROM snowid_maintain_partitions($arguments)
		SQL
}

# A table's partitions, in order.
sub partitions
{
	my ($node, $table) = @_;

	return $node->sql("SELECT string_agg(partition::text, ' ') FROM snowid_partitions('$table')");
}

1;
