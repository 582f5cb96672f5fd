/*
 * holds.h
 *		The transactions that hold the horizon back.
 */
#ifndef SNOWID_HOLDS_H
#define SNOWID_HOLDS_H

#include "utils/snapshot.h"

#include "horizon/hold.h"

extern SnowidPart snowid_holds_part;

/* Rises whenever a transaction that held the horizon ends in this backend. */
extern uint64 snowid_holds_ended;

typedef void (*SnowidHoldVisitor)(const SnowidHold *hold, void *context);

extern void snowid_watch_transactions(void);
extern void snowid_hold(int counter, SnowidPosition position, int64 id_ms);
extern bool snowid_visit_holds(Snapshot snapshot, SnowidHoldVisitor visit,
							   void *context);

#endif
