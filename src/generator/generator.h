/*
 * generator.h
 *		Handing out IDs.  The fast path is here, so that it inlines.
 */
#ifndef SNOWID_GENERATOR_H
#define SNOWID_GENERATOR_H

#include "access/xact.h"
#include "port/atomics.h"

#include "base/compat.h"
#include "core/steps.h"
#include "horizon/holds.h"
#include "layout/layout.h"
#include "state/clock.h"

/*
 * One caller's window on a shared counter: a tick that it has found to be
 * current, within the layout and the lease, and covered by the marks.  Until
 * the clock moves or a new statement begins, it may take its share of
 * that tick with no further check.  Zeroed, with a layout, it is ready to use.
 */
typedef struct SnowidGenerator
{
	SnowidLayout layout;
	uint64 clock_stamp;
	uint64 statement_stamp;
	pg_atomic_uint64 *counter;
	uint64 expected; /* the counter, unless another caller has moved it */
	uint64 tick_end; /* the counter, when the tick or our share is used up */
	uint64 base;	 /* ID = base + (counter << the sequence's shift) */
} SnowidGenerator;

/* Counts for snowid_status, and when to log next. */
typedef struct SnowidActivity
{
	pg_atomic_uint64 borrowed_ticks;
	pg_atomic_uint64 waits;
	pg_atomic_uint64 next_lead_log_us;
} SnowidActivity;

extern SnowidPart snowid_activity_part;
extern SnowidAppetite snowid_appetite;

extern int64 snowid_generate_run(SnowidGenerator *generator, int64 *count);

/* Changes with the statement, and with the transaction, as in a procedure. */
static inline uint64
snowid_statement_stamp(void)
{
	return (uint64) GetCurrentStatementStartTimestamp() + snowid_holds_ended;
}

static pg_attribute_always_inline int64
snowid_generate(SnowidGenerator *generator)
{
	int64 count;

	if (likely(generator->clock_stamp == snowid_clock_stamp() &&
			   generator->statement_stamp == snowid_statement_stamp()))
	{
		/* Guessing, not reading, fetches a contended cache line only once. */
		SnowidExpected value = generator->expected;

		while (likely(value < generator->tick_end))
		{
			if (likely(pg_atomic_compare_exchange_u64(generator->counter,
													  &value, value + 1)))
			{
				generator->expected = value + 1;
				snowid_appetite.taken++;
				return (int64) (generator->base +
								(value << generator->layout.sequence.shift));
			}
		}
	}
	count = 1;
	return snowid_generate_run(generator, &count);
}

#endif
