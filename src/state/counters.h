/*
 * counters.h
 *		The shared counters: one for each length of tick and width of sequence.
 */
#ifndef SNOWID_COUNTERS_H
#define SNOWID_COUNTERS_H

#include "storage/spin.h"

#include "layout/layout.h"
#include "state/shared.h"

/* A counter's value, and the identity that its tick's IDs have. */
typedef struct SnowidPosition
{
	uint64 value;
	int worker_id;
	int datacenter_id;
} SnowidPosition;

typedef union SnowidCounter
{
	struct
	{
		pg_atomic_uint64 next;			 /* only rises; see core/steps.h */
		pg_atomic_uint64 pace_offset_us; /* see snowid_core_delay_us() */
		pg_atomic_uint64 next_end_log_us;

		/* The identity of the open tick.  The lock ties it to the value. */
		slock_t mutex;
		int worker_id;
		int datacenter_id;
	};
	char pad[PG_CACHE_LINE_SIZE];
} SnowidCounter;

extern SnowidPart snowid_counters_part;

extern SnowidCounter *snowid_counter_for(const SnowidLayout *layout);
extern int snowid_counter_number(const SnowidCounter *counter);
extern SnowidPosition snowid_counter_position(SnowidCounter *counter);
extern bool snowid_counter_swap(SnowidCounter *counter, uint64 expected,
								SnowidPosition next);
extern int64 snowid_latest_tick_ms(void);

/* Only then do the values of one counter sort as their IDs do. */
static inline bool
snowid_same_identity(SnowidPosition a, SnowidPosition b)
{
	return a.worker_id == b.worker_id && a.datacenter_id == b.datacenter_id;
}

#endif
