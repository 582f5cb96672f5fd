/*
 * generator.c
 *		The checked path, taken for a statement's first ID and in each new tick.
 *
 * It plans a step from a reading of the counter, checks the plan, waits if it
 * must, covers the step with the marks, and only then swaps the counter.  So
 * an error or a cancel moves nothing, and losing a race means planning again.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/compat.h"
#include "generator/generator.h"
#include "generator/identity.h"
#include "layout/parser.h"
#include "layout/type.h"
#include "mark/mark.h"
#include "state/counters.h"
#include "state/settings.h"

#define LEAD_LOG_INTERVAL_US USECS_PER_MINUTE
#define END_LOG_INTERVAL_US USECS_PER_HOUR
#define END_NOTICE_MS (365 * MSECS_PER_DAY)

typedef struct Plan
{
	SnowidMarks marks;
	SnowidWorkerRange range;
	int64 identity_bits;
	uint64 counter; /* as read */
	bool has_new_identity;
	int64 clock_us;
	int64 clock_ms;
	SnowidStep step;
	int64 step_ms; /* the time of the step's IDs */
} Plan;

/* How long this call has waited for one tick. */
typedef struct Waiting
{
	int64 unix_tick;
	int64 since_us;
} Waiting;

static void
initialize(void *memory)
{
	SnowidActivity *activity = memory;

	pg_atomic_init_u64(&activity->borrowed_ticks, 0);
	pg_atomic_init_u64(&activity->waits, 0);
	pg_atomic_init_u64(&activity->next_lead_log_us, 0);
}

SnowidPart snowid_activity_part = {sizeof(SnowidActivity), NULL, initialize};
SnowidAppetite snowid_appetite;

static SnowidActivity *
activity(void)
{
	return snowid_shared(&snowid_activity_part);
}

static void
check_range(const SnowidLayout *layout, int64 ms)
{
	if (ms < layout->epoch_ms)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("layout \"%s\" has not begun",
					   snowid_layout_name(layout)),
				errdetail("It begins at %s, and the next ID's time is %s.",
						  snowid_format_time(layout->epoch_ms),
						  snowid_format_time(ms)),
				errhint("Correct the clock, or use a layout with an earlier epoch."));
	if (ms >= snowid_core_end_ms(layout))
		ereport(ERROR, errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
				errmsg("layout \"%s\" has run out", snowid_layout_name(layout)),
				errdetail("It ended at %s, and the next ID's time is %s.",
						  snowid_format_time(snowid_core_end_ms(layout)),
						  snowid_format_time(ms)),
				errhint("Correct the clock, or move to a longer layout with snowid_convert()."));
}

static Plan
make_plan(const SnowidLayout *layout, SnowidCounter *counter)
{
	SnowidPosition found;
	Plan plan;

	plan.marks = snowid_marks_read();
	plan.range = snowid_require_worker_range(0);
	plan.identity_bits =
		snowid_identity_bits(layout, plan.range.worker_id,
							 snowid_settings.datacenter_id, "snowid.");

	/* The counter first: an older clock would make its lead look larger. */
	found = snowid_counter_position(counter);
	plan.counter = found.value;
	plan.clock_us = snowid_clock_us();
	plan.clock_ms = plan.clock_us / USECS_PER_MS;

	/* Within a tick, another identity's IDs could sort below earlier ones. */
	plan.has_new_identity =
		found.identity.worker_id != plan.range.worker_id ||
		found.identity.datacenter_id != snowid_settings.datacenter_id;
	if (plan.has_new_identity)
		found.value |= snowid_field_size(layout->sequence) - 1;

	if (unlikely(plan.marks.inherited.mark_ms != 0))
		snowid_marks_check_lead(plan.marks.inherited, plan.clock_ms);
	for (int64 floor_ms = Max(plan.marks.floor_ms, plan.range.from_ms);;)
	{
		plan.marks.floor_ms = floor_ms;
		plan.step = snowid_core_step(layout, found.value, plan.clock_ms,
									 floor_ms, snowid_random());
		plan.step_ms = plan.step.unix_tick * layout->tick_ms;
		floor_ms =
			snowid_resets_skip(&snowid_server()->resets, plan.range.worker_id,
							   plan.range.from_ms, plan.step_ms);
		if (floor_ms == 0)
			break;
	}
	check_range(layout, plan.step_ms);
	return plan;
}

/* Sleep, and return true, if the step's tick may not open yet. */
static bool
waited_for_tick(const SnowidLayout *layout, SnowidCounter *counter,
				SnowidStep step, int64 clock_us, Waiting *waiting)
{
	int64 limit_us = snowid_core_limit_us(layout, step, clock_us,
										  snowid_settings.max_drift_ms);
	bool resumed = waiting->unix_tick == step.unix_tick;
	int64 now_us;
	int64 offset_us;
	int64 delay_us;

	if (step.unix_tick * layout->tick_ms * USECS_PER_MS <= limit_us)
		return false;

	now_us = snowid_monotonic_us();
	if (!resumed)
		*waiting = (Waiting){step.unix_tick, now_us};
	offset_us = snowid_atomic_read(&counter->pace_offset_us);
	delay_us =
		snowid_core_delay_us(layout, step, limit_us, now_us - waiting->since_us,
							 now_us, &offset_us);
	pg_atomic_write_u64(&counter->pace_offset_us, offset_us);
	if (delay_us == 0)
		return false;

	if (!resumed)
		pg_atomic_fetch_add_u64(&activity()->waits, 1);
	snowid_nap(delay_us, SNOWID_WAIT_TICK);
	return true;
}

