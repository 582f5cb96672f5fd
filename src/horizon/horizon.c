/*
 * horizon.c
 *		snowid_horizon(): the ID below which no row is still to appear.
 *
 * It is the least of the next ID and the holds; see holds.c.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "lib/ilist.h"

#include "core/steps.h"
#include "horizon/holds.h"
#include "horizon/readers.h"
#include "layout/type.h"
#include "mark/mark.h"

typedef struct Horizon
{
	int counter;
	int64 ms;				 /* the least bound that is only a time */
	SnowidPosition position; /* the least of the counter's present identity */
} Horizon;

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

static int64
id_at(const SnowidLayout *layout, SnowidPosition position)
{
	int64 ms =
		(int64) (position.value >> layout->sequence.bits) * layout->tick_ms;
	int64 sequence =
		(int64) position.value & (snowid_field_size(layout->sequence) - 1);

	/* An unused counter has no identity. */
	if (position.worker_id == SNOWID_UNSET || ms < layout->epoch_ms ||
		ms >= snowid_end_ms(layout))
		return id_from(layout, ms);
	return snowid_pack(layout, snowid_tick_at(layout, ms),
					   snowid_identity_bits(layout, position.worker_id,
											position.datacenter_id, "snowid."),
					   sequence);
}

/* No ID still to be drawn in this database is lower, even after a failover. */
static int64
next_id(const SnowidLayout *layout, SnowidMarks marks, SnowidPosition position)
{
	int64 by_floor = id_from(layout, marks.floor_ms);
	int64 by_counter = id_at(layout, position);
	int64 by_mark = id_from(layout, marks.database_ms);

	return Min(Max(by_floor, by_counter), by_mark);
}

static void
lower_to_hold(const SnowidHold *hold, void *context)
{
	Horizon *horizon = context;

	horizon->ms = Min(horizon->ms, hold->others_ms);
	if (hold->counter != horizon->counter)
		return;
	if (snowid_same_identity(hold->first, horizon->position))
		horizon->position.value =
			Min(horizon->position.value, hold->first.value);
	else
		horizon->ms = Min(horizon->ms, hold->first_ms);
}

static int64
compute(const SnowidLayout *layout, Snapshot snapshot)
{
	SnowidCounter *counter = snowid_counter_for(layout);
	SnowidMarks marks = snowid_marks_read();
	Horizon horizon = {snowid_counter_number(counter), PG_INT64_MAX,
					   snowid_counter_position(counter)};
	int64 id = next_id(layout, marks, horizon.position);
	int64 held_id;

	horizon.position.value = PG_UINT64_MAX;
	if (!snowid_visit_holds(snapshot, lower_to_hold, &horizon))
		return 0;
	held_id = id_from(layout, horizon.ms);
	id = Min(id, held_id);
	if (horizon.position.value != PG_UINT64_MAX)
		held_id = id_at(layout, horizon.position);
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

	id = compute(layout, reader.snapshot);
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
				errhint("Poll the primary."));
	PG_RETURN_INT64(answer_for(snowid_current_reader(), PG_GETARG_LAYOUT(0)));
}
