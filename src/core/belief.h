/*
 * belief.h
 *		Which readings of the wall clock to believe.  Pure, like core/steps.h.
 *
 * IDs must keep increasing, so a leap forward that we follow cannot be undone.
 * Yet most forward steps are true: a virtual machine resumes, or a slow clock
 * is corrected.  So a forward step against the monotonic clock is believed once
 * a thousandth of its size, and at most an hour, has passed since the two last
 * agreed.  Until then, time follows the monotonic clock.  Only the part of a
 * step that passes all that is known to have happened counts.
 */
#ifndef SNOWID_CORE_BELIEF_H
#define SNOWID_CORE_BELIEF_H

#include "base/time_units.h"

#define SNOWID_DOUBT_DIVISOR 1000
#define SNOWID_MAX_DOUBT_US USECS_PER_HOUR

/* An offset is the wall clock less the monotonic one. */
typedef struct SnowidBelief
{
	int64 offset_us;		 /* as last believed */
	int64 highest_offset_us; /* a step up to here undoes a backward one */
	int64 agreed_us;		 /* when, by the monotonic clock */
	int64 known_us;			 /* a time that an earlier run has reached */
	int64 doubted_us;		 /* the size of the step in doubt, or 0 */
} SnowidBelief;

/* With nothing to compare it to, a first reading is believed. */
static inline SnowidBelief
snowid_core_first_belief(int64 wall_us, int64 monotonic_us)
{
	int64 offset_us = wall_us - monotonic_us;

	return (SnowidBelief){offset_us, offset_us, monotonic_us};
}

/* How long a step of this size is doubted. */
static inline int64
snowid_core_doubt_us(int64 step_us)
{
	return Min(step_us / SNOWID_DOUBT_DIVISOR, SNOWID_MAX_DOUBT_US);
}

/* The believed time.  Readings may arrive slightly out of order. */
static inline int64
snowid_core_believe(SnowidBelief *belief, int64 wall_us, int64 monotonic_us)
{
	int64 offset_us = wall_us - monotonic_us;
	int64 known_offset_us = belief->known_us - monotonic_us;
	int64 step_us = offset_us - Max(belief->highest_offset_us, known_offset_us);
	int64 passed_us = Max(monotonic_us - belief->agreed_us, 0);

	if (passed_us < snowid_core_doubt_us(step_us))
	{
		belief->doubted_us = step_us;
		belief->offset_us = Max(belief->offset_us, known_offset_us);
		return monotonic_us + belief->offset_us;
	}
	belief->offset_us = offset_us;
	belief->highest_offset_us = Max(belief->highest_offset_us, offset_us);
	belief->agreed_us += passed_us;
	belief->doubted_us = 0;
	return wall_us;
}

#endif
