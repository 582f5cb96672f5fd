/*
 * core.h
 *		The generator's decisions: which value comes next, how long it must
 *		wait, and how far ahead to reserve.  No server state, so that
 *		test/properties.c can drive them directly.
 *
 * A counter is (Unix tick << sequence bits | sequence) and holds the next
 * value to hand out.  Its sequence stops at the reserved slice, which is never
 * empty, so a full tick does not carry into the next.
 */
#ifndef SNOWID_CORE_H
#define SNOWID_CORE_H

#include "layout.h"

/* How far a mark is pushed ahead of the IDs that it covers. */
#define SNOWID_MARK_LEASE_MS 1000

/* The least that a reservation adds; shorter than any restart. */
#define SNOWID_MIN_RESERVE_MS 10

/* How much oversleeping a paced caller may make up for. */
#define SNOWID_PACE_CREDIT_US (100 * USECS_PER_MS)

typedef enum SnowidStepKind
{
	SNOWID_STEP_SAME_TICK, /* the counter's tick has room */
	SNOWID_STEP_CLOCK,	   /* the clock has reached a later tick */
	SNOWID_STEP_BORROW,	   /* the counter's tick is full */
	SNOWID_STEP_LIFT	   /* an earlier writer got further than the clock */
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
		return (SnowidStep){SNOWID_STEP_LIFT, floor_tick, scattered};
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
 * The latest that the step's tick may start without waiting.  A lift gets what
 * one restart needs, so that a loop of them cannot add tick to tick.
 */
static inline int64
snowid_core_horizon_us(const SnowidLayout *layout, SnowidStep step,
					   int64 clock_us, int64 max_drift_ms)
{
	if (step.kind == SNOWID_STEP_SAME_TICK)
		return PG_INT64_MAX;
	if (step.kind == SNOWID_STEP_LIFT)
		return clock_us +
			   (SNOWID_MARK_LEASE_MS + layout->tick_ms) * USECS_PER_MS;
	return clock_us + max_drift_ms * USECS_PER_MS;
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
					 int64 horizon_us, int64 waited_us, int64 monotonic_us,
					 int64 *pace_offset_us)
{
	int64 tick_us = layout->tick_ms * USECS_PER_MS;
	int64 start_us = step.unix_tick * tick_us;
	int64 paced_us = monotonic_us + *pace_offset_us;

	if (start_us - horizon_us <= tick_us)
		return Max(Min(start_us - horizon_us, tick_us - waited_us), 0);

	if (paced_us < start_us - tick_us)
		paced_us = start_us - tick_us;
	else if (paced_us > start_us + SNOWID_PACE_CREDIT_US)
		paced_us = start_us;
	*pace_offset_us = paced_us - monotonic_us;
	return Max(start_us - paced_us, 0);
}

/*
 * How far to reserve time in order to issue IDs at "needed_ms".
 *
 * A whole lease on top of an inherited floor would pile up in a restart loop.
 * So past the clock's own lease we add only as much as this writer has used.
 */
static inline int64
snowid_core_reserve_ms(int64 needed_ms, int64 clock_ms, int64 floor_ms,
					   int64 lease_ms)
{
	int64 used_ms = Max(needed_ms - floor_ms, SNOWID_MIN_RESERVE_MS);

	return Max(clock_ms + lease_ms, needed_ms + Min(used_ms, lease_ms));
}

/* Renew with a quarter left, so that other backends need not wait for it. */
static inline bool
snowid_core_renewal_due(int64 mark_ms, int64 needed_ms, int64 reserve_ms)
{
	return mark_ms <= needed_ms + (reserve_ms - needed_ms) / 4;
}

#endif
