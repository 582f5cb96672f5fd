/*
 * shared.h
 *		Everything that snowid keeps in shared memory.
 *
 * Locking: counters and statistics are atomics.  The mark file's lock is held
 * across a sync, so nothing else may need it, and no relation is opened under
 * it.  The marks, the lease, the belief and each counter have a spinlock, never
 * nested.  The holds have an LWLock, under which PostgreSQL's own may be taken.
 */
#ifndef SNOWID_SHARED_H
#define SNOWID_SHARED_H

#include "port/atomics.h"
#include "storage/spin.h"

#include "layout/layout.h"
#include "state/core_clock.h"
#include "state/shared_holds.h"
#include "state/shared_lease.h"
#include "state/shared_mark.h"

#define SNOWID_TICK_KINDS 4
#define SNOWID_COUNTERS                                                        \
	(SNOWID_TICK_KINDS *                                                       \
	 (SNOWID_MAX_SEQUENCE_BITS - SNOWID_MIN_SEQUENCE_BITS + 1))

/* Layouts with the same tick and sequence width share one. */
typedef union SnowidCounter
{
	struct
	{
		pg_atomic_uint64 next;			 /* see core.h */
		pg_atomic_uint64 pace_offset_us; /* see snowid_core_delay_us() */
		pg_atomic_uint64 next_end_log_us;

		/* The identity of the open tick.  The lock ties it to the value. */
		slock_t mutex;
		int worker_id;
		int datacenter_id;
	};
	char pad[PG_CACHE_LINE_SIZE];
} SnowidCounter;

typedef struct SnowidShared
{
	SnowidCounter counters[SNOWID_COUNTERS];

	/* No new ID is earlier than this.  Changed under the marks' spinlock. */
	pg_atomic_uint64 floor_ms;

	SnowidMarkState mark;
	SnowidLease lease;

	slock_t belief_mutex;
	SnowidBelief belief;

	pg_atomic_uint64 last_clock_ms;
	pg_atomic_uint64 next_lead_log_us;
	pg_atomic_uint64 borrowed_ticks;
	pg_atomic_uint64 waits;
	pg_atomic_uint64 backward_clock_steps;
} SnowidShared;

extern void snowid_request_shared(void);
extern SnowidShared *snowid_shared(void);
extern SnowidHolds *snowid_holds(void);
extern uint64 snowid_ring_size(void);

/* counters.c */
extern void snowid_initialize_counters(SnowidCounter *counters);
extern SnowidCounter *snowid_counter_for(const SnowidLayout *layout);
extern int snowid_counter_number(const SnowidCounter *counter);
extern SnowidPosition snowid_counter_position(SnowidCounter *counter);
extern bool snowid_counter_swap(SnowidCounter *counter, uint64 expected,
								SnowidPosition next);
extern int64 snowid_latest_tick_ms(void);
extern void snowid_restart_counters(uint32 era);

static inline int64
snowid_atomic_read(pg_atomic_uint64 *atomic)
{
	return (int64) pg_atomic_read_u64(atomic);
}

#endif
