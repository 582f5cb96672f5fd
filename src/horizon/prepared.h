/*
 * prepared.h
 *		The holds of prepared transactions.
 */
#ifndef SNOWID_PREPARED_H
#define SNOWID_PREPARED_H

#include "utils/snapshot.h"

#include "horizon/hold.h"

extern SnowidPart snowid_prepared_part;

extern void snowid_prepare_hold(SnowidHold hold);
extern void snowid_recover_prepared(void);
extern bool snowid_knows_prepared(Snapshot snapshot, FullTransactionId xmax,
								  int64 since_us);

#endif
