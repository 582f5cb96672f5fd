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

#include "access/xact.h"
#include "executor/executor.h"
#include "storage/proc.h"
#include "tcop/pquery.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "horizon/readers.h"

typedef struct Running
{
	QueryDesc *query;
	const struct Running *outer;
} Running;

static const Running *innermost;
static ExecutorStart_hook_type next_start;
static ExecutorRun_hook_type next_run;

/* The client's statement that loaded the library, if it was running by then. */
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

void
snowid_watch_statements(void)
{
	next_start =
		ExecutorStart_hook ? ExecutorStart_hook : standard_ExecutorStart;
	next_run = ExecutorRun_hook ? ExecutorRun_hook : standard_ExecutorRun;
	ExecutorStart_hook = start;
	ExecutorRun_hook = run;
	if (ActivePortal != NULL)
	{
		loading_statement = GetCurrentStatementStartTimestamp();
		loading_xid = snowid_local_xid(MyProc);
	}
}

static bool
reads_tables(const QueryDesc *query)
{
	return query->plannedstmt->relationOids != NIL;
}

static bool
may_use_answer(const QueryDesc *query, Snapshot active)
{
	return query != NULL && query->estate != NULL && query->snapshot != NULL &&
		   (query->snapshot == active || reads_tables(query));
}

/* For statements that began unseen: no snapshot of this backend sees less. */
static Snapshot
oldest_possible_snapshot(void)
{
	static SnapshotData oldest = {SNAPSHOT_MVCC};

	oldest.xmin = oldest.xmax = MyProc->xmin;
	return &oldest;
}

SnowidReader
snowid_current_reader(void)
{
	Snapshot active;
	const QueryDesc *chosen = NULL;

	/* Such things as a domain's check can run without a snapshot. */
	if (!ActiveSnapshotSet())
		return (SnowidReader){GetTransactionSnapshot()};
	if (IsolationUsesXactSnapshot())
		return (SnowidReader){GetTransactionSnapshot(), TopTransactionContext};

	active = GetActiveSnapshot();
	for (const Running *each = innermost; each != NULL; each = each->outer)
	{
		if (may_use_answer(each->query, active))
			chosen = each->query;
	}

	if (loading_xid == snowid_local_xid(MyProc) &&
		loading_statement == GetCurrentStatementStartTimestamp())
	{
		if (ActivePortal != NULL &&
			may_use_answer(ActivePortal->queryDesc, active))
			chosen = ActivePortal->queryDesc;
		if (chosen == NULL || !reads_tables(chosen))
			return (SnowidReader){oldest_possible_snapshot(),
								  TopTransactionContext};
	}
	return chosen != NULL
			   ? (SnowidReader){chosen->snapshot, chosen->estate->es_query_cxt}
			   : (SnowidReader){active};
}
