/*
 * layout.h
 *		What the bits of an ID mean.  Arithmetic only: no server state.
 *
 * Times are Unix milliseconds.  A layout's ticks count from its epoch.
 */
#ifndef SNOWID_LAYOUT_H
#define SNOWID_LAYOUT_H

#include "base/time_units.h"

/* A worker or datacenter ID that nobody has given. */
#define SNOWID_UNSET (-1)

#define SNOWID_MAX_BITS 63
#define SNOWID_MAX_IDENTITY_BITS 30
#define SNOWID_MIN_SEQUENCE_BITS 3
#define SNOWID_MAX_SEQUENCE_BITS 21

/* A field that the layout lacks is all zero. */
typedef struct SnowidField
{
	uint8 bits;
	uint8 shift;
} SnowidField;

/* The stored form of snowid_layout.  It has no padding, so memcmp compares. */
typedef struct SnowidLayout
{
	int64 epoch_ms;
	int64 tick_ms;
	int64 max_id; /* derived, so that a decoder checks its input at once */
	SnowidField time;
	SnowidField datacenter;
	SnowidField worker;
	SnowidField sequence;
} SnowidLayout;

/* How many values a field holds. */
static inline int64
snowid_field_size(SnowidField field)
{
	return INT64CONST(1) << field.bits;
}

static inline int64
snowid_field_get(SnowidField field, int64 id)
{
	return (id >> field.shift) & (snowid_field_size(field) - 1);
}

/* The top 1/64 of the sequence field belongs to snowid_at(). */
static inline int64
snowid_backfill_per_tick(const SnowidLayout *layout)
{
	return Max(snowid_field_size(layout->sequence) / 64, 1);
}

static inline int64
snowid_live_per_tick(const SnowidLayout *layout)
{
	return snowid_field_size(layout->sequence) -
		   snowid_backfill_per_tick(layout);
}

/* "identity" is the datacenter and worker fields, already in place. */
static inline int64
snowid_pack(const SnowidLayout *layout, int64 tick, int64 identity,
			int64 sequence)
{
	return (tick << layout->time.shift) | identity |
		   (sequence << layout->sequence.shift);
}

static inline int64
snowid_tick_max_id(const SnowidLayout *layout, int64 tick)
{
	return (tick << layout->time.shift) |
		   ((INT64CONST(1) << layout->time.shift) - 1);
}

/* A layout ends with its time field or with timestamptz, if that is sooner. */
static inline int64
snowid_derive_max_id(const SnowidLayout *layout)
{
	int64 representable =
		(SNOWID_TIMESTAMP_END_MS - 1 - layout->epoch_ms) / layout->tick_ms;

	return snowid_tick_max_id(layout, Min(snowid_field_size(layout->time),
										  representable) -
										  1);
}

static inline int64
snowid_last_tick(const SnowidLayout *layout)
{
	return layout->max_id >> layout->time.shift;
}

/* The tick that holds a time; it may lie outside the layout. */
static inline int64
snowid_tick_at(const SnowidLayout *layout, int64 ms)
{
	return snowid_floor_div(ms - layout->epoch_ms, layout->tick_ms);
}

/* The first tick to start at or after a time, or one past the last. */
static inline int64
snowid_first_tick_from(const SnowidLayout *layout, int64 ms)
{
	int64 tick = snowid_ceil_div(ms - layout->epoch_ms, layout->tick_ms);

	return Min(Max(tick, 0), snowid_last_tick(layout) + 1);
}

static inline int64
snowid_tick_ms(const SnowidLayout *layout, int64 tick)
{
	return layout->epoch_ms + tick * layout->tick_ms;
}

/* The first time that the layout does not hold. */
static inline int64
snowid_end_ms(const SnowidLayout *layout)
{
	return snowid_tick_ms(layout, snowid_last_tick(layout) + 1);
}

/*
 * The least key that has a time.  Keys from a sequence, or from a layout with
 * fewer bits, read as times just after the epoch.  So those of its first 25
 * days have none, which in the default layout are all below 2^53.  In a layout
 * that is still young, that shrinks to 1% of its age, but covers every integer.
 */
#define SNOWID_UNDATED_MS (INT64CONST(1) << 31)
#define SNOWID_FIRST_DATED_BY_DEFAULT (INT64CONST(1) << 53)

static inline int64
snowid_first_dated_id(const SnowidLayout *layout, int64 now_ms)
{
	int64 age_ms = Max(now_ms - layout->epoch_ms, 0);
	int64 ticks = Min(Min(age_ms / 100, SNOWID_UNDATED_MS) / layout->tick_ms,
					  snowid_last_tick(layout));

	return Max(snowid_pack(layout, ticks, 0, 0), INT64CONST(1) << 31);
}

static inline int64
snowid_id_ms(const SnowidLayout *layout, int64 id)
{
	return snowid_tick_ms(layout, id >> layout->time.shift);
}

#endif
