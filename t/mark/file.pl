# A mark file, or a mark's sequence, that is missing, damaged or out of reach.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use SnowidNode;
use Test::More;

my $node = SnowidNode->primary('main', clock => 0);
my $file = $node->mark_file;
my @slot_offsets = (0, 4096);

# Its own mark is always out of date, so only the file protects it.
$node->add_database('second');

sub overwrite
{
	my ($path, $offset, $bytes) = @_;

	open my $handle, '+<:raw', $path or die "could not open $path: $!\n";
	seek $handle, $offset, 0;
	print {$handle} $bytes;
	return close $handle;
}

sub corrupt
{
	my (@offsets) = @_;

	return scalar grep { overwrite($file, $_, pack 'q', 1) } @offsets;
}

# Generates, then restarts with the clock behind and the file damaged.  Returns the last ID.
sub restart_after
{
	my ($damage) = @_;

	$node->leap;
	my $id = $node->fill;
	$node->stop;
	$damage->() or die "could not damage $file: $!\n";
	$node->set_clock(0);
	$node->start;
	return $id;
}

subtest 'missing' => sub {
	my $id = restart_after(sub { unlink $file });
	cmp_ok($node->next_id(undef, 'second'), '<', $id, 'looks like a first start');
	$node->continues_after($id, "so only a database's own mark protects it");

	unlink $file or die "could not remove $file: $!\n";
	$id = restart_after(sub { -e $file });
	$node->continues_after($id, 'a running server writes it again', database => 'second');
};

subtest 'one slot left' => sub {
	my %damages = (
		'the first corrupt' => sub { corrupt($slot_offsets[0]) },
		'the second corrupt' => sub { corrupt($slot_offsets[1]) },
		'the second cut off' => sub { truncate $file, $slot_offsets[1] }
	);

	$node->continues_after(restart_after($damages{$_}), $_, database => 'second')
	  for sort keys %damages;
};

subtest 'an old slot, with damage that reads as a later reset' => sub {
	my $old_slot = substr slurp_file($file), $slot_offsets[1];

	substr $old_slot, 16, 8, pack 'q', 2**50;
	$node->continues_after(
		restart_after(sub { overwrite($file, $slot_offsets[1], $old_slot) }),
		'loses to the other',
		database => 'second'
	);
};

subtest 'no slot left' => sub {
	my %damages = (
		'both corrupt' => sub { corrupt(@slot_offsets) },
		'cut short' => sub { truncate $file, 10 },
		'empty' => sub { truncate $file, 0 }
	);

	for my $name (sort keys %damages)
	{
		my $id = restart_after($damages{$name});
		my $mark = $node->database_mark;

		$node->fails_with("SELECT $_", 'XX001', qr/is corrupt/, "$name: SELECT $_ fails")
		  for 'snowid_next()', '* FROM snowid_status';
		is($node->database_mark, $mark, "$name: the database's mark stays");
		unlink $file or die "could not remove $file: $!\n";
		$node->continues_after($id, "$name: removing it needs no restart");
	}
};

subtest 'unreadable' => sub {
	my $id = restart_after(sub { chmod 0, $file });

	$node->fails_with('SELECT snowid_next()', '42501', qr/could not open/, 'is an error');
	chmod 0600, $file;
	$node->continues_after($id, 'until it can be read', database => 'second');
};

subtest 'no room for a new file' => sub {
	my $id = restart_after(sub { 1 });

	chmod 0500, $node->data_dir;
	$node->continues_after($id, 'is no obstacle', database => 'second');
	chmod 0700, $node->data_dir;
};

subtest 'unwritable' => sub {
	$node->restart_at(365 * 86_400);
	my $marks = $node->marks;

	chmod 0400, $file;
	$node->fails_with(
		'SELECT snowid_next()',
		'42501',
		qr/could not open/,
		"is an error on attempt $_"
	) for 1, 2;
	$node->set_clock(0);
	is($node->marks, $marks, 'which moves no mark');
	is($node->status(q{ahead < '1 day'}), 't', 'and no counter');

	chmod 0600, $file;
	$node->continues_after(
		restart_after(sub { 1 }),
		'until it can be written',
		database => 'second'
	);
};

subtest "a sequence's page that is not one" => sub {
	my $path = $node->sql(q{SELECT pg_relation_filepath('snowid_internal.mark')}, 'second');

	# PostgreSQL takes a page of zeroes for a new one, whatever its checksum.
	$node->stop;
	overwrite($node->data_dir . "/$path", 0, "\0" x 8192);
	$node->start;
	$node->fails_with('SELECT snowid_next()',
		'XX001', qr/is corrupt/, 'is an error', database => 'second');
	ok($node->next_id, 'in that database alone');
};

done_testing();
