/*
 * ledger.c
 *		The record of the backfill slots that are used.
 *
 * Number the backfill slots of all ticks in one row; a call takes the first
 * free slot from its tick on.  A row (first_id, taken) in the table
 * snowid_internal.backfill says that "taken" slots are used or skipped,
 * counting from the tick whose first slot is the ID "first_id".  That ID holds
 * the worker's identity, so rows from different servers never meet.
 *
 * Rows are only ever inserted, in the caller's transaction, and are read with
 * a dirty snapshot, which sees those of running transactions and not those of
 * aborted ones.  So no caller waits for another's commit, and none deadlocks.
 * A lock held for the length of one search makes reading and inserting atomic.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/stratnum.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "backfill/ledger.h"
#include "base/internal_schema.h"
#include "layout/type.h"

#define Anum_first_id 1
#define Anum_taken 2

/* A slice of this many slots or more spreads its IDs over id % MIN_SPREAD. */
#define MIN_SPREAD 16

/* Bounds a call site's memory, at about 10 MB. */
#define MAX_HINTS 250000

/* A call site's memory that "taken" slots or more from this one are used. */
typedef struct Hint
{
	int64 first_id;
	int64 taken;
} Hint;

/* A full tick that a search went past. */
typedef struct Hop
{
	int64 tick;
	bool read_table;
} Hop;

static Oid table_to_close;

