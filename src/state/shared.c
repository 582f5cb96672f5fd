/*
 * shared.c
 *		Creating and finding snowid's shared memory.
 *
 * The postmaster creates it if snowid is preloaded, and otherwise the first
 * backend that needs it.
 */
#include "postgres.h"

#include "access/twophase.h"

#include "base/compat.h"
#include "state/clock.h"
#include "state/segment.h"
#include "state/shared.h"

static SnowidShared *attached;
static void (*previous_request_hook)(void);
static shmem_startup_hook_type previous_startup_hook;

/* Transactions that end together are in no known order, so they need room too. */
uint64
snowid_ring_size(void)
{
	return SNOWID_ENDED_HOLDS + snowid_max_backends() + max_prepared_xacts;
}

static Size
open_holds_size(void)
{
	return offsetof(SnowidHolds, slots) +
		   (snowid_max_backends() + max_prepared_xacts) * sizeof(SnowidHold);
}

/* The holds follow the fixed part. */
static Size
shared_size(void)
{
	return CACHELINEALIGN(sizeof(SnowidShared)) + open_holds_size() +
		   snowid_ring_size() * sizeof(SnowidHold);
}

static SnowidHolds *
holds_of(SnowidShared *shared)
{
	return (SnowidHolds *) ((char *) shared +
							CACHELINEALIGN(sizeof(SnowidShared)));
}

/* The ring needs no clearing, since only what was written is read. */
static void
initialize_holds(SnowidHolds *holds)
{
	memset(holds, 0, open_holds_size());
	LWLockInitialize(&holds->lock, LWLockNewTrancheId("SnowidHorizon"));
	pg_atomic_init_u64(&holds->ended_count, 0);
}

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
	snowid_initialize_counters(shared->counters);
	pg_atomic_init_u64(&shared->floor_ms, 0);
	initialize_mark(&shared->mark);
	initialize_holds(holds_of(shared));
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
	RequestAddinShmemSpace(shared_size());
}

static void
create_at_startup(void)
{
	bool found;

	if (previous_startup_hook)
		previous_startup_hook();
	attached = ShmemInitStruct(SNOWID_SHARED_NAME, shared_size(), &found);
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
		attached = snowid_attach_segment(shared_size(), initialize);
	return attached;
}

SnowidHolds *
snowid_holds(void)
{
	return holds_of(snowid_shared());
}
