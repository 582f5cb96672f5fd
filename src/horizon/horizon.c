/*
 * horizon.c
 *		snowid_horizon(): the ID below which no row is still to appear.
 *
 * It is the least of the next ID and the holds; src/README.md has the argument.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xlog.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"

#include "horizon/horizon.h"
#include "horizon/prepared.h"
#include "horizon/readers.h"
#include "horizon/slots.h"
#include "layout/type.h"
#include "mark/mark.h"

#define CITUS_SESSION "citus_internal"

/* A search for the least hold on one counter. */
typedef struct Search
{
	int counter;
	Snapshot snapshot;
	FullTransactionId xmin;
	FullTransactionId xmax;
	int64 since_us; /* a hold that ended later counts, whatever the snapshot
					   sees */

	uint64 least_value;
	int64 least_ms;
} Search;

/* It lives in its reader's memory, and leaves the list when that goes. */
typedef struct Answer
{
	dlist_node link;
	MemoryContextCallback forget;
	MemoryContext reader;
	SnowidLayout layout;
	int64 id;
} Answer;

static dlist_head answers = DLIST_STATIC_INIT(answers);

/* The least ID of the ticks that start at or after a time. */
static int64
id_from(const SnowidLayout *layout, int64 ms)
{
	int64 tick = snowid_first_tick_from(layout, Min(ms, snowid_end_ms(layout)));

	return tick > snowid_last_tick(layout) ? layout->max_id
										   : snowid_pack(layout, tick, 0, 0);
}

/* No ID for that value or a later one is lower. */
static int64
id_at(const SnowidLayout *layout, SnowidPosition position, uint64 value)
{
	int bits = layout->sequence.bits;
	int64 ms = (int64) (value >> bits) * layout->tick_ms;
	SnowidIdentity identity = position.identity;

	/* Without the tick's identity, we know only where the tick starts. */
	if (identity.worker_id == SNOWID_UNSET || value < identity.since ||
		value >> bits > position.value >> bits || ms < layout->epoch_ms ||
		ms >= snowid_end_ms(layout))
		return id_from(layout, ms);
	return snowid_pack(layout, snowid_tick_at(layout, ms),
					   snowid_identity_bits(layout, identity.worker_id,
											identity.datacenter_id, "snowid."),
					   (int64) value &
						   (snowid_field_size(layout->sequence) - 1));
}

/* No ID still to be drawn in this database is lower, even after a failover. */
static int64
next_id(const SnowidLayout *layout, SnowidMarks marks, SnowidPosition position)
{
	int64 by_floor = id_from(layout, marks.floor_ms);
	int64 by_counter = id_at(layout, position, position.value);
	int64 by_mark = id_from(layout, marks.database_ms);

	return Min(Max(by_floor, by_counter), by_mark);
}

/* Whether the reader may be blind to some of a hold's rows. */
static bool
counts(const SnowidHold *hold, const Search *search)
{
	if (hold->ended_us > search->since_us)
		return true;

	/* Its transaction ID is unknown, so the snapshot must see all before or one
	 * after. */
	if (FullTransactionIdIsValid(hold->later_xid))
		return FullTransactionIdPrecedes(search->xmin, hold->later_xid) &&
			   FullTransactionIdFollowsOrEquals(hold->later_xid, search->xmax);
	return FullTransactionIdFollowsOrEquals(hold->xid, search->xmin) &&
		   XidInMVCCSnapshot(XidFromFullTransactionId(hold->xid),
							 search->snapshot);
}

static void
lower_to(const SnowidHold *hold, Search *search)
{
	if (OidIsValid(hold->database) && hold->database != MyDatabaseId)
		return;
	search->least_ms = Min(search->least_ms, hold->others_ms);
	for (int i = 0; i < hold->count; i++)
	{
		if (hold->counters[i] == search->counter)
			search->least_value = Min(search->least_value, hold->values[i]);
	}
}

static bool
open_hold_counts(const SnowidSlot *slot, const Search *search)
{
	return slot->state != SNOWID_SLOT_EMPTY &&
		   slot->open.database == MyDatabaseId &&
		   (slot->state != SNOWID_SLOT_PREPARED || counts(&slot->open, search));
}

static void
search_slot(int index, Search *search)
{
	SnowidSlot slot;

	(void) snowid_read_slot(index, 1, &slot);
	if ((open_hold_counts(&slot, search) && snowid_hold_is_over(index, &slot) &&
		 snowid_vacate_slot(index)) ||
		counts(&slot.ended[0], search))
		(void) snowid_read_slot(index, SNOWID_ENDED_HOLDS, &slot);

	if (open_hold_counts(&slot, search))
		lower_to(&slot.open, search);
	for (int i = 0; i < SNOWID_ENDED_HOLDS && counts(&slot.ended[i], search);
		 i++)
		lower_to(&slot.ended[i], search);
}

