/*
 * hold.h
 *		What one transaction says about its IDs.
 */
#ifndef SNOWID_HOLD_H
#define SNOWID_HOLD_H

#include "access/transam.h"

#include "state/counters.h"

/*
 * A lower bound on the IDs of one transaction: exact for the first counter and
 * identity that it drew with, and a time for all others.
 */
typedef struct SnowidHold
{
	Oid database; /* invalid in an empty slot */
	int counter;
	SnowidPosition first;
	int64 first_ms;
	int64 others_ms;
	FullTransactionId xid;		 /* where known */
	FullTransactionId later_xid; /* in the ring: the next after its end */
	int pid;					 /* 0 for a prepared transaction */
	LocalTransactionId local_xid;
	bool attended; /* its backend will report its end */
} SnowidHold;

static inline int64
snowid_hold_earliest_ms(const SnowidHold *hold)
{
	return Min(hold->first_ms, hold->others_ms);
}

/* For a transaction ID that has been assigned, or is next. */
static inline FullTransactionId
snowid_widen_xid(TransactionId xid)
{
	FullTransactionId next = ReadNextFullTransactionId();

	return FullTransactionIdFromU64(U64FromFullTransactionId(next) -
									(uint32) (XidFromFullTransactionId(next) -
											  xid));
}

#endif
