/*
 * holds.h
 *		The transactions that hold the horizon back.
 */
#ifndef SNOWID_HOLDS_H
#define SNOWID_HOLDS_H

#include "nodes/pg_list.h"
#include "utils/snapshot.h"

#include "state/shared.h"

/* Rises whenever a transaction that held the horizon ends in this backend. */
extern uint64 snowid_holds_ended;

typedef void (*SnowidHoldVisitor)(const SnowidHold *hold, void *context);

extern void snowid_watch_transactions(void);
extern void snowid_hold(int counter, SnowidPosition position, int64 id_ms);
extern bool snowid_visit_holds(Snapshot snapshot, SnowidHoldVisitor visit,
							   void *context);

/* Only then do the values of one counter sort as their IDs do. */
static inline bool
snowid_same_identity(SnowidPosition a, SnowidPosition b)
{
	return a.worker_id == b.worker_id && a.datacenter_id == b.datacenter_id;
}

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

/* prepared.c */
extern void snowid_lock_for_prepare(const SnowidHold *hold);
extern List *snowid_holds_from_locks(void);

#endif
