/*
 * counters.c
 *		The shared counters: one for each length of tick and width of sequence.
 */
#include "postgres.h"

#include "base/compat.h"
#include "layout/type.h"
#include "state/counters.h"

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
		SpinLockInit(&counters[i].mutex);
		counters[i].worker_id = SNOWID_UNSET;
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

	SpinLockAcquire(&counter->mutex);
	position = (SnowidPosition){pg_atomic_read_u64(&counter->next),
								counter->worker_id, counter->datacenter_id};
	SpinLockRelease(&counter->mutex);
	return position;
}

/* The fast path swaps without the lock, since it stays within a tick. */
bool
snowid_counter_swap(SnowidCounter *counter, uint64 expected,
					SnowidPosition next)
{
	SnowidExpected found = expected;
	bool swapped;

	SpinLockAcquire(&counter->mutex);
	swapped =
		pg_atomic_compare_exchange_u64(&counter->next, &found, next.value);
	if (swapped)
	{
		counter->worker_id = next.worker_id;
		counter->datacenter_id = next.datacenter_id;
	}
	SpinLockRelease(&counter->mutex);
	return swapped;
}

/* The start of the latest tick that any counter has opened. */
int64
snowid_latest_tick_ms(void)
{
	int64 latest_ms = 0;

	for (int i = 0; i < COUNTERS; i++)
	{
		int bits = SNOWID_MIN_SEQUENCE_BITS + i / TICK_KINDS;
		uint64 next = pg_atomic_read_u64(&all_counters()[i].next);

		latest_ms = Max(latest_ms, (int64) (next >> bits) *
									   tick_lengths_ms[i % TICK_KINDS]);
	}
	return latest_ms;
}
