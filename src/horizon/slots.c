/*
 * slots.c
 *		Where holds are kept: a slot for each backend and each prepared
 *transaction.
 *
 * A slot has its open hold, and a record of those that have ended, since older
 * snapshots still see them as running.  Its transactions end one after another,
 * so a snapshot that sees one as finished sees all earlier ones so.  That lets
 * two entries become one, with the lower bound and the later end.
 *
 * Backends change only their own slots, or their leader's.  The exception is a
 * hold whose end nobody reports: whoever finds it over records that.
 */
#include "postgres.h"

#include <float.h>

#include "access/twophase.h"
#include "port/pg_bitutils.h"
#include "storage/proc.h"
#include "storage/procarray.h"

#include "base/compat.h"
#include "horizon/slots.h"
#include "state/clock.h"
#include "state/seqlock.h"

/* The slots follow a bitmap of those ever used, and share no cache line. */
#define SLOT_SIZE CACHELINEALIGN(sizeof(SnowidSlot))
#define SLOT_COUNT (snowid_max_backends() + max_prepared_xacts)
#define WORD_COUNT (SLOT_COUNT / 32 + 1)
#define BITMAP_SIZE CACHELINEALIGN(WORD_COUNT * sizeof(pg_atomic_uint32))

/* For choosing entries to merge: the ages of the snapshots that we cater for. */
#define LEAST_AGE_US (10 * USECS_PER_MS)
#define OLDEST_AGE_US USECS_PER_DAY
#define SLIGHT_LOSS 1	 /* good enough to stop looking */
#define MIXING_PENALTY 8 /* one database would hold another back */

static pg_atomic_uint32 *
bitmap(void)
{
	return snowid_shared(&snowid_slots_part);
}

static SnowidSlot *
slot_in(void *memory, int index)
{
	return (SnowidSlot *) ((char *) memory + BITMAP_SIZE + index * SLOT_SIZE);
}

static Size
size(void)
{
	return BITMAP_SIZE + SLOT_COUNT * SLOT_SIZE;
}

static void
initialize(void *memory)
{
	for (int i = 0; i < WORD_COUNT; i++)
		pg_atomic_init_u32((pg_atomic_uint32 *) memory + i, 0);
	for (int i = 0; i < SLOT_COUNT; i++)
		pg_atomic_init_u32(&slot_in(memory, i)->lock, 0);
}

SnowidPart snowid_slots_part = {0, size, initialize};

SnowidSlot *
snowid_use_slot(int index)
{
	pg_atomic_fetch_or_u32(&bitmap()[index / 32], 1U << index % 32);
	return slot_in(bitmap(), index);
}

/* Start and end at -1.  Backends' slots come before prepared transactions'. */
int
snowid_next_used_slot(int after)
{
	for (int index = after + 1; index < SLOT_COUNT; index = (index | 31) + 1)
	{
		uint32 rest = pg_atomic_read_u32(&bitmap()[index / 32]) >> index % 32;

		if (rest != 0)
			return index + pg_rightmost_one_pos32(rest);
	}
	return -1;
}

/* Copy a slot, as far as its first few ended holds.  Returns its version. */
uint32
snowid_read_slot(int index, int ended_count, SnowidSlot *copy)
{
	SnowidSlot *slot = slot_in(bitmap(), index);
	uint32 version;

	do
	{
		version = snowid_begin_read(&slot->lock);
		memcpy(copy, slot,
			   offsetof(SnowidSlot, ended) + ended_count * sizeof(SnowidHold));
	} while (snowid_must_reread(&slot->lock, version));
	return version;
}

static void
absorb(SnowidHold *hold, const SnowidHold *earlier)
{
	for (int i = 0; i < earlier->count; i++)
		(void) snowid_lower_hold(hold, earlier->counters[i],
								 earlier->values[i]);
	hold->others_ms = Min(hold->others_ms, earlier->others_ms);
	if (hold->database != earlier->database)
		hold->database = InvalidOid;
}

/*
 * Free the first entry, by merging two.  A snapshot from within their span then
 * gets a horizon from the span's start, so choose the span that is shortest for
 * its age.  Recent entries stay fine and old ones grow coarse, and a horizon
 * is early by a few times its snapshot's age.
 */
static void
make_room(SnowidHold *ended, int64 now_us)
{
	double least_loss = DBL_MAX;
	int chosen = 0;

	for (int i = 0; i < SNOWID_ENDED_HOLDS - 1 && least_loss > SLIGHT_LOSS; i++)
	{
		int64 from_us = i + 2 < SNOWID_ENDED_HOLDS ? ended[i + 2].ended_us : 0;
		int64 span_us =
			ended[i].ended_us - Max(from_us, now_us - OLDEST_AGE_US);
		double loss = (double) span_us /
					  (double) (now_us - ended[i].ended_us + LEAST_AGE_US);

		if (ended[i].database != ended[i + 1].database)
			loss *= MIXING_PENALTY;
		if (loss < least_loss)
		{
			least_loss = loss;
			chosen = i;
		}
	}
	absorb(&ended[chosen], &ended[chosen + 1]);
	memmove(ended + 1, ended, (chosen + 1) * sizeof(SnowidHold));
}

/* Move the open hold to the record.  The caller has begun a change. */
void
snowid_end_hold(SnowidSlot *slot, int64 now_us)
{
	SnowidHold *hold = &slot->open;

	/* It wrote no local row, but a reader must not stop here too soon. */
	if (!FullTransactionIdIsValid(hold->xid) &&
		!FullTransactionIdIsValid(hold->later_xid))
	{
		hold->xid = slot->ended[0].xid;
		hold->later_xid = slot->ended[0].later_xid;
	}
	hold->ended_us = now_us;
	make_room(slot->ended, now_us);
	slot->ended[0] = *hold;
	slot->state = SNOWID_SLOT_EMPTY;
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

/* Whether a slot shows a hold whose transaction has ended unreported. */
bool
snowid_hold_is_over(int index, const SnowidSlot *copy)
{
	if (copy->state == SNOWID_SLOT_BY_WORKERS)
		return copy->pid != ProcGlobal->allProcs[index].pid ||
			   copy->local_xid !=
				   snowid_local_xid(&ProcGlobal->allProcs[index]);
	return copy->state == SNOWID_SLOT_PREPARED &&
		   !is_in_progress(copy->open.xid);
}

/* Record such an end.  Returns whether the slot has no open hold now. */
bool
snowid_vacate_slot(int index)
{
	SnowidSlot *slot = slot_in(bitmap(), index);

	for (;;)
	{
		SnowidSlot copy;
		uint32 version = snowid_read_slot(index, 0, &copy);
		int64 now_us;

		if (!snowid_hold_is_over(index, &copy))
			return copy.state == SNOWID_SLOT_EMPTY;
		if (copy.state == SNOWID_SLOT_BY_WORKERS)
			copy.open.later_xid = ReadNextFullTransactionId();
		now_us = snowid_monotonic_us();
		if (snowid_try_change(&slot->lock, version))
		{
			slot->open = copy.open;
			snowid_end_hold(slot, now_us);
			snowid_end_change(&slot->lock);
		}
	}
}
