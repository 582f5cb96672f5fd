/*
 * clock.c
 *		Reading clocks, and sleeping.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "state/clock.h"
#include "state/shared.h"

/* Bounds the delay of a cancel that arrives just before the sleep. */
#define MAX_NAP_US (10 * USECS_PER_MS)

/* A smaller step is doubted for under a millisecond. */
#define MIN_LOGGED_STEP_US USECS_PER_SEC

static int64
read_us(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * USECS_PER_SEC + now.tv_nsec / 1000;
}

static int64
wall_us(void)
{
	int64 now_us = read_us(CLOCK_REALTIME);

	return Max(now_us, 0);
}

static int64
wall_us_counting_steps_back(SnowidShared *shared)
{
	/* Read first, so that a later reading by another backend is no step. */
	SnowidExpected last_ms = pg_atomic_read_u64(&shared->last_clock_ms);
	int64 now_us;
	uint64 now_ms;

	pg_read_barrier();
	now_us = wall_us();
	now_ms = now_us / USECS_PER_MS;

	if (now_ms != last_ms &&
		pg_atomic_compare_exchange_u64(&shared->last_clock_ms, &last_ms,
									   now_ms) &&
		now_ms < last_ms)
		pg_atomic_fetch_add_u64(&shared->backward_clock_steps, 1);
	return now_us;
}

static void
log_doubt(int64 step_us)
{
	ereport(LOG,
			errmsg("snowid doubts a forward clock step of %.3f seconds",
				   (double) step_us / USECS_PER_SEC),
			errdetail("IDs follow the monotonic clock for up to %.3f seconds, and then the step if it stands.",
					  (double) snowid_core_doubt_us(step_us) / USECS_PER_SEC),
			errhint("Check the system clock."), errhidestmt(true));
}

/* The believed Unix time; see core_clock.h. */
int64
snowid_clock_us(void)
{
	SnowidShared *shared = snowid_shared();

	/* In this order, a pause between the two looks like no forward step. */
	int64 now_us = wall_us_counting_steps_back(shared);
	int64 monotonic_us = snowid_monotonic_us();
	int64 doubted_before_us;
	int64 doubted_us;

	SpinLockAcquire(&shared->belief_mutex);
	doubted_before_us = shared->belief.doubted_us;
	now_us = snowid_core_believe(&shared->belief, now_us, monotonic_us);
	doubted_us = shared->belief.doubted_us;
	SpinLockRelease(&shared->belief_mutex);

	if (unlikely(doubted_before_us == 0 && doubted_us >= MIN_LOGGED_STEP_US))
		log_doubt(doubted_us);
	return now_us;
}

/* The forward step that the last reading doubted, or 0. */
int64
snowid_doubted_step_us(void)
{
	SnowidShared *shared = snowid_shared();
	int64 doubted_us;

	SpinLockAcquire(&shared->belief_mutex);
	doubted_us = shared->belief.doubted_us;
	SpinLockRelease(&shared->belief_mutex);
	return doubted_us;
}

void
snowid_forget_backward_steps(void)
{
	SnowidShared *shared = snowid_shared();

	SpinLockAcquire(&shared->belief_mutex);
	shared->belief.highest_offset_us = shared->belief.offset_us;
	SpinLockRelease(&shared->belief_mutex);
}

SnowidBelief
snowid_first_belief(void)
{
	int64 now_us = wall_us();

	return snowid_core_first_belief(now_us, snowid_monotonic_us());
}

PG_FUNCTION_INFO_V1(snowid_believed_time);
Datum
snowid_believed_time(PG_FUNCTION_ARGS)
{
	PG_RETURN_TIMESTAMPTZ(snowid_ms_to_timestamp(0) + snowid_clock_us());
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
	static const char *const names[] pg_attribute_unused() = {
		"SnowidTick", "SnowidMark", "SnowidLease"};
	static uint32 events[lengthof(names)];

	if (events[reason] == 0)
		events[reason] = WaitEventExtensionNew(names[reason]);

	pgstat_report_wait_start(events[reason]);
	pg_usleep(Min(duration_us, MAX_NAP_US));
	pgstat_report_wait_end();
	CHECK_FOR_INTERRUPTS();
}