static void
prepare_hints(SnowidLedger *ledger, MemoryContext context)
{
	HASHCTL options = {
		.keysize = sizeof(int64), .entrysize = sizeof(Hint), .hcxt = context};

	if (ledger->hints != NULL &&
		hash_get_num_entries(ledger->hints) > MAX_HINTS)
	{
		hash_destroy(ledger->hints);
		ledger->hints = NULL;
	}
	if (ledger->hints == NULL)
		ledger->hints = hash_create("snowid_at hints", 16, &options,
									HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
}

/* Only the first call looks the name up. */
static Relation
open_relation(Oid *oid, const char *name, char relkind)
{
	Relation relation =
		OidIsValid(*oid)
			? relation_open(*oid, RowExclusiveLock)
			: snowid_open_internal(name, relkind, RowExclusiveLock);

	*oid = RelationGetRelid(relation);
	return relation;
}

/* Our rows fire no trigger, so this does as base/private_rows.sql's would. */
static void
close_table_at_commit(XactEvent event, void *unused)
{
	Oid table = table_to_close;
	Oid function;

	table_to_close = InvalidOid;
	if (!OidIsValid(table) ||
		(event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE))
		return;
	function =
		snowid_internal_function("close_to_public", &(Oid){REGCLASSOID}, 1);
	if (!OidIsValid(function))
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	OidFunctionCall1(function, ObjectIdGetDatum(table));
	PopActiveSnapshot();

	/* An event trigger may have queued some. */
	AfterTriggerFireDeferred();
}

static void
keep_rows_private(Oid table)
{
	static bool watching;

	if (table == table_to_close ||
		pg_class_aclcheck(table, ACL_ID_PUBLIC, ACL_SELECT) != ACLCHECK_OK)
		return;
	if (!watching)
		RegisterXactCallback(close_table_at_commit, NULL);
	watching = true;
	table_to_close = table;
}

/* "ledger" starts as zeroes, and may be opened again while "context" lasts. */
void
snowid_ledger_open(SnowidLedger *ledger, MemoryContext context,
				   const SnowidLayout *layout, int64 identity)
{
	prepare_hints(ledger, context);
	ledger->layout = layout;
	ledger->identity = identity;
	ledger->slots_per_tick = snowid_backfill_per_tick(layout);
	ledger->table =
		open_relation(&ledger->table_oid, "backfill", RELKIND_RELATION);
	ledger->index =
		open_relation(&ledger->index_oid, "backfill_index", RELKIND_INDEX);
	keep_rows_private(ledger->table_oid);
}

void
snowid_ledger_close(const SnowidLedger *ledger)
{
	relation_close(ledger->index, NoLock);
	relation_close(ledger->table, NoLock);
}

static int64
slot_id(const SnowidLedger *ledger, int64 tick, int64 slot)
{
	return snowid_pack(ledger->layout, tick, ledger->identity,
					   snowid_live_per_tick(ledger->layout) + slot);
}

static int64
recall(const SnowidLedger *ledger, int64 tick)
{
	int64 first_id = slot_id(ledger, tick, 0);
	const Hint *hint = hash_search(ledger->hints, &first_id, HASH_FIND, NULL);

	return hint != NULL ? hint->taken : 0;
}

static void
remember(const SnowidLedger *ledger, int64 tick, int64 taken)
{
	int64 first_id = slot_id(ledger, tick, 0);
	Hint *hint = hash_search(ledger->hints, &first_id, HASH_ENTER, NULL);

	hint->taken = taken;
}

/* The table's count for a tick, or "at_least" if that is more. */
static int64
read_taken(const SnowidLedger *ledger, int64 tick, int64 at_least)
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
write_taken(const SnowidLedger *ledger, int64 tick, int64 taken)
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
leave_shortcuts(const SnowidLedger *ledger, List *hops, int64 end_tick)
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

/* Move *tick on to the first with room, and return how many slots it has used. */
static int64
find_room(const SnowidLedger *ledger, int64 *tick)
{
	List *hops = NIL;

	for (;;)
	{
		int64 known = recall(ledger, *tick);
		int64 taken = known < ledger->slots_per_tick
						  ? read_taken(ledger, *tick, known)
						  : known;
		int64 full_ticks = taken / ledger->slots_per_tick;
		Hop *hop;

		if (full_ticks == 0)
		{
			leave_shortcuts(ledger, hops, *tick);
			return taken;
		}
		if (full_ticks > snowid_last_tick(ledger->layout) - *tick)
			ereport(ERROR, errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
					errmsg("layout \"%s\" has no room left after that time",
						   snowid_layout_name(ledger->layout)),
					errhint("Use an earlier time, or a longer layout."));

		hop = palloc(sizeof(Hop));
		*hop = (Hop){*tick, taken != known};
		hops = lappend(hops, hop);
		*tick += full_ticks;
		CHECK_FOR_INTERRUPTS();
	}
}

/*
 * Starting each tick at its first slot would send all rows with a time of
 * their own to one shard of id % N.  Skipping slots, rather than taking them
 * out of order, keeps the IDs for one time ascending and a row's meaning simple.
 */
static int64
scattered_slot(const SnowidLedger *ledger, int64 tick)
{
	int64 slots = ledger->slots_per_tick;

	/* Where another field has the low bits, skipping would only waste slots. */
	if (ledger->layout->sequence.shift > 0)
		return 0;
	return murmurhash32((uint32) tick) % Max(slots / 4, Min(slots, MIN_SPREAD));
}

/*
 * Move *tick on to the first with room.  Unless that is after "last_tick",
 * take a slot there, set *id to it and return true.
 */
bool
snowid_ledger_take(const SnowidLedger *ledger, int64 *tick, int64 last_tick,
				   int64 *id)
{
	int64 wanted = *tick;
	int64 slot;

	/* No other heavyweight lock may be taken under a page lock. */
	(void) GetCurrentTransactionId();
	LockPage(ledger->table, 0, ExclusiveLock);
	slot = find_room(ledger, tick);
	if (*tick <= last_tick)
	{
		if (slot == 0 && *tick == wanted)
			slot = scattered_slot(ledger, wanted);
		else
			remember(ledger, *tick, slot + 1);
		write_taken(ledger, *tick, slot + 1);
		*id = slot_id(ledger, *tick, slot);
	}
	UnlockPage(ledger->table, 0, ExclusiveLock);
	return *tick <= last_tick;
}
