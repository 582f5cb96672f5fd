/*
 * holds.c
 *		The transactions that hold the horizon back.
 *
 * Before a transaction takes its first ID, it puts a lower bound on its IDs in
 * its backend's slot.  When it ends, the bound moves to a ring, because older
 * snapshots still see it as running.  A reader takes the generator's position
 * first and the holds second, so an ID is either still to come or held.
 *
 * Two kinds of hold have no backend to report their end, and whoever finds them
 * over moves them: a prepared transaction's, and one that a parallel worker
 * made for a leader that draws no ID itself.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/twophase.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "horizon/holds.h"
#include "horizon/prepared.h"

/* How many transactions may end between a snapshot and its horizon. */
#define ENDED_HOLDS 4096

typedef struct Holds
{
	/*
	 * Shared for a backend to change its own slot or add to the ring, so that
	 * writers never wait for each other.  Exclusive for all else.
	 */
	LWLock lock;
	pg_atomic_uint64 ended_count;

	/* Invalid until the prepared transactions of earlier runs have been found. */
	FullTransactionId recovered_before_xid;

	/* One for each backend and each prepared transaction, then the ring. */
	SnowidHold slots[FLEXIBLE_ARRAY_MEMBER];
} Holds;

uint64 snowid_holds_ended;

/* What this process has published for its transaction. */
static SnowidHold published;

static int
open_slot_count(void)
{
	return snowid_max_backends() + max_prepared_xacts;
}

/* Transactions that end together are in no known order, so they need room too. */
static uint64
ring_size(void)
{
	return ENDED_HOLDS + open_slot_count();
}

static Size
slots_size(void)
{
	return (open_slot_count() + ring_size()) * sizeof(SnowidHold);
}

static void
initialize(void *memory)
{
	Holds *holds = memory;

	LWLockInitialize(&holds->lock, LWLockNewTrancheId("SnowidHorizon"));
	pg_atomic_init_u64(&holds->ended_count, 0);
}

SnowidPart snowid_holds_part = {offsetof(Holds, slots), slots_size, initialize};

static Holds *
shared_holds(void)
{
	return snowid_shared(&snowid_holds_part);
}

static SnowidHold *
slot_of(const PGPROC *process)
{
	return &shared_holds()->slots[process - ProcGlobal->allProcs];
}

static SnowidHold *
ring_entry(uint64 number)
{
	return &shared_holds()->slots[open_slot_count() + number % ring_size()];
}

/* For a transaction that has ended. */
static void
move_to_ring(SnowidHold *slot)
{
	SnowidHold *entry =
		ring_entry(pg_atomic_fetch_add_u64(&shared_holds()->ended_count, 1));

	*entry = *slot;

	/* Read after taking the entry, so that it holds for earlier entries too. */
	entry->later_xid = ReadNextFullTransactionId();
	slot->database = InvalidOid;
}

static bool
is_current(const SnowidHold *slot, const PGPROC *process)
{
	return slot->pid == process->pid &&
		   slot->local_xid == snowid_local_xid(process);
}

static bool
is_comparable(const SnowidHold *hold, int counter, SnowidPosition position)
{
	return counter == hold->counter &&
		   snowid_same_identity(position, hold->first);
}

static bool
covers(const SnowidHold *hold, int counter, SnowidPosition position,
	   int64 id_ms)
{
	return OidIsValid(hold->database) &&
		   (is_comparable(hold, counter, position)
				? position.value >= hold->first.value
				: id_ms >= hold->others_ms);
}

/* Call before taking the ID at that position. */
void
snowid_hold(int counter, SnowidPosition position, int64 id_ms)
{
	const PGPROC *leader =
		IsParallelWorker() ? MyProc->lockGroupLeader : MyProc;
	SnowidHold *slot;

	if (likely(covers(&published, counter, position, id_ms)))
		return;

	slot = slot_of(leader);
	LWLockAcquire(&shared_holds()->lock,
				  leader == MyProc ? LW_SHARED : LW_EXCLUSIVE);
	if (OidIsValid(slot->database) && !is_current(slot, leader))
		move_to_ring(slot);
	if (!OidIsValid(slot->database))
		*slot = (SnowidHold){.database = MyDatabaseId,
							 .counter = counter,
							 .first = position,
							 .first_ms = id_ms,
							 .others_ms = PG_INT64_MAX,
							 .pid = leader->pid,
							 .local_xid = snowid_local_xid(leader)};
	else if (!is_comparable(slot, counter, position))
		slot->others_ms = Min(slot->others_ms, id_ms);
	else if (position.value < slot->first.value)
	{
		slot->first = position;
		slot->first_ms = id_ms;
	}
	slot->xid = GetTopFullTransactionIdIfAny();
	slot->attended |= leader == MyProc;
	published = *slot;
	LWLockRelease(&shared_holds()->lock);
}

/* A slot can lie unused for so long that its transaction ID looks new again. */
static bool
is_in_progress(FullTransactionId xid)
{
	uint64 age = U64FromFullTransactionId(ReadNextFullTransactionId()) -
				 U64FromFullTransactionId(xid);

	return age <= PG_INT32_MAX &&
		   TransactionIdIsInProgress(XidFromFullTransactionId(xid));
}

/* The caller holds the lock exclusively. */
static void
add_prepared(SnowidHold hold)
{
	SnowidHold *slots = shared_holds()->slots;
	SnowidHold *vacant = NULL;

	for (int i = MaxBackends; i < open_slot_count(); i++)
	{
		if (!OidIsValid(slots[i].database))
			vacant = &slots[i];
		else if (FullTransactionIdEquals(slots[i].xid, hold.xid))
			return;
	}
	for (int i = MaxBackends; vacant == NULL && i < open_slot_count(); i++)
	{
		if (!is_in_progress(slots[i].xid))
			move_to_ring(vacant = &slots[i]);
	}
	if (vacant == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY),
				errmsg("maximum number of prepared transactions reached"),
				errhint("Increase max_prepared_transactions."));

	hold.pid = 0;
	hold.attended = false;
	*vacant = hold;
}

