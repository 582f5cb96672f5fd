/*
 * steps.h
 *		The generator's decisions: which value comes next, how long it must
 *		wait, and how far ahead to write a mark.  No server state, so that
 *		test/properties.c can drive them directly.
 *
 * A counter is (Unix tick << sequence bits | sequence) and holds the next
 * value to hand out.  Its sequence stops at the backfill slice, which is never
 * empty, so a full tick does not carry into the next.
 */
#ifndef SNOWID_CORE_STEPS_H
#define SNOWID_CORE_STEPS_H

#include "layout/layout.h"

/* How far a mark is pushed ahead of the IDs that it covers. */
#define SNOWID_HEADROOM_MS 1000

/* One passes while a mark is written; the others let the next write be slow. */
#define SNOWID_SYNCS_OF_HEADROOM 3

/* The least headroom; less than any restart takes. */
#define SNOWID_MIN_HEADROOM_MS 10

/* How much oversleeping a paced caller may make up for. */
#define SNOWID_PACE_CREDIT_US (100 * USECS_PER_MS)

/* The part of a tick that counts as a few IDs. */
#define SNOWID_FEW_DIVISOR 8

typedef enum SnowidStepKind
{
	SNOWID_STEP_SAME_TICK, /* the counter's tick has room */
	SNOWID_STEP_CLOCK,	   /* the clock has reached a later tick */
	SNOWID_STEP_BORROW,	   /* the counter's tick is full */
	SNOWID_STEP_FLOOR	   /* an earlier writer got further than the clock */
} SnowidStepKind;

typedef struct SnowidStep
{
	SnowidStepKind kind;
	int64 unix_tick;
	int64 sequence;
} SnowidStep;

/* The next value to issue.  Its tick starts no earlier than "floor_ms". */
static inline SnowidStep
snowid_core_step(const SnowidLayout *layout, uint64 counter, int64 clock_ms,
				 int64 floor_ms, uint32 noise)
{
	int64 size = snowid_field_size(layout->sequence);
	int64 tick = (int64) (counter >> layout->sequence.bits);
	int64 sequence = (int64) (counter & (size - 1));
	bool full = sequence >= snowid_live_per_tick(layout);
	int64 clock_tick = clock_ms / layout->tick_ms;
	int64 floor_tick = snowid_ceil_div(floor_ms, layout->tick_ms);

	/* Starting at 0 would send all quiet traffic to one shard of id % N. */
	int64 scattered = noise & (size / 4 - 1);

	if (floor_tick > Max(tick, clock_tick))
		return (SnowidStep){SNOWID_STEP_FLOOR, floor_tick, scattered};
	if (clock_tick > tick)
		return (SnowidStep){SNOWID_STEP_CLOCK, clock_tick,
							full && clock_tick == tick + 1 ? 0 : scattered};
	if (full)
		return (SnowidStep){SNOWID_STEP_BORROW, tick + 1, 0};
	return (SnowidStep){SNOWID_STEP_SAME_TICK, tick, sequence};
}

static inline uint64
snowid_core_counter(const SnowidLayout *layout, SnowidStep step)
{
	return ((uint64) step.unix_tick << layout->sequence.bits) | step.sequence;
}

/* The first time past the layout, or past what a counter can hold. */
static inline int64
snowid_core_end_ms(const SnowidLayout *layout)
{
	int64 ticks = (int64) (PG_UINT64_MAX >> layout->sequence.bits);

	return Min(snowid_end_ms(layout) / layout->tick_ms, ticks) *
		   layout->tick_ms;
}

/*
 * The latest that the step's tick may start without waiting.  A step up to the
 * floor may lead by what one restart explains and no more; otherwise each
 * restart in a loop would add a tick to the lead.
 */
static inline int64
snowid_core_limit_us(const SnowidLayout *layout, SnowidStep step,
					 int64 clock_us, int64 max_drift_ms)
{
	if (step.kind == SNOWID_STEP_SAME_TICK)
		return PG_INT64_MAX;
	if (step.kind == SNOWID_STEP_FLOOR)
		return clock_us + (SNOWID_HEADROOM_MS + layout->tick_ms) * USECS_PER_MS;
	return clock_us + max_drift_ms * USECS_PER_MS;
}

/* What a caller has taken lately, not counting each statement's first ID. */
typedef struct SnowidAppetite
{
	uint64 statement;
	int64 unix_tick;
	int64 taken;
} SnowidAppetite;

/* A caller may take "room" IDs, once the awaited step's tick may open. */
typedef struct SnowidTurn
{
	SnowidStep awaited;
	int64 room;
} SnowidTurn;

