/*
 * readers.c
 *		The statement that a horizon is for.
 *
 * That need not be the one that calls snowid_horizon().  A volatile function
 * takes a newer snapshot than its caller's, and may return the horizon to a
 * statement that is reading a table under the older one.  A horizon that is
 * true for a snapshot is true for all later ones, so we answer for the
 * outermost running statement that could use it.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_foreign_table.h"
#include "executor/executor.h"
#include "foreign/foreign.h"
#include "optimizer/optimizer.h"
#include "storage/proc.h"
#include "tcop/pquery.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/internal_schema.h"
#include "horizon/readers.h"
#include "state/clock.h"

typedef struct Running
{
	QueryDesc *query;
	const struct Running *outer;
} Running;

static const Running *innermost;
static ExecutorStart_hook_type next_start;
static ExecutorRun_hook_type next_run;
static ExecutorFinish_hook_type next_finish;

/* Set if statements were running when the library was loaded. */
static TimestampTz loading_statement;
static LocalTransactionId loading_xid;

#define WHILE_RUNNING(query_desc, call)                                        \
	do                                                                         \
	{                                                                          \
		Running running = {query_desc, innermost};                             \
                                                                               \
		innermost = &running;                                                  \
		PG_TRY();                                                              \
		(call);                                                                \
		PG_FINALLY();                                                          \
		innermost = running.outer;                                             \
		PG_END_TRY();                                                          \
	} while (0)

/* Starting a plan may call the horizon too, to prune partitions. */
static void
start(QueryDesc *query, int flags)
{
	WHILE_RUNNING(query, next_start(query, flags));
}

static void
run(SNOWID_RUN_HOOK_PARAMETERS)
{
	WHILE_RUNNING(query, next_run(SNOWID_RUN_HOOK_ARGUMENTS));
}

/* This runs a WITH clause that modifies rows, if nothing has read it. */
static void
finish(QueryDesc *query)
{
	WHILE_RUNNING(query, next_finish(query));
}

/*
 * True of SELECT * FROM wait_for_rows().  Nothing reads under its snapshot, and
 * a loop in the function must see the horizon move.
 */
static bool
only_calls_volatile_function(const QueryDesc *query)
{
	const PlannedStmt *statement = query->plannedstmt;

	/* The second list has an item for each call of a user's function. */
	if (statement->relationOids != NIL ||
		list_length(statement->invalItems) != 1)
		return false;
	for (Plan *plan = statement->planTree; plan != NULL; plan = plan->lefttree)
	{
		if (contain_volatile_functions((Node *) (IsA(plan, FunctionScan)
													 ? ((FunctionScan *) plan)
														   ->functions
													 : plan->targetlist)))
			return true;
	}
	return false;
}

/*
 * Each running statement has registered a snapshot.  So see that there is just
 * one that does not matter, the client's or the catalogs', and ask for others.
 */
static bool
are_statements_running(void)
{
	if (!IsTransactionState())
		return false;
	if (ActivePortal != NULL && ActivePortal->queryDesc != NULL &&
		only_calls_volatile_function(ActivePortal->queryDesc))
		InvalidateCatalogSnapshot();
	else
		(void) GetCatalogSnapshot(RelationRelationId);
	return !ThereAreNoPriorRegisteredSnapshots();
}

void
snowid_watch_statements(void)
{
	next_start =
		ExecutorStart_hook ? ExecutorStart_hook : standard_ExecutorStart;
	next_run = ExecutorRun_hook ? ExecutorRun_hook : standard_ExecutorRun;
	next_finish =
		ExecutorFinish_hook ? ExecutorFinish_hook : standard_ExecutorFinish;
	ExecutorStart_hook = start;
	ExecutorRun_hook = run;
	ExecutorFinish_hook = finish;
	if (are_statements_running())
	{
		loading_statement = GetCurrentStatementStartTimestamp();
		loading_xid = snowid_local_xid(MyProc);
	}
}

SnowidReader
snowid_current_reader(void)
{
	SnowidReader reader;

	/* Such things as a domain's check can run without a snapshot. */
	if (!ActiveSnapshotSet())
		return (SnowidReader){GetTransactionSnapshot()};
	if (IsolationUsesXactSnapshot())
		return (SnowidReader){GetTransactionSnapshot(), TopTransactionContext};

	/* A cursor that loaded the library keeps its answer for later fetches. */
	if (loading_xid == snowid_local_xid(MyProc) &&
		(ActivePortal == NULL ||
		 ActivePortal->creation_time <= loading_statement))
		return (SnowidReader){GetActiveSnapshot(), TopTransactionContext, true};

	reader = (SnowidReader){GetActiveSnapshot()};
	for (const Running *each = innermost; each != NULL; each = each->outer)
	{
		const QueryDesc *query = each->query;

		if (query->estate != NULL && query->snapshot != NULL &&
			!only_calls_volatile_function(query))
			reader =
				(SnowidReader){query->snapshot, query->estate->es_query_cxt};
	}
	return reader;
}

static bool
has_used_foreign_table(void)
{
	Oid our_server = get_foreign_server_oid(SNOWID_INTERNAL_SCHEMA, true);
	Relation catalog = table_open(ForeignTableRelationId, AccessShareLock);
	TableScanDesc scan = table_beginscan_catalog(catalog, 0, NULL);
	HeapTuple row;
	bool used = false;

	while (!used && (row = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		Form_pg_foreign_table table = (Form_pg_foreign_table) GETSTRUCT(row);
		LOCKTAG tag;

		SET_LOCKTAG_RELATION(tag, MyDatabaseId, table->ftrelid);
		for (LOCKMODE mode = AccessShareLock; mode <= RowExclusiveLock; mode++)
			used |=
				table->ftserver != our_server && snowid_has_lock(&tag, mode);
	}
	table_endscan(scan);
	table_close(catalog, AccessShareLock);
	return used;
}

/*
 * A reader may have snapshots that we cannot see: a statement's that began
 * unseen, or another server's, which postgres_fdw keeps until the transaction
 * ends.  All we know is that they are no older than the transaction, so return
 * its start by the monotonic clock.  For other readers, return PG_INT64_MAX.
 */
int64
snowid_reader_since_us(SnowidReader reader)
{
	int64 now_us;
	int64 age_us;

	if (!reader.began_unseen && !has_used_foreign_table())
		return PG_INT64_MAX;
	now_us = snowid_monotonic_us();
	age_us = GetCurrentTimestamp() - GetCurrentTransactionStartTimestamp();

	/* If the clock has gone back, it could have started at any time. */
	return age_us < 0 ? 0 : Max(now_us - age_us, 0);
}
