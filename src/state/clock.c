/*
 * clock.c
 *		Reading clocks, and sleeping.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "storage/spin.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "core/belief.h"
#include "state/clock.h"

/* Bounds the delay of a cancel that arrives just before the sleep. */
#define MAX_NAP_US (10 * USECS_PER_MS)

/* A smaller step is doubted for under a millisecond. */
#define MIN_LOGGED_STEP_US USECS_PER_SEC

typedef struct ClockState
{
	slock_t mutex; /* guards the belief */
	SnowidBelief belief;
	pg_atomic_uint32 has_made_id;
	pg_atomic_uint64 last_clock_ms;
	pg_atomic_uint64 backward_steps;
} ClockState;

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

static void
initialize(void *memory)
{
	ClockState *shared = memory;
	int64 now_us = wall_us();

	SpinLockInit(&shared->mutex);
	shared->belief = snowid_core_first_belief(now_us, snowid_monotonic_us());
	pg_atomic_init_u32(&shared->has_made_id, false);
	pg_atomic_init_u64(&shared->last_clock_ms, 0);
	pg_atomic_init_u64(&shared->backward_steps, 0);
}

SnowidPart snowid_clock_part = {sizeof(ClockState), NULL, initialize};

static int64
wall_us_counting_steps_back(ClockState *shared)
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
		pg_atomic_fetch_add_u64(&shared->backward_steps, 1);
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

/* The believed Unix time; see core/belief.h. */
int64
snowid_believed_us(void)
{
	ClockState *shared = snowid_shared(&snowid_clock_part);

	/* In this order, a pause between the two looks like no forward step. */
	int64 now_us = wall_us_counting_steps_back(shared);
	int64 monotonic_us = snowid_monotonic_us();
	int64 doubted_before_us;
	int64 doubted_us;

	SpinLockAcquire(&shared->mutex);
	doubted_before_us = shared->belief.doubted_us;
	now_us = snowid_core_believe(&shared->belief, now_us, monotonic_us);
	doubted_us = shared->belief.doubted_us;
	SpinLockRelease(&shared->mutex);

	if (unlikely(doubted_before_us == 0 && doubted_us >= MIN_LOGGED_STEP_US))
		log_doubt(doubted_us);
	return now_us;
}

/*
 * The Unix time for IDs.  A reading that no ID was made under is no reason to
 * doubt the next one, so until the first ID this is simply the clock.
 */
int64
snowid_clock_us(void)
{
	ClockState *shared = snowid_shared(&snowid_clock_part);

	return likely(pg_atomic_read_u32(&shared->has_made_id))
			   ? snowid_believed_us()
			   : wall_us_counting_steps_back(shared);
}

/* Call with the reading that an ID was made under. */
void
snowid_clock_note_id(int64 clock_us)
{
	ClockState *shared = snowid_shared(&snowid_clock_part);
	SnowidBelief first;

	if (likely(pg_atomic_read_u32(&shared->has_made_id)))
		return;
	first = snowid_core_first_belief(clock_us, snowid_monotonic_us());
	SpinLockAcquire(&shared->mutex);
	first.known_us = shared->belief.known_us;
	if (!pg_atomic_exchange_u32(&shared->has_made_id, true))
		shared->belief = first;
	SpinLockRelease(&shared->mutex);
}

/*
 * Take an earlier run's mark for a time that has happened, unless it leads the
 * clock by more than that.  Our own marks must not count: each is ahead of the
 * time that we believe, and so would let a leap in bit by bit.
 */
void
snowid_clock_note_mark(int64 mark_ms, int64 max_lead_ms)
{
	ClockState *shared = snowid_shared(&snowid_clock_part);

	if (mark_ms - wall_us() / USECS_PER_MS > max_lead_ms)
		return;
	SpinLockAcquire(&shared->mutex);
	shared->belief.known_us =
		Max(shared->belief.known_us, mark_ms * USECS_PER_MS);
	SpinLockRelease(&shared->mutex);
}

/* The forward step that IDs did not follow at the last reading, or 0. */
int64
snowid_doubted_step_us(void)
{
	ClockState *shared = snowid_shared(&snowid_clock_part);
	int64 doubted_us;

	SpinLockAcquire(&shared->mutex);
	doubted_us = shared->belief.doubted_us;
	SpinLockRelease(&shared->mutex);
	return pg_atomic_read_u32(&shared->has_made_id) ? doubted_us : 0;
}

int64
snowid_backward_steps(void)
{
	ClockState *shared = snowid_shared(&snowid_clock_part);

	return snowid_atomic_read(&shared->backward_steps);
}

PG_FUNCTION_INFO_V1(snowid_believed_time);
Datum
snowid_believed_time(PG_FUNCTION_ARGS)
{
	PG_RETURN_TIMESTAMPTZ(snowid_ms_to_timestamp(0) + snowid_believed_us());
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
