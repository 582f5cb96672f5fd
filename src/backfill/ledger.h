/*
 * ledger.h
 *		The record of the backfill slots that are used.
 */
#ifndef SNOWID_BACKFILL_LEDGER_H
#define SNOWID_BACKFILL_LEDGER_H

#include "utils/hsearch.h"
#include "utils/relcache.h"

#include "layout/layout.h"

typedef struct SnowidLedger
{
	const SnowidLayout *layout;
	int64 identity;
	int64 slots_per_tick;
	Relation table;
	Relation index;

	/* These last from one opening to the next. */
	Oid table_oid;
	Oid index_oid;
	HTAB *hints;
} SnowidLedger;

extern void snowid_ledger_open(SnowidLedger *ledger, MemoryContext context,
							   const SnowidLayout *layout, int64 identity);
extern bool snowid_ledger_take(const SnowidLedger *ledger, int64 *tick,
							   int64 last_tick, int64 *id);
extern void snowid_ledger_close(const SnowidLedger *ledger);

#endif
