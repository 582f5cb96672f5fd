/*
 * zones.h
 *		Where a zone's clock changes may put dates out of order.
 */
#ifndef SNOWID_PLANNER_ZONES_H
#define SNOWID_PLANNER_ZONES_H

#include "base/time_units.h"

/* From here on, converting a time to a zone might overflow. */
#define SNOWID_CALENDAR_END_MS (SNOWID_TIMESTAMP_END_MS - 10 * MSECS_PER_DAY)

/* Times from from_ms up to until_ms, which are all steady or all not. */
typedef struct SnowidStretch
{
	int64 from_ms;
	int64 until_ms;
	bool steady;
} SnowidStretch;

extern SnowidStretch snowid_stretch_around(const char *zone_name, int64 ms);

#endif
