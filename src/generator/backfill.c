/*
 * backfill.c
 *		snowid_at(): new IDs for past times, from the backfill slice.
 *
 * Number the backfill slots of all ticks in one row; a call takes the first
 * free slot from its tick on.  A row (first_id, taken) in the table
 * snowid_internal.backfill says that "taken" slots are used, counting from the
 * tick whose first slot is the ID "first_id".  That ID holds the worker's
 * identity, so rows from different servers never meet.
 *
 * Rows are only ever inserted, in the caller's transaction, and are read with
 * a dirty snapshot, which sees those of running transactions and not those of
 * aborted ones.  So no caller waits for another's commit, and none deadlocks.
 * A lock held for the length of one call makes reading and inserting atomic.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/stratnum.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/hsearch.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "base/internal_schema.h"
#include "generator/identity.h"
#include "layout/type.h"
#include "state/settings.h"

#define Anum_first_id 1
#define Anum_taken 2

/* Bounds a call site's memory, at about 10 MB. */
#define MAX_HINTS 250000

/* A call site's memory that "taken" slots or more from this one are used. */
typedef struct Hint
{
	int64 first_id;
	int64 taken;
} Hint;

typedef struct Ledger
{
	const SnowidLayout *layout;
	int64 identity;
	int64 slots_per_tick;
	Relation table;
	Relation index;
	HTAB *hints;
} Ledger;

/* A full tick that a search went past. */
typedef struct Hop
{
	int64 tick;
	bool read_table;
} Hop;

