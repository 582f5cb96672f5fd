/*
 * ranges.c
 *		Turning times into bounds on IDs.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/timestamp.h"

#include "layout/type.h"

PG_FUNCTION_INFO_V1(snowid_min);
Datum
snowid_min(PG_FUNCTION_ARGS)
{
	const SnowidLayout *layout = PG_GETARG_LAYOUT(1);
	int64 tick = snowid_require_tick(layout, PG_GETARG_TIMESTAMPTZ(0));

	PG_RETURN_INT64(snowid_pack(layout, tick, 0, 0));
}

PG_FUNCTION_INFO_V1(snowid_max);
Datum
snowid_max(PG_FUNCTION_ARGS)
{
	const SnowidLayout *layout = PG_GETARG_LAYOUT(1);
	int64 tick = snowid_require_tick(layout, PG_GETARG_TIMESTAMPTZ(0));

	PG_RETURN_INT64(snowid_tick_max_id(layout, tick));
}

static int64
first_tick_from(const SnowidLayout *layout, TimestampTz timestamp)
{
	return snowid_first_tick_from(layout, snowid_timestamp_ceil_ms(timestamp));
}

/*
 * snowid_between() is "id >= range_first AND id <= range_last".  Both bounds
 * are inclusive because the ID after a layout's last may not fit a bigint, and
 * because "id > x - 1" would not prune the partition that ends at x.
 */
PG_FUNCTION_INFO_V1(snowid_range_first);
Datum
snowid_range_first(PG_FUNCTION_ARGS)
{
	const SnowidLayout *layout = PG_GETARG_LAYOUT(1);
	int64 tick = first_tick_from(layout, PG_GETARG_TIMESTAMPTZ(0));

	PG_RETURN_INT64(tick > snowid_last_tick(layout)
						? layout->max_id
						: snowid_pack(layout, tick, 0, 0));
}

/*
 * Also sees the start, to empty a range that begins after the layout's end,
 * which range_first cannot express.  Not strict, so that a NULL at one end
 * leaves the other end's verdict alone.
 */
PG_FUNCTION_INFO_V1(snowid_range_last);
Datum
snowid_range_last(PG_FUNCTION_ARGS)
{
	const SnowidLayout *layout;
	int64 tick;

	if (PG_ARGISNULL(2))
		PG_RETURN_NULL();
	layout = PG_GETARG_LAYOUT(2);
	if (!PG_ARGISNULL(0) && first_tick_from(layout, PG_GETARG_TIMESTAMPTZ(0)) >
								snowid_last_tick(layout))
		PG_RETURN_INT64(-1);
	if (PG_ARGISNULL(1))
		PG_RETURN_NULL();

	tick = first_tick_from(layout, PG_GETARG_TIMESTAMPTZ(1));
	PG_RETURN_INT64(tick == 0 ? -1 : snowid_tick_max_id(layout, tick - 1));
}

static int64
first_tick_after(const SnowidLayout *layout, TimestampTz timestamp, bool or_at)
{
	if (or_at)
		return first_tick_from(layout, timestamp);
	return snowid_first_tick_from(layout,
								  snowid_timestamp_floor_ms(timestamp) + 1);
}

/* These two are NULL if no ID qualifies, which suits only a WHERE clause. */
PG_FUNCTION_INFO_V1(snowid_first_id);
Datum
snowid_first_id(PG_FUNCTION_ARGS)
{
	const SnowidLayout *layout = PG_GETARG_LAYOUT(2);
	int64 tick =
		first_tick_after(layout, PG_GETARG_TIMESTAMPTZ(0), PG_GETARG_BOOL(1));

	if (tick > snowid_last_tick(layout))
		PG_RETURN_NULL();
	PG_RETURN_INT64(snowid_pack(layout, tick, 0, 0));
}

PG_FUNCTION_INFO_V1(snowid_last_id);
Datum
snowid_last_id(PG_FUNCTION_ARGS)
{
	const SnowidLayout *layout = PG_GETARG_LAYOUT(2);
	int64 tick =
		first_tick_after(layout, PG_GETARG_TIMESTAMPTZ(0), !PG_GETARG_BOOL(1));

	if (tick == 0)
		PG_RETURN_NULL();
	PG_RETURN_INT64(snowid_tick_max_id(layout, tick - 1));
}

PG_FUNCTION_INFO_V1(snowid_first_dated);
Datum
snowid_first_dated(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(snowid_first_dated_id(
		PG_GETARG_LAYOUT(0),
		snowid_timestamp_floor_ms(GetCurrentTransactionStartTimestamp())));
}
