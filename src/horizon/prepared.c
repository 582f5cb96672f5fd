/*
 * prepared.c
 *		The holds of prepared transactions.
 *
 * Such a hold must last across a restart or a promotion, as locks do.  So the
 * transaction takes a lock whose tag is the message: the database, its
 * transaction ID and the time of its earliest ID.  The lock is an advisory one,
 * but SQL's functions put only 1 or 2 in the last field.
 */
#include "postgres.h"

#include "access/twophase.h"
#include "access/xact.h"
#include "storage/lock.h"
#include "storage/proc.h"
#include "storage/procarray.h"

#include "base/compat.h"
#include "horizon/prepared.h"
#include "horizon/slots.h"
#include "state/clock.h"
#include "state/seqlock.h"

#define OUR_LOCK 0x8000
#define MAX_TAGGED_MS (((int64) OUR_LOCK << 32) - 1)

typedef struct Prepared
{
	LWLock lock; /* for choosing a slot */

	/* When the locks of earlier runs were read; 0 until then. */
	pg_atomic_uint64 recovered_us;
	FullTransactionId recovered_before_xid;
} Prepared;

static void
initialize(void *memory)
{
	Prepared *shared = memory;

	LWLockInitialize(&shared->lock, LWLockNewTrancheId("SnowidPrepared"));
	pg_atomic_init_u64(&shared->recovered_us, 0);
}

SnowidPart snowid_prepared_part = {sizeof(Prepared), NULL, initialize};

/* The caller holds the lock. */
static void
add(SnowidHold hold)
{
	int index = MaxBackends;
	SnowidSlot *slot;

	while (!snowid_vacate_slot(index))
	{
		if (++index == MaxBackends + max_prepared_xacts)
			ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY),
					errmsg("maximum number of prepared transactions reached"),
					errhint("Increase max_prepared_transactions."));
	}
	hold.ended_us = PG_INT64_MAX;
	slot = snowid_use_slot(index);
	snowid_begin_change(&slot->lock);
	slot->state = SNOWID_SLOT_PREPARED;
	slot->open = hold;
	snowid_end_change(&slot->lock);
}

static void
add_from_locks(void)
{
	LockData *locks = GetLockStatusData();

	for (int i = 0; i < locks->nelements; i++)
	{
		const LOCKTAG *tag = &locks->locks[i].locktag;

		if (tag->locktag_type == LOCKTAG_ADVISORY &&
			(tag->locktag_field4 & OUR_LOCK) && locks->locks[i].pid == 0)
			add((SnowidHold){
				.database = tag->locktag_field1,
				.others_ms = (int64) (tag->locktag_field4 - OUR_LOCK) << 32 |
							 tag->locktag_field3,
				.xid = snowid_widen_xid(tag->locktag_field2,
										ReadNextFullTransactionId())});
	}
}

/* Find the prepared transactions of earlier runs, once. */
void
snowid_recover_prepared(void)
{
	Prepared *shared = snowid_shared(&snowid_prepared_part);

	if (max_prepared_xacts > 0 &&
		pg_atomic_read_u64(&shared->recovered_us) == 0)
	{
		LWLockAcquire(&shared->lock, LW_EXCLUSIVE);
		if (pg_atomic_read_u64(&shared->recovered_us) == 0)
		{
			add_from_locks();
			shared->recovered_before_xid = ReadNextFullTransactionId();
			pg_write_barrier();
			pg_atomic_write_u64(&shared->recovered_us, snowid_monotonic_us());
		}
		LWLockRelease(&shared->lock);
	}
	pg_read_barrier();
}

/* Call before the backend's own slot is emptied. */
void
snowid_prepare_hold(SnowidHold hold)
{
	Prepared *shared = snowid_shared(&snowid_prepared_part);
	int64 ms = snowid_hold_earliest_ms(&hold);
	LOCKTAG tag;

	snowid_recover_prepared();
	ms = Min(ms, MAX_TAGGED_MS);
	hold.xid = GetTopFullTransactionId();
	SET_LOCKTAG_ADVISORY(tag, hold.database, XidFromFullTransactionId(hold.xid),
						 (uint32) ms, OUR_LOCK | ms >> 32);
	(void) LockAcquire(&tag, ShareLock, false, false);

	LWLockAcquire(&shared->lock, LW_EXCLUSIVE);
	add(hold);
	LWLockRelease(&shared->lock);
}

/* False if a reader may see one as running that had ended before we looked. */
bool
snowid_knows_prepared(Snapshot snapshot, FullTransactionId xmax, int64 since_us)
{
	Prepared *shared = snowid_shared(&snowid_prepared_part);

	if (max_prepared_xacts == 0)
		return true;
	snowid_recover_prepared();

	/* Of the snapshots that we cannot see, we know only the least xmin. */
	if (since_us < snowid_atomic_read(&shared->recovered_us))
		return TransactionIdFollowsOrEquals(
			MyProc->xmin,
			XidFromFullTransactionId(shared->recovered_before_xid));
	if (FullTransactionIdPrecedes(shared->recovered_before_xid, xmax))
		return true;
	for (uint32 i = 0; i < snapshot->xcnt; i++)
	{
		if (!TransactionIdIsInProgress(snapshot->xip[i]))
			return false;
	}
	return true;
}