static HTAB *
hints_of(FmgrInfo *call_site)
{
	HASHCTL options = {.keysize = sizeof(int64),
					   .entrysize = sizeof(Hint),
					   .hcxt = call_site->fn_mcxt};

	if (call_site->fn_extra != NULL &&
		hash_get_num_entries(call_site->fn_extra) > MAX_HINTS)
	{
		hash_destroy(call_site->fn_extra);
		call_site->fn_extra = NULL;
	}
	if (call_site->fn_extra == NULL)
		call_site->fn_extra =
			hash_create("snowid_at hints", 16, &options,
						HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	return call_site->fn_extra;
}

static int64
slot_id(const Ledger *ledger, int64 tick, int64 slot)
{
	return snowid_pack(ledger->layout, tick, ledger->identity,
					   snowid_live_per_tick(ledger->layout) + slot);
}

static int64
recall(const Ledger *ledger, int64 tick)
{
	int64 first_id = slot_id(ledger, tick, 0);
	const Hint *hint = hash_search(ledger->hints, &first_id, HASH_FIND, NULL);

	return hint != NULL ? hint->taken : 0;
}

static void
remember(const Ledger *ledger, int64 tick, int64 taken)
{
	int64 first_id = slot_id(ledger, tick, 0);
	Hint *hint = hash_search(ledger->hints, &first_id, HASH_ENTER, NULL);

	hint->taken = taken;
}

/* The table's count for a tick, or "at_least" if that is more. */
static int64
read_taken(const Ledger *ledger, int64 tick, int64 at_least)
{
	SnapshotData dirty;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple row;
	int64 taken = at_least;
	bool is_null;

	InitDirtySnapshot(dirty);
	ScanKeyInit(&keys[0], Anum_first_id, BTEqualStrategyNumber, F_INT8EQ,
				Int64GetDatum(slot_id(ledger, tick, 0)));
	ScanKeyInit(&keys[1], Anum_taken, BTGreaterStrategyNumber, F_INT8GT,
				Int64GetDatum(at_least));
	scan = systable_beginscan_ordered(ledger->table, ledger->index, &dirty,
									  lengthof(keys), keys);
	row = systable_getnext_ordered(scan, BackwardScanDirection);
	if (HeapTupleIsValid(row))
		taken = DatumGetInt64(heap_getattr(row, Anum_taken,
										   RelationGetDescr(ledger->table),
										   &is_null));
	systable_endscan_ordered(scan);
	return taken;
}

static void
write_taken(const Ledger *ledger, int64 tick, int64 taken)
{
	Datum values[] = {Int64GetDatum(slot_id(ledger, tick, 0)),
					  Int64GetDatum(taken)};
	bool nulls[lengthof(values)] = {0};

	CatalogTupleInsert(ledger->table,
					   heap_form_tuple(RelationGetDescr(ledger->table), values,
									   nulls));
}

/*
 * Path compression, as in union-find, keeps crowded times linear.  It goes to
 * the table only where reading the table was slow, and would save a hop.
 */
static void
leave_shortcuts(const Ledger *ledger, List *hops, int64 end_tick)
{
	ListCell *cell;

	foreach (cell, hops)
	{
		const Hop *hop = lfirst(cell);
		int64 taken = (end_tick - hop->tick) * ledger->slots_per_tick;

		remember(ledger, hop->tick, taken);
		if (hop->read_table && hop != llast(hops))
			write_taken(ledger, hop->tick, taken);
	}
}

static int64
take_slot(const Ledger *ledger, int64 tick)
{
	List *hops = NIL;
	int64 taken;

	for (;;)
	{
		int64 known = recall(ledger, tick);
		Hop *hop;

		taken = known < ledger->slots_per_tick ? read_taken(ledger, tick, known)
											   : known;
		if (taken < ledger->slots_per_tick)
			break;

		hop = palloc(sizeof(Hop));
		*hop = (Hop){tick, taken != known};
		hops = lappend(hops, hop);
		tick += taken / ledger->slots_per_tick;
		if (tick > snowid_last_tick(ledger->layout))
			ereport(ERROR, errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
					errmsg("layout \"%s\" has no room left after that time",
						   snowid_layout_name(ledger->layout)),
					errhint("Use an earlier time, or a longer layout."));
		CHECK_FOR_INTERRUPTS();
	}

	write_taken(ledger, tick, taken + 1);
	if (taken > 0 || hops != NIL)
		remember(ledger, tick, taken + 1);
	leave_shortcuts(ledger, hops, tick);
	return slot_id(ledger, tick, taken);
}

PG_FUNCTION_INFO_V1(snowid_at);
Datum
snowid_at(PG_FUNCTION_ARGS)
{
	TimestampTz timestamp = PG_GETARG_TIMESTAMPTZ(0);
	const SnowidLayout *layout = PG_GETARG_LAYOUT(1);
	Ledger ledger = {.layout = layout,
					 .slots_per_tick = snowid_backfill_per_tick(layout)};
	int64 tick;
	int64 id;

	snowid_require_generation();
	PreventCommandIfReadOnly("snowid_at()");

	/* now() stays acceptable even if the clock has stepped back since. */
	if (timestamp > GetCurrentTransactionStartTimestamp() &&
		timestamp > GetCurrentTimestamp())
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("time %s is in the future",
					   timestamptz_to_str(timestamp)),
				errhint("Pass a past time, or use snowid_next() for the present."));
	tick = snowid_require_tick(layout, timestamp);
	ledger.identity =
		snowid_identity_bits(layout, snowid_require_worker_range(0).worker_id,
							 snowid_settings.datacenter_id, "snowid.");

	ledger.hints = hints_of(fcinfo->flinfo);
	ledger.table =
		snowid_open_internal("backfill", RELKIND_RELATION, RowExclusiveLock);
	ledger.index =
		snowid_open_internal("backfill_index", RELKIND_INDEX, RowExclusiveLock);

	/* No other heavyweight lock may be taken under a page lock. */
	(void) GetCurrentTransactionId();
	LockPage(ledger.table, 0, ExclusiveLock);
	id = take_slot(&ledger, tick);
	UnlockPage(ledger.table, 0, ExclusiveLock);

	relation_close(ledger.index, NoLock);
	relation_close(ledger.table, NoLock);
	PG_RETURN_INT64(id);
}
