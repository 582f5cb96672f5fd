/*
 * checks.c
 *		Whether an ID, a time or a field fits a layout, and the errors if not.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "layout/parser.h"
#include "layout/type.h"

/* Twitter's split, for a layout with no datacenter field. */
#define WORKERS_PER_DATACENTER 32

void
snowid_report_bad_id(const SnowidLayout *layout, int64 id)
{
	ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
			errmsg("ID %lld is outside layout \"%s\"", (long long) id,
				   snowid_layout_name(layout)),
			errdetail("The layout's IDs run from 0 to %lld.",
					  (long long) layout->max_id),
			errhint("Pass the layout that the ID was made with."));
}

/* A field's value must be below "size".  Errors call it prefix + name. */
void
snowid_require_fit(const SnowidLayout *layout, const char *prefix,
				   const char *name, int value, int64 size)
{
	if (value < 0 || value >= size)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("%s%s %d does not fit layout \"%s\"", prefix, name,
					   value, snowid_layout_name(layout)),
				errhint("Use a value from 0 to %d, or a layout with a wider field.",
						(int) size - 1));
}

/* The tick that holds a timestamp, which must lie within the layout. */
int64
snowid_require_tick(const SnowidLayout *layout, TimestampTz timestamp)
{
	int64 tick = snowid_tick_at(layout, snowid_timestamp_floor_ms(timestamp));

	if (tick < 0 || tick > snowid_last_tick(layout))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("time %s is outside layout \"%s\"",
					   timestamptz_to_str(timestamp),
					   snowid_layout_name(layout)),
				errdetail("The layout runs from %s until %s.",
						  snowid_format_time(layout->epoch_ms),
						  snowid_format_time(snowid_end_ms(layout))),
				errhint("Use a time in that range, or a layout with another epoch."));
	return tick;
}

/*
 * The datacenter and worker fields of an ID.  Errors call the two numbers
 * "worker_id" and "datacenter_id", after "prefix".
 */
int64
snowid_identity_bits(const SnowidLayout *layout, int worker_id,
					 int datacenter_id, const char *prefix)
{
	int64 workers = snowid_field_size(layout->worker);
	int64 datacenters = snowid_field_size(layout->datacenter);
	int64 datacenter_unit = INT64CONST(1) << layout->datacenter.shift;

	if (datacenter_id == SNOWID_UNSET)
	{
		if (layout->datacenter.bits > 0)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("layout \"%s\" needs %sdatacenter_id",
						   snowid_layout_name(layout), prefix),
					errhint("Give it a value from 0 to %d, or use a layout with no datacenter field.",
							(int) datacenters - 1));
		datacenter_id = 0;
	}
	else if (layout->datacenter.bits == 0)
	{
		datacenters = Max(workers / WORKERS_PER_DATACENTER, 1);
		workers = Min(workers, WORKERS_PER_DATACENTER);
		datacenter_unit = (int64) WORKERS_PER_DATACENTER
						  << layout->worker.shift;
	}

	snowid_require_fit(layout, prefix, "worker_id", worker_id, workers);
	snowid_require_fit(layout, prefix, "datacenter_id", datacenter_id,
					   datacenters);
	return datacenter_id * datacenter_unit +
		   ((int64) worker_id << layout->worker.shift);
}
