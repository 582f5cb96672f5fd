/*
 * clock.h
 *		Reading clocks, and sleeping.
 */
#ifndef SNOWID_CLOCK_H
#define SNOWID_CLOCK_H

#include <time.h>

#include "base/time_units.h"
#include "state/shared.h"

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

extern SnowidPart snowid_clock_part;

extern int64 snowid_believed_us(void);
extern int64 snowid_clock_us(void);
extern void snowid_clock_note_id(int64 clock_us);
extern void snowid_clock_note_mark(int64 mark_ms, int64 max_lead_ms);
extern int64 snowid_doubted_step_us(void);
extern int64 snowid_backward_steps(void);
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