/* True for one backend in each interval. */
static bool
may_log(pg_atomic_uint64 *next_log_us, int64 interval_us)
{
	SnowidExpected due_us = pg_atomic_read_u64(next_log_us);
	uint64 now_us = snowid_monotonic_us();

	return now_us >= due_us &&
		   pg_atomic_compare_exchange_u64(next_log_us, &due_us,
										  now_us + interval_us);
}

static void
log_concerns(const SnowidLayout *layout, SnowidCounter *counter,
			 const Plan *plan)
{
	int64 lead_ms = plan->step_ms - plan->clock_ms;
	int64 end_ms = snowid_core_end_ms(layout);

	/* A step in doubt may be about to end the lead, and has its own message. */
	if (lead_ms > snowid_ordinary_lead_ms() && snowid_doubted_step_us() == 0 &&
		may_log(&activity()->next_lead_log_us, LEAD_LOG_INTERVAL_US))
		ereport(LOG,
				errmsg("snowid is %.3f seconds ahead of the clock",
					   (double) lead_ms / MSECS_PER_SECOND),
				errdetail("IDs stay unique and increasing, but their times are too late."),
				errhint("Check the system clock. If it is right, snowid_reset_clock() and a restart end the lead."),
				errhidestmt(true));

	if (end_ms - plan->step_ms < END_NOTICE_MS &&
		may_log(&counter->next_end_log_us, END_LOG_INTERVAL_US))
		ereport(LOG,
				errmsg("snowid layout \"%s\" has less than a year left",
					   snowid_layout_name(layout)),
				errdetail("It runs out at %s.", snowid_format_time(end_ms)),
				errhint("Move to a longer layout with snowid_convert()."),
				errhidestmt(true));
}

/*
 * Take up to *count IDs from one tick, set *count to how many that was, and
 * return the first.  Leaves the generator's window open on that tick.
 */
int64
snowid_generate_run(SnowidGenerator *generator, int64 *count)
{
	const SnowidLayout *layout = &generator->layout;
	uint64 clock_stamp = snowid_clock_stamp();
	uint64 statement_stamp = snowid_statement_stamp();
	Waiting waiting = {0};
	SnowidCounter *counter;
	Plan plan;
	uint64 first;
	SnowidTurn turn;
	int64 id;

	snowid_require_generation();
	counter = snowid_counter_for(layout);

	for (;;)
	{
		SnowidIdentity identity;

		CHECK_FOR_INTERRUPTS();
		plan = make_plan(layout, counter);
		turn = snowid_core_turn(layout, plan.step, plan.clock_ms,
								snowid_settings.max_drift_ms, &snowid_appetite,
								statement_stamp, *count);
		if (waited_for_tick(layout, counter, turn.awaited, plan.clock_us,
							&waiting))
			continue;
		if (plan.step_ms >= plan.range.until_ms)
		{
			(void) snowid_require_worker_range(plan.step_ms);
			continue;
		}

		/*
		 * A lease is released by withdrawing it and then giving back all time
		 * beyond the mark.  So if it still stands after we have moved the mark,
		 * any release will leave our step out.
		 */
		if (!snowid_marks_cover(&plan.marks, plan.range.worker_id, plan.step_ms,
								plan.clock_ms) ||
			!snowid_worker_range_stands(plan.range))
			continue;

		/* A horizon that missed our hold has read no higher floor than this. */
		first = snowid_core_counter(layout, plan.step);
		snowid_hold(snowid_counter_number(counter), first);
		if (snowid_atomic_read(&snowid_server()->floor_ms) >
			plan.marks.floor_ms)
			continue;

		identity = (SnowidIdentity){plan.range.worker_id,
									snowid_settings.datacenter_id, first};
		if (snowid_counter_swap(counter, plan.counter,
								first + Min(*count, turn.room),
								plan.has_new_identity ? &identity : NULL))
			break;
	}

	snowid_clock_note_id(plan.clock_us);
	*count = Min(*count, turn.room);
	snowid_appetite.taken += *count;
	id = snowid_pack(layout, snowid_tick_at(layout, plan.step_ms),
					 plan.identity_bits, plan.step.sequence);

	generator->clock_stamp = clock_stamp;
	generator->statement_stamp = statement_stamp;
	generator->counter = &counter->next;
	generator->expected = first + *count;
	generator->tick_end = first + turn.room;
	generator->base = (uint64) id - (first << layout->sequence.shift);

	if (plan.step.kind == SNOWID_STEP_BORROW)
		pg_atomic_fetch_add_u64(&activity()->borrowed_ticks, 1);
	log_concerns(layout, counter, &plan);
	return id;
}
