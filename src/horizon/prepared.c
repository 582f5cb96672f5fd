/*
 * prepared.c
 *		Carrying a prepared transaction's hold across a restart or a promotion.
 *
 * Its locks last that long, so it takes one whose tag is the message: the
 * database, its transaction ID and the time of its earliest ID.  The lock is an
 * advisory one, but SQL's functions put only 1 or 2 in the last field.
 */
#include "postgres.h"

#include "storage/lock.h"

#include "base/compat.h"
#include "horizon/prepared.h"

#define OUR_LOCK 0x8000
#define MAX_TAGGED_MS (((int64) OUR_LOCK << 32) - 1)

void
snowid_lock_for_prepare(const SnowidHold *hold)
{
	int64 ms = Min(snowid_hold_earliest_ms(hold), MAX_TAGGED_MS);
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, hold->database,
						 XidFromFullTransactionId(hold->xid), (uint32) ms,
						 OUR_LOCK | ms >> 32);
	(void) LockAcquire(&tag, ShareLock, false, false);
}

/* For all databases.  This is slow, so it is done once in a run. */
List *
snowid_holds_from_locks(void)
{
	LockData *locks = GetLockStatusData();
	List *holds = NIL;

	for (int i = 0; i < locks->nelements; i++)
	{
		const LOCKTAG *tag = &locks->locks[i].locktag;
		SnowidHold *hold;

		if (tag->locktag_type != LOCKTAG_ADVISORY ||
			!(tag->locktag_field4 & OUR_LOCK) || locks->locks[i].pid != 0)
			continue;
		hold = palloc(sizeof(SnowidHold));
		*hold = (SnowidHold){
			.database = tag->locktag_field1,
			.counter = -1,
			.first_ms = PG_INT64_MAX,
			.others_ms = (int64) (tag->locktag_field4 - OUR_LOCK) << 32 |
						 tag->locktag_field3,
			.xid = snowid_widen_xid(tag->locktag_field2),
		};
		holds = lappend(holds, hold);
	}
	return holds;
}