static int64
compute(const SnowidLayout *layout, SnowidReader reader)
{
	SnowidCounter *counter = snowid_counter_for(layout);
	FullTransactionId next_xid = ReadNextFullTransactionId();
	Search search = {.counter = snowid_counter_number(counter),
					 .snapshot = reader.snapshot,
					 .xmin = snowid_widen_xid(reader.snapshot->xmin, next_xid),
					 .xmax = snowid_widen_xid(reader.snapshot->xmax, next_xid),
					 .since_us = snowid_reader_since_us(reader),
					 .least_value = PG_UINT64_MAX,
					 .least_ms = PG_INT64_MAX};

	/* These come first, so that an ID is either still to come or held. */
	SnowidMarks marks = snowid_marks_read();
	SnowidPosition position = snowid_counter_position(counter);
	int64 id = next_id(layout, marks, position);
	int64 held_id;

	if (reader.snapshot->takenDuringRecovery ||
		!snowid_knows_prepared(reader.snapshot, search.xmax, search.since_us))
		return 0;
	for (int i = -1; (i = snowid_next_used_slot(i)) >= 0;)
		search_slot(i, &search);

	held_id = id_from(layout, search.least_ms);
	id = Min(id, held_id);
	if (search.least_value != PG_UINT64_MAX)
		held_id = id_at(layout, position, search.least_value);
	return Min(id, held_id);
}

static void
forget_answer(void *answer)
{
	dlist_delete(&((Answer *) answer)->link);
}

/*
 * One reader must get one answer.  If it rose during a scan, a later row could
 * pass where an earlier one had not, and the reader would skip the earlier.
 */
static int64
answer_for(SnowidReader reader, const SnowidLayout *layout)
{
	Answer *answer;
	dlist_iter each;
	int64 id;

	dlist_foreach(each, &answers)
	{
		answer = dlist_container(Answer, link, each.cur);
		if (answer->reader == reader.memory &&
			memcmp(&answer->layout, layout, sizeof(SnowidLayout)) == 0)
			return answer->id;
	}

	id = compute(layout, reader);
	if (reader.memory != NULL)
	{
		answer = MemoryContextAlloc(reader.memory, sizeof(Answer));
		*answer = (Answer){.forget = {forget_answer, answer},
						   .reader = reader.memory,
						   .layout = *layout,
						   .id = id};
		MemoryContextRegisterResetCallback(reader.memory, &answer->forget);
		dlist_push_head(&answers, &answer->link);
	}
	return id;
}

PG_FUNCTION_INFO_V1(snowid_horizon);
Datum
snowid_horizon(PG_FUNCTION_ARGS)
{
	if (RecoveryInProgress())
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot compute the horizon during recovery"),
				errdetail("A standby does not know which transactions have drawn IDs."),
				errhint("Poll the primary, or have it store its horizon in a table and poll below that."));

	/* Each worker would get an answer of its own. */
	if (IsParallelWorker())
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
				errmsg("cannot compute the horizon in a parallel worker"),
				errhint("Declare the function that calls snowid_horizon() PARALLEL RESTRICTED."));

	/* Citus sends a bare call to the shards, which know of no writer's IDs. */
	if (strncmp(application_name, CITUS_SESSION, strlen(CITUS_SESSION)) == 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot compute the horizon on a Citus shard"),
				errhint("Write (SELECT snowid_horizon()), which runs on the coordinator."));
	PG_RETURN_INT64(answer_for(snowid_current_reader(), PG_GETARG_LAYOUT(0)));
}

/* The open transaction in this database that has drawn the earliest ID. */
SnowidHolder
snowid_earliest_holder(void)
{
	SnowidHolder earliest = {PG_INT64_MAX};
	SnowidSlot slot;

	snowid_recover_prepared();
	for (int i = -1; (i = snowid_next_used_slot(i)) >= 0;)
	{
		(void) snowid_read_slot(i, 0, &slot);
		if (slot.state != SNOWID_SLOT_EMPTY &&
			slot.open.database == MyDatabaseId &&
			snowid_hold_earliest_ms(&slot.open) < earliest.ms &&
			!snowid_hold_is_over(i, &slot))
			earliest =
				(SnowidHolder){snowid_hold_earliest_ms(&slot.open), slot.pid,
							   XidFromFullTransactionId(slot.open.xid)};
	}
	return earliest;
}
