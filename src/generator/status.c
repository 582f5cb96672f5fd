/*
 * status.c
 *		The row of snowid_status.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xlog.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "generator/generator.h"
#include "horizon/horizon.h"
#include "mark/mark.h"
#include "registry/lease.h"
#include "state/clock.h"
#include "state/counters.h"
#include "state/settings.h"

/* Only ever add at the end: older SQL takes the first so many. */
enum Column
{
	WORKER_ID,
	DATACENTER_ID,
	AHEAD,
	BORROWED_TICKS,
	WAITS,
	BACKWARD_CLOCK_STEPS,
	MARK_WRITES,
	IDENTITY_SOURCE,
	LEASE_ENDS_AT,
	LEASE_ERROR,
	DOUBTED_STEP,
	HORIZON_LAG,
	HORIZON_PID,
	HORIZON_XID,
	COLUMN_COUNT
};

typedef struct Row
{
	Datum values[COLUMN_COUNT];
	bool nulls[COLUMN_COUNT];
} Row;

static void
put(Row *row, enum Column column, Datum value)
{
	row->values[column] = value;
	row->nulls[column] = false;
}

static void
put_count(Row *row, enum Column column, pg_atomic_uint64 *count)
{
	put(row, column, Int64GetDatum(snowid_atomic_read(count)));
}

static void
put_interval(Row *row, enum Column column, int64 us)
{
	Interval *interval = palloc0(sizeof(Interval));

	interval->time = us;
	put(row, column, IntervalPGetDatum(interval));
}

static void
put_lease(Row *row)
{
	SnowidWorkerRange range = snowid_lease_range();
	int64 remaining_us = range.expires_us - snowid_monotonic_us();
	char *failure = snowid_lease_failure();

	put(row, IDENTITY_SOURCE, CStringGetTextDatum("registry"));
	if (remaining_us > 0)
	{
		put(row, WORKER_ID, Int32GetDatum(range.worker_id));
		put(row, LEASE_ENDS_AT,
			TimestampTzGetDatum(GetCurrentTimestamp() + remaining_us));
	}
	if (failure != NULL)
		put(row, LEASE_ERROR, CStringGetTextDatum(failure));
}

static void
put_identity(Row *row)
{
	if (snowid_rejected_setting() != NULL)
		return;
	if (snowid_settings.datacenter_id != SNOWID_UNSET)
		put(row, DATACENTER_ID, Int32GetDatum(snowid_settings.datacenter_id));
	if (snowid_uses_registry())
		put_lease(row);
	else if (snowid_settings.worker_id != SNOWID_UNSET)
	{
		put(row, WORKER_ID, Int32GetDatum(snowid_configured_worker_id()));
		put(row, IDENTITY_SOURCE, CStringGetTextDatum("setting"));
	}
}

static void
put_clock(Row *row)
{
	int64 next_ms = snowid_marks_read().floor_ms;
	int64 leased_from_ms = snowid_lease_range().from_ms;
	int64 latest_ms = snowid_latest_tick_ms();
	int64 lead_ms = Max(Max(next_ms, leased_from_ms), latest_ms) -
					snowid_clock_us() / USECS_PER_MS;
	int64 doubted_us = snowid_doubted_step_us();

	/* The most by which this database's next ID, in any layout, would lead. */
	put_interval(row, AHEAD,
				 Min(Max(lead_ms, 0), PG_INT64_MAX / USECS_PER_MS) *
					 USECS_PER_MS);
	if (doubted_us > 0)
		put_interval(row, DOUBTED_STEP, doubted_us);
}

static void
put_horizon(Row *row)
{
	SnowidHolder holder = snowid_earliest_holder();
	int64 lag_ms = holder.ms == PG_INT64_MAX
					   ? 0
					   : snowid_clock_us() / USECS_PER_MS - holder.ms;

	put_interval(row, HORIZON_LAG, Max(lag_ms, 0) * USECS_PER_MS);
	if (holder.pid != 0)
		put(row, HORIZON_PID, Int32GetDatum(holder.pid));
	if (TransactionIdIsValid(holder.prepared_xid))
		put(row, HORIZON_XID, TransactionIdGetDatum(holder.prepared_xid));
}

PG_FUNCTION_INFO_V1(snowid_status);
Datum
snowid_status(PG_FUNCTION_ARGS)
{
	SnowidActivity *activity = snowid_shared(&snowid_activity_part);
	TupleDesc row_type;
	Row row = {0};

	memset(row.nulls, true, sizeof(row.nulls));
	put_identity(&row);
	put_clock(&row);
	if (!RecoveryInProgress())
		put_horizon(&row);
	put_count(&row, BORROWED_TICKS, &activity->borrowed_ticks);
	put_count(&row, WAITS, &activity->waits);
	put(&row, BACKWARD_CLOCK_STEPS, Int64GetDatum(snowid_backward_steps()));
	put_count(&row, MARK_WRITES, &snowid_server()->writes);

	get_call_result_type(fcinfo, NULL, &row_type);
	PG_RETURN_DATUM(HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(row_type),
													  row.values, row.nulls)));
}
