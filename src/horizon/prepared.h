/*
 * prepared.h
 *		Carrying a prepared transaction's hold across a restart or a promotion.
 */
#ifndef SNOWID_PREPARED_H
#define SNOWID_PREPARED_H

#include "nodes/pg_list.h"

#include "horizon/hold.h"

extern void snowid_lock_for_prepare(const SnowidHold *hold);
extern List *snowid_holds_from_locks(void);

#endif
