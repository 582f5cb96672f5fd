/*
 * holds.c
 *		A transaction's own hold, from its first ID to its end.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/twophase.h"
#include "access/xact.h"
#include "storage/proc.h"
#include "utils/resowner.h"

#include "base/compat.h"
#include "horizon/holds.h"
#include "horizon/prepared.h"
#include "horizon/slots.h"
#include "state/clock.h"
#include "state/seqlock.h"

uint64 snowid_holds_ended;

/* A parallel worker uses its leader's. */
static SnowidSlot *slot;

/* What this process has put there for its transaction. */
static SnowidHold published = {.others_ms = PG_INT64_MAX};

static int
index_of(const PGPROC *process)
{
	return (int) (process - ProcGlobal->allProcs);
}

/* Call before taking that value from that counter. */
void
snowid_hold(int counter, uint64 value)
{
	const PGPROC *leader =
		IsParallelWorker() ? MyProc->lockGroupLeader : MyProc;

	if (unlikely(slot == NULL))
		slot = snowid_use_slot(index_of(leader));
	if (unlikely(slot->state == SNOWID_SLOT_BY_WORKERS))
		(void) snowid_vacate_slot(index_of(leader));
	if (!snowid_lower_hold(&published, counter, value))
		return;

	snowid_begin_change(&slot->lock);
	if (slot->state == SNOWID_SLOT_EMPTY)
	{
		slot->state = SNOWID_SLOT_BY_WORKERS;
		slot->pid = leader->pid;
		slot->local_xid = snowid_local_xid(leader);
		slot->open =
			(SnowidHold){.database = MyDatabaseId, .others_ms = PG_INT64_MAX};
	}
	if (leader == MyProc)
		slot->state = SNOWID_SLOT_ATTENDED;
	(void) snowid_lower_hold(&slot->open, counter, value);
	snowid_end_change(&slot->lock);
}

/* By now, new snapshots see the transaction as ended. */
static void
end(bool is_prepared)
{
	FullTransactionId xid = GetTopFullTransactionIdIfAny();
	int64 now_us = snowid_monotonic_us();

	snowid_begin_change(&slot->lock);
	if (is_prepared)
		slot->state = SNOWID_SLOT_EMPTY;
	else
	{
		slot->open.xid = xid;
		snowid_end_hold(slot, now_us);
	}
	snowid_end_change(&slot->lock);
	published = (SnowidHold){.others_ms = PG_INT64_MAX};
	snowid_holds_ended++;
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	SnowidSlot copy;

	if (event == XACT_EVENT_PRE_PREPARE && max_prepared_xacts > 0 &&
		!snowid_vacate_slot(index_of(MyProc)))
	{
		(void) snowid_read_slot(index_of(MyProc), 0, &copy);
		snowid_prepare_hold(copy.open);
	}
	else if (event == XACT_EVENT_PREPARE && published.count > 0)
		end(true);
}

/*
 * This follows every callback for the commit, in which an extension such as
 * Citus commits on other servers.  And it comes before locks are released and
 * notifications sent, which may wake a reader.
 */
static void
on_release(ResourceReleasePhase phase, bool is_commit, bool is_top_level,
		   void *unused)
{
	if (published.count > 0 &&
		CurrentResourceOwner == TopTransactionResourceOwner &&
		!IsParallelWorker())
		end(false);
}

void
snowid_watch_transactions(void)
{
	RegisterXactCallback(on_transaction_event, NULL);
	RegisterResourceReleaseCallback(on_release, NULL);
}
