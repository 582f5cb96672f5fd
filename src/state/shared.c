/*
 * shared.c
 *		Creating and finding snowid's shared memory.
 *
 * The postmaster creates it if snowid is preloaded, and otherwise the first
 * backend that needs it.
 */
#include "postgres.h"

#include "base/compat.h"
#include "layout/type.h"
#include "state/clock.h"
#include "state/segment.h"
#include "state/shared.h"

static const int64 tick_lengths_ms[SNOWID_TICK_KINDS] = {1, 10, 100, 1000};

static SnowidShared *attached;
static void (*previous_request_hook)(void);
static shmem_startup_hook_type previous_startup_hook;

static void
initialize_mark(SnowidMarkState *mark)
{
	mark->run_id = snowid_random();
	LWLockInitialize(&mark->file_lock, LWLockNewTrancheId("SnowidMark"));
	pg_atomic_init_u32(&mark->file_loaded, false);
	pg_atomic_init_u32(&mark->resets_loaded, false);
	pg_atomic_init_u64(&mark->mark_ms, 0);
	pg_atomic_init_u64(&mark->sync_ms, 0);
	pg_atomic_init_u64(&mark->writes, 0);
	pg_atomic_init_u32(&mark->era, 0);
	SpinLockInit(&mark->mutex);
}

/* Must not fail: the next backend would find the memory and trust it. */
static void
initialize(void *memory)
{
	SnowidShared *shared = memory;

	memset(shared, 0, sizeof(SnowidShared));
	for (int i = 0; i < SNOWID_COUNTERS; i++)
	{
		pg_atomic_init_u64(&shared->counters[i].next, 0);
		pg_atomic_init_u64(&shared->counters[i].pace_offset_us, 0);
		pg_atomic_init_u64(&shared->counters[i].next_end_log_us, 0);
	}
	pg_atomic_init_u64(&shared->floor_ms, 0);
	initialize_mark(&shared->mark);
	SpinLockInit(&shared->lease.mutex);
	SpinLockInit(&shared->belief_mutex);
	shared->belief = snowid_first_belief();
	pg_atomic_init_u64(&shared->last_clock_ms, 0);
	pg_atomic_init_u64(&shared->next_lead_log_us, 0);
	pg_atomic_init_u64(&shared->borrowed_ticks, 0);
	pg_atomic_init_u64(&shared->waits, 0);
	pg_atomic_init_u64(&shared->backward_clock_steps, 0);
}

static void
request_space(void)
{
	if (previous_request_hook)
		previous_request_hook();
	RequestAddinShmemSpace(sizeof(SnowidShared));
}

static void
create_at_startup(void)
{
	bool found;

	if (previous_startup_hook)
		previous_startup_hook();
	attached =
		ShmemInitStruct(SNOWID_SHARED_NAME, sizeof(SnowidShared), &found);
	if (!found)
		initialize(attached);
}

void
snowid_request_shared(void)
{
	SNOWID_ON_SHMEM_REQUEST(request_space, previous_request_hook);
	previous_startup_hook = shmem_startup_hook;
	shmem_startup_hook = create_at_startup;
}

SnowidShared *
snowid_shared(void)
{
	if (unlikely(attached == NULL))
		attached = snowid_attach_segment(sizeof(SnowidShared), initialize);
	return attached;
}

SnowidCounter *
snowid_counter_for(const SnowidLayout *layout)
{
	int width = layout->sequence.bits - SNOWID_MIN_SEQUENCE_BITS;

	for (int kind = 0; kind < SNOWID_TICK_KINDS; kind++)
	{
		if (tick_lengths_ms[kind] == layout->tick_ms)
			return &snowid_shared()->counters[width * SNOWID_TICK_KINDS + kind];
	}
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot generate IDs in layout \"%s\"",
				   snowid_layout_name(layout)),
			errdetail("A layout with that tick can only be read."),
			errhint("Use a tick of 1ms, 10ms, 100ms or 1s."));
	pg_unreachable();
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

/*
 * For a reset.  The era is a value long past that no counter has held, so every
 * swap that was prepared before the reset fails.
 */
void
snowid_restart_counters(uint32 era)
{
	for (int i = 0; i < SNOWID_COUNTERS; i++)
		pg_atomic_exchange_u64(&snowid_shared()->counters[i].next, era);
}
