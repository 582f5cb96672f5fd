/*
 * counters.c
 *		The shared counters: one for each length of tick and width of sequence.
 */
#include "postgres.h"

#include "base/compat.h"
#include "layout/type.h"
#include "state/counters.h"
#include "state/seqlock.h"

#define TICK_KINDS 4
#define COUNTERS                                                               \
	(TICK_KINDS * (SNOWID_MAX_SEQUENCE_BITS - SNOWID_MIN_SEQUENCE_BITS + 1))

static const int64 tick_lengths_ms[TICK_KINDS] = {1, 10, 100, 1000};

static void
initialize(void *memory)
{
	SnowidCounter *counters = memory;

	for (int i = 0; i < COUNTERS; i++)
	{
		pg_atomic_init_u64(&counters[i].next, 0);
		pg_atomic_init_u64(&counters[i].pace_offset_us, 0);
		pg_atomic_init_u64(&counters[i].next_end_log_us, 0);
		pg_atomic_init_u32(&counters[i].lock, 0);
		counters[i].identity.worker_id = SNOWID_UNSET;
	}
}

SnowidPart snowid_counters_part = {sizeof(SnowidCounter[COUNTERS]), NULL,
								   initialize};

static SnowidCounter *
all_counters(void)
{
	return snowid_shared(&snowid_counters_part);
}

SnowidCounter *
snowid_counter_for(const SnowidLayout *layout)
{
	int width = layout->sequence.bits - SNOWID_MIN_SEQUENCE_BITS;

	for (int kind = 0; kind < TICK_KINDS; kind++)
	{
		if (tick_lengths_ms[kind] == layout->tick_ms)
			return &all_counters()[width * TICK_KINDS + kind];
	}
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot generate IDs in layout \"%s\"",
				   snowid_layout_name(layout)),
			errdetail("A layout with that tick can only be read."),
			errhint("Use a tick of 1ms, 10ms, 100ms or 1s."));
	pg_unreachable();
}

int
snowid_counter_number(const SnowidCounter *counter)
{
	return (int) (counter - all_counters());
}

SnowidPosition
snowid_counter_position(SnowidCounter *counter)
{
	SnowidPosition position;
	uint32 version;

	do
	{
		version = snowid_begin_read(&counter->lock);
		position = (SnowidPosition){pg_atomic_read_u64(&counter->next),
									counter->identity};
	} while (snowid_must_reread(&counter->lock, version));
	return position;
}

/* Pass an identity only if it differs from the expected value's. */
bool
snowid_counter_swap(SnowidCounter *counter, uint64 expected, uint64 next,
					const SnowidIdentity *new_identity)
{
	SnowidExpected found = expected;
	bool swapped;

	if (likely(new_identity == NULL))
		return pg_atomic_compare_exchange_u64(&counter->next, &found, next);

	snowid_begin_change(&counter->lock);
	swapped = pg_atomic_compare_exchange_u64(&counter->next, &found, next);
	if (swapped)
		counter->identity = *new_identity;
	snowid_end_change(&counter->lock);
	return swapped;
}

/* The start of a value's tick. */
int64
snowid_counter_ms(int number, uint64 value)
{
	return (int64) (value >> (SNOWID_MIN_SEQUENCE_BITS + number / TICK_KINDS)) *
		   tick_lengths_ms[number % TICK_KINDS];
}

/* The start of the latest tick that any counter has opened. */
int64
snowid_latest_tick_ms(void)
{
	int64 latest_ms = 0;

	for (int i = 0; i < COUNTERS; i++)
	{
		int64 ms =
			snowid_counter_ms(i, pg_atomic_read_u64(&all_counters()[i].next));

		latest_ms = Max(latest_ms, ms);
	}
	return latest_ms;
}