static void
prepare(void)
{
	SnowidHold hold;

	LWLockAcquire(&shared_holds()->lock, LW_SHARED);
	hold = *slot_of(MyProc);
	LWLockRelease(&shared_holds()->lock);
	if (!OidIsValid(hold.database) || !is_current(&hold, MyProc))
		return;

	hold.xid = GetTopFullTransactionId();
	snowid_lock_for_prepare(&hold);
	LWLockAcquire(&shared_holds()->lock, LW_EXCLUSIVE);
	add_prepared(hold);
	LWLockRelease(&shared_holds()->lock);
}

/* By now, new snapshots see the transaction as ended. */
static void
end(bool is_prepared)
{
	SnowidHold *slot = slot_of(MyProc);

	LWLockAcquire(&shared_holds()->lock, LW_SHARED);
	slot->xid = GetTopFullTransactionIdIfAny();

	/* With no transaction ID, it wrote no row. */
	if (is_prepared || !FullTransactionIdIsValid(slot->xid))
		slot->database = InvalidOid;
	else
		move_to_ring(slot);
	LWLockRelease(&shared_holds()->lock);
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_PRE_PREPARE && max_prepared_xacts > 0)
		prepare();
	else if (OidIsValid(published.database) &&
			 (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT ||
			  event == XACT_EVENT_PREPARE))
	{
		if (!IsParallelWorker())
			end(event == XACT_EVENT_PREPARE);
		published.database = InvalidOid;
		snowid_holds_ended++;
	}
}

void
snowid_watch_transactions(void)
{
	RegisterXactCallback(on_transaction_event, NULL);
}

/* A snapshot, with bounds that do not wrap around. */
typedef struct View
{
	Snapshot snapshot;
	FullTransactionId xmin;
	FullTransactionId xmax;
} View;

static bool
is_unfinished(FullTransactionId xid, const View *view)
{
	return FullTransactionIdFollowsOrEquals(xid, view->xmin) &&
		   (XidInMVCCSnapshot(XidFromFullTransactionId(xid), view->snapshot) ||
			FullTransactionIdEquals(xid, GetTopFullTransactionIdIfAny()));
}

static bool
is_over(int index, const View *view)
{
	const SnowidHold *slot = &shared_holds()->slots[index];

	if (slot->attended)
		return false;
	if (FullTransactionIdIsValid(slot->xid))
		return !is_unfinished(slot->xid, view);
	return !is_current(slot, &ProcGlobal->allProcs[index]);
}

/* False if the ring no longer reaches back to the snapshot. */
static bool
visit_ring(const View *view, SnowidHoldVisitor visit, void *context)
{
	uint64 count = pg_atomic_read_u64(&shared_holds()->ended_count);

	for (uint64 number = count; number-- > 0;)
	{
		const SnowidHold *entry = ring_entry(number);

		if (count - number > ring_size())
			return false;

		/*
		 * The snapshot has seen the end of a transaction that began after this
		 * entry was made, so it sees this one and all earlier ones as finished.
		 */
		if (FullTransactionIdPrecedes(entry->later_xid, view->xmax))
			break;
		if (entry->database == MyDatabaseId &&
			(FullTransactionIdIsValid(entry->xid)
				 ? is_unfinished(entry->xid, view)
				 : FullTransactionIdPrecedes(view->xmin, entry->later_xid)))
			visit(entry, context);
	}
	return true;
}

/*
 * Find the prepared transactions of earlier runs, once.  False if the snapshot
 * may see one as running that had ended before we looked.
 */
static bool
recover_prepared(const View *view)
{
	Holds *holds = shared_holds();
	FullTransactionId before_xid;

	LWLockAcquire(&holds->lock, LW_EXCLUSIVE);
	if (!FullTransactionIdIsValid(holds->recovered_before_xid))
	{
		ListCell *cell;

		foreach (cell, snowid_holds_from_locks())
			add_prepared(*(SnowidHold *) lfirst(cell));
		holds->recovered_before_xid = ReadNextFullTransactionId();
	}
	before_xid = holds->recovered_before_xid;
	LWLockRelease(&holds->lock);

	if (FullTransactionIdPrecedes(before_xid, view->xmax))
		return true;
	for (uint32 i = 0; i < view->snapshot->xcnt; i++)
	{
		if (!TransactionIdIsInProgress(view->snapshot->xip[i]))
			return false;
	}
	return true;
}

/*
 * Visit the holds in this database of the transactions that the snapshot does
 * not see as finished.  False if some of them are no longer known.
 */
bool
snowid_visit_holds(Snapshot snapshot, SnowidHoldVisitor visit, void *context)
{
	View view = {snapshot, snowid_widen_xid(snapshot->xmin),
				 snowid_widen_xid(snapshot->xmax)};
	Holds *holds = shared_holds();
	int slot_count = open_slot_count();
	bool complete;

	if (snapshot->takenDuringRecovery)
		return false;
	complete = max_prepared_xacts == 0 || recover_prepared(&view);

	LWLockAcquire(&holds->lock, LW_EXCLUSIVE);
	for (int i = 0; i < slot_count; i++)
	{
		if (holds->slots[i].database != MyDatabaseId)
			continue;
		if (is_over(i, &view))
			move_to_ring(&holds->slots[i]);
		else
			visit(&holds->slots[i], context);
	}
	complete = visit_ring(&view, visit, context) && complete;
	LWLockRelease(&holds->lock);
	return complete;
}
