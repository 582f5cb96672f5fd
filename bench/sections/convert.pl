# Moving existing keys to snowid.
use strict;
use warnings;

use Harness qw(timed compare $scale);

sub convert
{
	my $rows = 1e6 * $scale;

	return compare(
		"`snowid_convert`, $rows rows",
		['ms'],
		map {
			my $table = "DROP TABLE IF EXISTS old; CREATE TABLE old (id $_ PRIMARY KEY, n int);
			             INSERT INTO old (n) SELECT generate_series(1, $rows);";
			"`$_`" =>
			  sub { (timed(q{SELECT snowid_convert('old', 'id')}, before => $table))[0] / 1e6 }
		} qw(serial bigserial)
	);
}

return (convert => \&convert);
