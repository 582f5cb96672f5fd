/*
 * counters.h
 *		The shared counters: one for each length of tick and width of sequence.
 */
#ifndef SNOWID_COUNTERS_H
#define SNOWID_COUNTERS_H

#include "layout/layout.h"
#include "state/shared.h"

/* What the IDs of a counter's open tick carry, and since which value. */
typedef struct SnowidIdentity
{
	int worker_id;
	int datacenter_id;
	uint64 since;
} SnowidIdentity;

typedef struct SnowidPosition
{
	uint64 value;
	SnowidIdentity identity;
} SnowidPosition;

typedef union SnowidCounter
{
	struct
	{
		pg_atomic_uint64 next;			 /* only rises; see core/steps.h */
		pg_atomic_uint64 pace_offset_us; /* see snowid_core_delay_us() */
		pg_atomic_uint64 next_end_log_us;
		pg_atomic_uint32 lock; /* ties the identity to the value */
		SnowidIdentity identity;
	};
	char pad[PG_CACHE_LINE_SIZE];
} SnowidCounter;

extern SnowidPart snowid_counters_part;

extern SnowidCounter *snowid_counter_for(const SnowidLayout *layout);
extern int snowid_counter_number(const SnowidCounter *counter);
extern SnowidPosition snowid_counter_position(SnowidCounter *counter);
extern bool snowid_counter_swap(SnowidCounter *counter, uint64 expected,
								uint64 next,
								const SnowidIdentity *new_identity);
extern int64 snowid_counter_ms(int number, uint64 value);
extern int64 snowid_latest_tick_ms(void);

#endif
