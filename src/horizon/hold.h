/*
 * hold.h
 *		A lower bound on the IDs of one transaction, or of several that have
 *ended.
 */
#ifndef SNOWID_HOLD_H
#define SNOWID_HOLD_H

#include "access/transam.h"

#include "state/counters.h"

#define SNOWID_HELD_COUNTERS 3

typedef struct SnowidHold
{
	Oid database; /* invalid for several */

	/* The least value from each of the first few counters, and a time for
	 * others. */
	uint8 count;
	uint8 counters[SNOWID_HELD_COUNTERS];
	uint64 values[SNOWID_HELD_COUNTERS];
	int64 others_ms;

	/* What shows that it has ended; at most one of the two is valid. */
	FullTransactionId xid;
	FullTransactionId later_xid; /* the next to be assigned, after its end */
	int64 ended_us;				 /* by the monotonic clock, and not before */
} SnowidHold;

/* Make a hold cover a counter's value.  False if it did so already. */
static inline bool
snowid_lower_hold(SnowidHold *hold, int counter, uint64 value)
{
	int i = 0;

	while (i < hold->count && hold->counters[i] != counter)
		i++;
	if (i == SNOWID_HELD_COUNTERS)
	{
		if (hold->others_ms <= snowid_counter_ms(counter, value))
			return false;
		hold->others_ms = snowid_counter_ms(counter, value);
		return true;
	}
	if (i == hold->count)
		hold->counters[hold->count++] = counter;
	else if (hold->values[i] <= value)
		return false;
	hold->values[i] = value;
	return true;
}

static inline int64
snowid_hold_earliest_ms(const SnowidHold *hold)
{
	int64 ms = hold->others_ms;

	for (int i = 0; i < hold->count; i++)
		ms = Min(ms, snowid_counter_ms(hold->counters[i], hold->values[i]));
	return ms;
}

/* For a transaction ID that is no later than "next". */
static inline FullTransactionId
snowid_widen_xid(TransactionId xid, FullTransactionId next)
{
	return FullTransactionIdFromU64(U64FromFullTransactionId(next) -
									(uint32) (XidFromFullTransactionId(next) -
											  xid));
}

#endif
