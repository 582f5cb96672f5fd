/*
 * shared.c
 *		Creating and finding snowid's shared memory.
 *
 * The first backend to need it creates it.  It is small enough for the slack
 * that PostgreSQL leaves, so preloading is optional.
 */
#include "postgres.h"

#include "storage/shmem.h"

#include "base/compat.h"
#include "state/shared.h"

StaticAssertDecl(sizeof(SnowidShared) < 16000, "shared memory must stay small");

static const int64 tick_lengths_ms[SNOWID_TICK_KINDS] = {1, 10, 1000};

static void (*previous_request_hook)(void);

static void
request_space(void)
{
	if (previous_request_hook)
		previous_request_hook();
	RequestAddinShmemSpace(sizeof(SnowidShared));
}

void
snowid_request_shared(void)
{
	SNOWID_ON_SHMEM_REQUEST(request_space, previous_request_hook);
}

/* Must not fail: the next backend would find the memory and trust it. */
static void
initialize(SnowidShared *shared, int64 run_id)
{
	memset(shared, 0, sizeof(SnowidShared));
	for (int i = 0; i < SNOWID_COUNTERS; i++)
	{
		pg_atomic_init_u64(&shared->counters[i].next, 0);
		pg_atomic_init_u64(&shared->counters[i].pace_offset_us, 0);
		pg_atomic_init_u64(&shared->counters[i].next_end_log_us, 0);
	}
	shared->run_id = run_id;
	pg_atomic_init_u64(&shared->floor_ms, 0);
	pg_atomic_init_u64(&shared->mark_ms, 0);
	pg_atomic_init_u32(&shared->mark_loaded, false);
	LWLockInitialize(&shared->mark_lock, LWLockNewTrancheId("SnowidMark"));
	SpinLockInit(&shared->lease.mutex);
	pg_atomic_init_u64(&shared->last_clock_ms, 0);
	pg_atomic_init_u64(&shared->next_lead_log_us, 0);
	pg_atomic_init_u64(&shared->borrowed_ticks, 0);
	pg_atomic_init_u64(&shared->waits, 0);
	pg_atomic_init_u64(&shared->backward_clock_steps, 0);
	pg_atomic_init_u64(&shared->mark_writes, 0);
}

/* Positive, and far from any log_cnt that PostgreSQL itself would store. */
static int64
draw_run_id(void)
{
	uint64 bits;

	if (!pg_strong_random(&bits, sizeof(bits)))
		elog(ERROR, "could not generate a random number");
	return (int64) (bits >> 2) | (INT64CONST(1) << 61);
}

static SnowidShared *
attach(void)
{
	int64 run_id = draw_run_id();
	SnowidShared *shared;
	bool found;

	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	shared = ShmemInitStruct("snowid", sizeof(SnowidShared), &found);
	if (!found)
		initialize(shared, run_id);
	LWLockRelease(AddinShmemInitLock);

	LWLockRegisterTranche(shared->mark_lock.tranche, "SnowidMark");
	return shared;
}

SnowidShared *
snowid_shared(void)
{
	static SnowidShared *shared;

	if (unlikely(shared == NULL))
		shared = attach();
	return shared;
}

SnowidCounter *
snowid_counter_for(const SnowidLayout *layout)
{
	int index =
		(layout->sequence.bits - SNOWID_MIN_SEQUENCE_BITS) * SNOWID_TICK_KINDS;

	while (tick_lengths_ms[index % SNOWID_TICK_KINDS] != layout->tick_ms)
		index++;
	return &snowid_shared()->counters[index];
}

/* The start of the latest tick that any counter has opened. */
int64
snowid_latest_tick_ms(void)
{
	int64 latest_ms = 0;

	for (int i = 0; i < SNOWID_COUNTERS; i++)
	{
		int bits = SNOWID_MIN_SEQUENCE_BITS + i / SNOWID_TICK_KINDS;
		uint64 next = pg_atomic_read_u64(&snowid_shared()->counters[i].next);

		latest_ms = Max(latest_ms, (int64) (next >> bits) *
									   tick_lengths_ms[i % SNOWID_TICK_KINDS]);
	}
	return latest_ms;
}
