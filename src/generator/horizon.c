/*
 * horizon.c
 *		snowid_horizon(): the ID below which no row is still to appear.
 *
 * It is the least of the next ID and the holds; see holds.c.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "storage/proc.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "generator/holds.h"
#include "layout/type.h"
#include "mark/mark.h"
#include "state/core.h"

#define REMEMBERED_ANSWERS 8

typedef struct Horizon
{
	int counter;
	int64 ms;				 /* the least bound that is only a time */
	SnowidPosition position; /* the least of the counter's present identity */
} Horizon;

/* Within a transaction, snapshots that agree in these see the same commits. */
typedef struct Question
{
	SnowidLayout layout;
	LocalTransactionId local_xid;
	TransactionId xmax;
	uint32 running;
	uint32 statement;
} Question;

typedef struct Answer
{
	Question question;
	int64 id;
} Answer;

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

/*
 * A hold can end and leave new snapshots as they were, so a transaction that
 * polls in a loop must not take its last statement's answer.  Each statement
 * has its own copy of a snapshot, which its STABLE functions share.  We number
 * that copy, in a field that only dirty snapshots use.
 */
static uint32
statement_number(Snapshot snapshot)
{
	static uint32 last_number;

	if (IsolationUsesXactSnapshot())
		return 0;
	while (snapshot->speculativeToken == 0)
		snapshot->speculativeToken = ++last_number;
	return snapshot->speculativeToken;
}

static bool
same_question(const Answer *a, const Answer *b)
{
	return memcmp(&a->question, &b->question, sizeof(Question)) == 0;
}

/*
 * One snapshot must get one answer.  If it rose during a scan, a later row could
 * pass where an earlier one had not, and the reader would skip the earlier.
 */
PG_FUNCTION_INFO_V1(snowid_horizon);
Datum
snowid_horizon(PG_FUNCTION_ARGS)
{
	static Answer recent[REMEMBERED_ANSWERS]; /* the last used first */
	Snapshot snapshot = GetActiveSnapshot();
	Answer answer = {{*PG_GETARG_LAYOUT(0), snowid_local_xid(MyProc),
					  snapshot->xmax, snapshot->xcnt,
					  statement_number(snapshot)}};
	Answer *own = fcinfo->flinfo->fn_extra; /* outlasts "recent" in a cursor */
	int found = 0;

	if (RecoveryInProgress())
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot compute the horizon during recovery"),
				errdetail("A standby does not know which transactions have drawn IDs."),
				errhint("Poll the primary."));

	if (own == NULL)
		own = fcinfo->flinfo->fn_extra =
			MemoryContextAllocZero(fcinfo->flinfo->fn_mcxt, sizeof(Answer));

	while (found < REMEMBERED_ANSWERS &&
		   !same_question(&recent[found], &answer))
		found++;
	if (same_question(own, &answer))
		answer.id = own->id;
	else if (found < REMEMBERED_ANSWERS)
		answer.id = recent[found].id;
	else
		answer.id = compute(&answer.question.layout, snapshot);

	memmove(recent + 1, recent,
			Min(found, REMEMBERED_ANSWERS - 1) * sizeof(Answer));
	recent[0] = *own = answer;
	PG_RETURN_INT64(answer.id);
}
