/*
 * reset.c
 *		snowid_reset_clock(): bringing IDs back to the clock after a leap.
 *
 * The times in the future have been used, so going back is safe only under a
 * worker ID that will not repeat them.  Hence the order: stop generating,
 * settle on that worker ID, commit the record that retires the others, and
 * only then lower the marks.  A failure at any point leaves IDs unique.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_database.h"
#include "catalog/pg_db_role_setting.h"
#include "miscadmin.h"
#include "storage/lmgr.h"

#include "base/compat.h"
#include "generator/identity.h"
#include "layout/parser.h"
#include "mark/history.h"
#include "mark/resets.h"
#include "mark/server.h"
#include "mark/visit.h"
#include "registry/lease.h"
#include "state/clock.h"
#include "state/settings.h"

/* What an interrupted DROP DATABASE leaves; nothing can connect to it. */
#define INVALID_DATABASE_LIMIT (-2)

static List *
list_databases(void)
{
	Relation catalog = table_open(DatabaseRelationId, AccessShareLock);
	TableScanDesc scan = table_beginscan_catalog(catalog, 0, NULL);
	List *databases = NIL;
	HeapTuple row;

	while (HeapTupleIsValid(row = heap_getnext(scan, ForwardScanDirection)))
	{
		Form_pg_database database = (Form_pg_database) GETSTRUCT(row);

		if (database->datconnlimit != INVALID_DATABASE_LIMIT)
			databases = lappend_oid(databases, database->oid);
	}
	table_endscan(scan);
	table_close(catalog, AccessShareLock);
	return databases;
}

/* Returns the databases that have a mark, and raises *until_ms to the highest. */
static List *
survey(int worker_id, int64 clock_ms, int64 *until_ms)
{
	List *marked = NIL;
	ListCell *cell;

	foreach (cell, list_databases())
	{
		SnowidDatabaseMark mark = snowid_visit_to_read(lfirst_oid(cell));

		/* An unused one too: it may make its first ID before we stop them. */
		if (mark.mark_ms != SNOWID_NO_MARK)
			marked = lappend_oid(marked, lfirst_oid(cell));
		if (mark.mark_ms > snowid_server_mark_ms())
			snowid_history_inherit(mark, worker_id, clock_ms);
		*until_ms = Max(*until_ms, mark.mark_ms);
	}
	return marked;
}

static void
refuse_worker_id(const SnowidReset *reset)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("resetting the clock needs an unused worker ID"),
			errdetail("Worker ID %d may have made IDs up to %s, and would repeat them.",
					  reset->new_worker_id,
					  snowid_format_time(reset->until_ms)),
			errhint("Set snowid.worker_id to a number that no server has used, reload, and call snowid_reset_clock() again."));
}

/*
 * Fills in where the new worker ID may start and what it must skip, or refuses
 * it.  Returns the worker IDs to retire.
 */
static List *
plan_succession(SnowidReset *reset)
{
	int64 clock_ms = reset->at_ms;
	int64 far_ms = clock_ms + snowid_ordinary_lead_ms();
	List *retired = NIL;
	SnowidHistory history;

	/* This makes it a suspect, unless another worker ID explains the lead. */
	snowid_history_note(reset->new_worker_id, reset->until_ms - 1, clock_ms);

	history = snowid_history_copy();
	for (int i = 0; i < SNOWID_REMEMBERED_WORKERS; i++)
	{
		const SnowidWorkerUse *use = &history.uses[i];

		if (use->until_ms == 0)
			continue;
		if (use->worker_id == reset->new_worker_id)
		{
			if (use->near_until_ms > far_ms || use->far_from_ms <= clock_ms)
				refuse_worker_id(reset);
			reset->from_ms = Min(use->far_from_ms, reset->until_ms);
		}
		else if (use->until_ms > far_ms)
		{
			retired = lappend_int(retired, (int) use->worker_id);
			continue;
		}

		/* What the file says of it may be a write behind. */
		reset->at_ms =
			Max(reset->at_ms, use->near_until_ms + SNOWID_HEADROOM_MS);
	}
	if (retired == NIL)
		refuse_worker_id(reset);
	return retired;
}

/* While no ID can be made. */
static void
reset_marks(List *databases, int worker_id, int64 until_ms)
{
	SnowidReset reset = {.new_worker_id = worker_id};
	List *retired = list_make1_int(SNOWID_UNSET);
	SnowidResets resets;
	ListCell *cell;

	reset.until_ms = snowid_server_settled_mark_ms();
	reset.until_ms = reset.from_ms = Max(reset.until_ms, until_ms);
	reset.at_ms = snowid_clock_us() / USECS_PER_MS;
	if (snowid_uses_registry())
		snowid_lease_start_afresh(reset.until_ms);
	else
		retired = plan_succession(&reset);

	foreach (cell, retired)
	{
		reset.old_worker_id = lfirst_int(cell);
		snowid_visit_to_record(reset);
	}
	foreach (cell, databases)
		snowid_visit_to_lower(lfirst_oid(cell), reset);

	resets = snowid_resets_read();
	snowid_server_lower(&resets);
}

static void
begin_era(int code, Datum unused)
{
	pg_atomic_fetch_add_u32(&snowid_shared()->mark.era, 1);
}

PG_FUNCTION_INFO_V1(snowid_reset_clock);
Datum
snowid_reset_clock(PG_FUNCTION_ARGS)
{
	int worker_id;
	int64 clock_ms;
	int64 until_ms;
	List *databases;

	snowid_require_generation();

	/* One reset at a time, in whichever database. */
	LockSharedObject(DbRoleSettingRelationId, InvalidOid, 0, ExclusiveLock);

	snowid_server_load_resets();
	worker_id =
		snowid_uses_registry() ? SNOWID_UNSET : snowid_configured_worker_id();
	clock_ms = snowid_clock_us() / USECS_PER_MS;
	until_ms = snowid_lease_range().from_ms;
	until_ms = Max(until_ms, snowid_server_mark_ms());
	databases = survey(worker_id, clock_ms, &until_ms);

	if (until_ms <=
		snowid_clock_us() / USECS_PER_MS + snowid_ordinary_lead_ms())
	{
		ereport(NOTICE, errmsg("snowid is not ahead of the clock"),
				errhint("If the clock is wrong, correct it first."));
		PG_RETURN_VOID();
	}

	begin_era(0, (Datum) 0);
	PG_ENSURE_ERROR_CLEANUP(begin_era, (Datum) 0);
	reset_marks(databases, worker_id, until_ms);
	PG_END_ENSURE_ERROR_CLEANUP(begin_era, (Datum) 0);
	begin_era(0, (Datum) 0);

	/* A second leap to the same time deserves doubt again. */
	snowid_forget_backward_steps();
	ereport(LOG, errmsg("snowid has brought its IDs back to the clock from %s",
						snowid_format_time(until_ms)));
	PG_RETURN_VOID();
}
