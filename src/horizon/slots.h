/*
 * slots.h
 *		Where holds are kept: a slot for each backend and each prepared
 *transaction.
 */
#ifndef SNOWID_SLOTS_H
#define SNOWID_SLOTS_H

#include "horizon/hold.h"

#define SNOWID_ENDED_HOLDS 16

typedef enum SnowidSlotState
{
	SNOWID_SLOT_EMPTY,
	SNOWID_SLOT_ATTENDED,	/* its backend will report the transaction's end */
	SNOWID_SLOT_BY_WORKERS, /* made for a leader that has drawn no ID itself */
	SNOWID_SLOT_PREPARED
} SnowidSlotState;

typedef struct SnowidSlot
{
	pg_atomic_uint32 lock; /* see state/seqlock.h */
	SnowidSlotState state;
	int pid;
	LocalTransactionId local_xid;
	SnowidHold open;
	SnowidHold ended[SNOWID_ENDED_HOLDS]; /* the latest first */
} SnowidSlot;

extern SnowidPart snowid_slots_part;

extern SnowidSlot *snowid_use_slot(int index);
extern int snowid_next_used_slot(int after);
extern uint32 snowid_read_slot(int index, int ended_count, SnowidSlot *copy);
extern void snowid_end_hold(SnowidSlot *slot, int64 now_us);
extern bool snowid_hold_is_over(int index, const SnowidSlot *copy);
extern bool snowid_vacate_slot(int index);

#endif
