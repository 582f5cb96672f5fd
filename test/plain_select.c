/*
 * plain_select.c
 *		Preload this before libfaketime, to keep select() from it.
 *
 * libfaketime stops faking while its select() runs.  Up to PostgreSQL 15, the
 * postmaster forks workers from a signal handler that interrupts select(), so
 * they would see the true time for good.
 */
#include <dlfcn.h>
#include <sys/select.h>

int
select(int count, fd_set *read, fd_set *write, fd_set *except,
	   struct timeval *timeout)
{
	static __typeof__(select) *real;

	if (real == 0)
		real = dlsym(dlopen("libc.so.6", RTLD_LAZY), "select");
	return real(count, read, write, except, timeout);
}
