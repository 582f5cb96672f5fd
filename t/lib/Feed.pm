# The change feed of docs/polling.md, from its own text, and a consumer's copy of one table.
package Feed;

use strict;
use warnings;
use feature 'state';

use Docs qw(code_blocks);

# The block with that text, for that table.
sub _recipe
{
	my ($text, $table) = @_;

	state %blocks;
	return ($blocks{$text} //= code_blocks('docs/polling.md', 'sql', $text)) =~ s/orders/$table/gr;
}

# Creates the feed, and tables of (id, item) that it follows.
sub install
{
	my ($node, @tables) = @_;

	return $node->sql(
		join '',
		_recipe('CREATE SCHEMA feed', ''),
		map { _recipe('feed_rows', $_) } @tables
	);
}

sub publish
{
	my ($node) = @_;

	return $node->sql(_recipe('UPDATE feed.published', ''));
}

# Takes all the consumers of one table.
sub trim
{
	my ($node, @copies) = @_;

	# List::Util's min would compare them as floats.
	my ($position) = sort { $a <=> $b } map { $_->{position} } @copies;

	return $node->sql(_recipe('PREPARE trim', $copies[0]{table}) . "EXECUTE trim($position)");
}

sub full_copy
{
	my ($class, $node, $table) = @_;
	my ($position, @rows) = split /\n/, $node->sql(_recipe('feed.horizon() - 1', $table));

	return
	  bless { table => $table, position => $position, rows => { map { split /\|/, $_, 2 } @rows } },
	  $class;
}

# Applies one poll's changes, and returns their number.
sub poll
{
	my ($self, $node) = @_;
	my @changes = split /\n/,
	  $node->sql(_recipe('PREPARE next_changes', $self->{table})
		  . "EXECUTE next_changes($self->{position})");

	for (@changes)
	{
		($self->{position}, my ($key, $id, $item)) = split /\|/, $_, 4;
		if ($key eq '') { $self->{rows} = {} }
		elsif ($id eq '') { delete $self->{rows}{$key} }
		else { $self->{rows}{$key} = $item }
	}
	return scalar @changes;
}

# The copy, once it has caught up, as psql would print the table in the key's order.
sub rows
{
	my ($self, $node) = @_;

	1 while $self->poll($node);
	return join "\n", map { "$_|$self->{rows}{$_}" } sort { $a <=> $b } keys %{ $self->{rows} };
}

1;
