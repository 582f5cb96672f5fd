# snowid_horizon(), beside 500 connections.
use strict;
use warnings;

use Harness qw(sql timed compare write_file $scale);

sub horizon
{
	my $calls = 50_000 * $scale;

	# Each call has a transaction of its own, so that no answer is remembered.
	my $loop = sub {
		(   timed(
				"DO \$\$ DECLARE id bigint; BEGIN FOR i IN 1 .. $calls LOOP id := $_[0]; COMMIT; END LOOP; END \$\$"
			)
		  )[0] /
		  $calls / 1e3;
	};

	for my $case ([ 'idle', 'SELECT 1' ],
		[ 'each in a transaction that holds it back', 'BEGIN; SELECT snowid_next()' ])
	{
		my ($state, $sql) = @$case;
		my $script = write_file("$ENV{WORK}/crowd.sql", "$sql;\n\\sleep 600 s\n");
		my $crowd = fork // die "could not fork: $!\n";

		exec qw(pgbench -n -c 500 -t 1 -f), $script if $crowd == 0;
		sleep 1
		  until (
			sql(q{SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgbench' AND query ~ '^SELECT'}
			)
		  )[0] == 500;
		compare(
			"500 connections, $state", ['us a transaction'],
			'floor' => sub { $loop->('floor_next()') },
			'`snowid_horizon()`' => sub { $loop->('snowid_horizon()') }
		);
		kill 'TERM', $crowd;
		waitpid $crowd, 0;
		sleep 2;
	}
	return;
}

return (horizon => \&horizon);
