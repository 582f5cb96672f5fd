/*
 * zones.c
 *		Where a zone's clock changes may put dates out of order.
 *
 * Casts and date_trunc() in one zone never decrease while its offset stays the
 * same.  Across a change they may: St. John's used to go back from 00:01 to
 * 23:01, and so to yesterday.  But two times can come out in the wrong order
 * only if both are near the same change.  A local time repeats within the
 * change's size of it, a conversion back from local time can move a value that
 * far again, and truncating to the hour keeps the offset and moves it by less
 * than an hour.  We allow three times the size, and the hour.
 *
 * A time that is near no change is "steady": it is in order with all others.
 */
#include "postgres.h"

#include "parser/scansup.h"
#include "pgtime.h"

#include "base/compat.h"
#include "planner/zones.h"

#define MARGIN_MS(change_seconds)                                              \
	((3 * (int64) (change_seconds) + SECS_PER_HOUR) * MSECS_PER_SECOND)

/* A POSIX zone's offset may be up to a week either way. */
#define MAX_MARGIN_MS MARGIN_MS(14 * SECS_PER_DAY)

static const SnowidStretch always_steady = {PG_INT64_MIN,
											SNOWID_CALENDAR_END_MS, true};
static const SnowidStretch never_steady = {PG_INT64_MIN, PG_INT64_MAX, false};

static SnowidStretch
stretch_in_zone(const pg_tz *zone, int64 ms)
{
	SnowidStretch steady = {ms - MAX_MARGIN_MS, SNOWID_CALENDAR_END_MS, true};
	SnowidStretch unsteady = {ms, ms, false};
	pg_time_t after =
		snowid_floor_div(steady.from_ms - MAX_MARGIN_MS, MSECS_PER_SECOND);
	long offset_before;
	long offset_after;
	int is_dst;

	if (pg_get_timezone_offset(zone, &offset_before))
		return always_steady;

	for (;;)
	{
		pg_time_t change;
		int found = pg_next_dst_boundary(&after, &offset_before, &is_dst,
										 &change, &offset_after, &is_dst, zone);
		int64 margin;
		int64 change_ms;

		if (found < 0)
			return never_steady;
		if (found == 0)
			break;
		change_ms = change * MSECS_PER_SECOND;
		if (change_ms - MAX_MARGIN_MS >= steady.until_ms)
			break;

		margin = MARGIN_MS(labs(offset_after - offset_before));
		if (change_ms + margin <= ms)
			steady.from_ms = Max(steady.from_ms, change_ms + margin);
		else if (change_ms - margin > ms)
			steady.until_ms = Min(steady.until_ms, change_ms - margin);
		else
		{
			unsteady.from_ms = Min(unsteady.from_ms, change_ms - margin);
			unsteady.until_ms = Max(unsteady.until_ms, change_ms + margin);
		}
		after = change + 1;
	}
	return unsteady.until_ms > ms ? unsteady : steady;
}

/*
 * A stretch that holds a time.  An unsteady one covers all that is near the
 * same changes.  The zone is named as for AT TIME ZONE, or '' for the session's.
 */
SnowidStretch
snowid_stretch_around(const char *zone_name, int64 ms)
{
	const pg_tz *zone = session_timezone;

	if (ms >= SNOWID_CALENDAR_END_MS)
		return (SnowidStretch){SNOWID_CALENDAR_END_MS, PG_INT64_MAX, false};

	if (zone_name[0] != '\0')
	{
		int type = snowid_zone_abbreviation_type(downcase_truncate_identifier(
			zone_name, (int) strlen(zone_name), false));

		if (type == TZ || type == DTZ)
			return always_steady;

		/* We cannot list the changes of an abbreviation such as MSK. */
		zone = type == DYNTZ ? NULL : pg_tzset(zone_name);
	}
	return zone != NULL ? stretch_in_zone(zone, ms) : never_steady;
}