/*
 * Keep a burst from delaying other callers.  The last tick that may be borrowed
 * is for those that take a few IDs.  A caller that wants more gets the rest of
 * it only when the next may open, so there is always room, and none is wasted.
 *
 * A few are counted over a statement, and over a tick's statements.
 */
static inline SnowidTurn
snowid_core_turn(const SnowidLayout *layout, SnowidStep step, int64 clock_ms,
				 int64 max_drift_ms, SnowidAppetite *appetite, uint64 statement,
				 int64 wanted)
{
	int64 lead_ms = step.unix_tick * layout->tick_ms - clock_ms;
	int64 room = snowid_live_per_tick(layout) - step.sequence;
	int64 few;

	if (appetite->statement != statement)
		appetite->taken =
			(appetite->unix_tick == step.unix_tick ? appetite->taken : 0) - 1;
	appetite->statement = statement;
	appetite->unix_tick = step.unix_tick;

	if (lead_ms <= 0 || lead_ms + layout->tick_ms <= max_drift_ms)
		return (SnowidTurn){step, room};
	few = snowid_live_per_tick(layout) / SNOWID_FEW_DIVISOR - appetite->taken;
	if (wanted <= few)
		return (SnowidTurn){step, Min(room, few)};
	if (step.kind != SNOWID_STEP_SAME_TICK)
		return (SnowidTurn){step, 1};
	return (SnowidTurn){{SNOWID_STEP_BORROW, step.unix_tick + 1}, room};
}

/*
 * How long to wait before opening the step's tick: never more than one tick.
 *
 * When the clock is less than a tick short we wait for it, unless "waited_us"
 * shows that it stands still.  Otherwise it is behind, perhaps by hours, and
 * ticks follow the monotonic clock plus *pace_offset_us instead: the nominal
 * rate, at which the lead cannot grow.  Callers may race on the offset, since
 * a stale one only slows them.
 */
static inline int64
snowid_core_delay_us(const SnowidLayout *layout, SnowidStep step,
					 int64 limit_us, int64 waited_us, int64 monotonic_us,
					 int64 *pace_offset_us)
{
	int64 tick_us = layout->tick_ms * USECS_PER_MS;
	int64 start_us = step.unix_tick * tick_us;
	int64 paced_us = monotonic_us + *pace_offset_us;

	if (start_us - limit_us <= tick_us)
		return Max(Min(start_us - limit_us, tick_us - waited_us), 0);

	if (paced_us < start_us - tick_us)
		paced_us = start_us - tick_us;
	else if (paced_us > start_us + SNOWID_PACE_CREDIT_US)
		paced_us = start_us;
	*pace_offset_us = paced_us - monotonic_us;
	return Max(start_us - paced_us, 0);
}

/*
 * Where to put a mark in order to issue IDs at "needed_ms".
 *
 * A restart continues from the mark, so full headroom on top of that would
 * pile up in a restart loop.  Hence the clock gets full headroom, and IDs that
 * lead it get only as much as this run has used since the floor.
 */
static inline int64
snowid_core_target_ms(int64 needed_ms, int64 clock_ms, int64 floor_ms,
					  int64 headroom_ms)
{
	int64 used_ms = Max(needed_ms - floor_ms, SNOWID_MIN_HEADROOM_MS);

	return Max(clock_ms + headroom_ms, needed_ms + Min(used_ms, headroom_ms));
}

/* Where to put the server's mark, on a disk that takes "sync_ms" to write it. */
static inline int64
snowid_core_mark_target_ms(int64 needed_ms, int64 clock_ms, int64 floor_ms,
						   int64 sync_ms)
{
	return snowid_core_target_ms(needed_ms, clock_ms, floor_ms,
								 SNOWID_HEADROOM_MS) +
		   SNOWID_SYNCS_OF_HEADROOM * sync_ms;
}

/* Start a write with a quarter of the headroom left, and time for a slow sync. */
static inline bool
snowid_core_write_due(int64 mark_ms, int64 needed_ms, int64 clock_ms,
					  int64 floor_ms, int64 sync_ms)
{
	int64 headroom_ms =
		snowid_core_mark_target_ms(needed_ms, clock_ms, floor_ms, 0) -
		needed_ms;

	return mark_ms <= needed_ms + headroom_ms / 4 +
						  (SNOWID_SYNCS_OF_HEADROOM - 1) * sync_ms;
}

/* The time to expect of the next sync: it rises at once, and falls slowly. */
static inline int64
snowid_core_sync_ms(int64 expected_ms, int64 measured_us)
{
	return Max(expected_ms * 3 / 4, measured_us / USECS_PER_MS);
}

#endif
