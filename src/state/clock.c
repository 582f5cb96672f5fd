/*
 * clock.c
 *		Reading clocks, and sleeping.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/compat.h"
#include "state/clock.h"
#include "state/shared.h"

/* Bounds the delay of a cancel that arrives just before the sleep. */
#define MAX_NAP_US (10 * USECS_PER_MS)

static int64
read_us(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * USECS_PER_SEC + now.tv_nsec / 1000;
}

/* Unix time.  Counts a backward step if it sees one. */
int64
snowid_clock_us(void)
{
	SnowidShared *shared = snowid_shared();

	/* Read first, so that a later reading by another backend is no step. */
	uint64 last_ms = pg_atomic_read_u64(&shared->last_clock_ms);
	int64 now_us;
	uint64 now_ms;

	pg_read_barrier();
	now_us = read_us(CLOCK_REALTIME);
	now_us = Max(now_us, 0);
	now_ms = now_us / USECS_PER_MS;

	if (now_ms != last_ms &&
		pg_atomic_compare_exchange_u64(&shared->last_clock_ms, &last_ms,
									   now_ms) &&
		now_ms < last_ms)
		pg_atomic_fetch_add_u64(&shared->backward_clock_steps, 1);
	return now_us;
}

int64
snowid_monotonic_us(void)
{
	return read_us(CLOCK_MONOTONIC);
}

/*
 * Sleep for at most "duration_us"; callers loop.  A latch would round up to
 * whole milliseconds, and so miss ticks.
 */
void
snowid_nap(int64 duration_us, SnowidWait reason)
{
	static uint32 events[SNOWID_WAIT_LEASE + 1];

	if (events[reason] == 0)
		events[reason] =
			WaitEventExtensionNew(reason == SNOWID_WAIT_TICK ? "SnowidTick"
															 : "SnowidLease");

	pgstat_report_wait_start(events[reason]);
	pg_usleep(Min(duration_us, MAX_NAP_US));
	pgstat_report_wait_end();
	CHECK_FOR_INTERRUPTS();
}
