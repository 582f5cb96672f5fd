/*
 * clock.h
 *		Reading clocks, and sleeping.
 */
#ifndef SNOWID_CLOCK_H
#define SNOWID_CLOCK_H

#include <time.h>

#include "state/core_clock.h"

#ifdef CLOCK_REALTIME_COARSE
#define SNOWID_CHEAP_CLOCK CLOCK_REALTIME_COARSE
#else
#define SNOWID_CHEAP_CLOCK CLOCK_REALTIME
#endif

typedef enum SnowidWait
{
	SNOWID_WAIT_TICK,
	SNOWID_WAIT_MARK,
	SNOWID_WAIT_LEASE
} SnowidWait;

extern int64 snowid_clock_us(void);
extern int64 snowid_doubted_step_us(void);
extern void snowid_forget_backward_steps(void);
extern SnowidBelief snowid_first_belief(void);
extern int64 snowid_monotonic_us(void);
extern void snowid_nap(int64 duration_us, SnowidWait reason);

/*
 * A number that changes whenever the clock has moved by a few milliseconds,
 * at a fraction of the cost of reading it precisely.
 */
static inline uint64
snowid_clock_stamp(void)
{
	struct timespec now;

	clock_gettime(SNOWID_CHEAP_CLOCK, &now);
	return ((uint64) now.tv_sec << 10) | ((uint64) now.tv_nsec >> 20);
}

#endif
