/*
 * time_units.h
 *		Unix milliseconds, and how they convert to timestamptz.
 */
#ifndef SNOWID_TIME_UNITS_H
#define SNOWID_TIME_UNITS_H

#include "datatype/timestamp.h"

#define USECS_PER_MS INT64CONST(1000)
#define MSECS_PER_SECOND INT64CONST(1000)
#define MSECS_PER_DAY (SECS_PER_DAY * MSECS_PER_SECOND)

/* The Unix time of timestamptz's zero, and of the end of its range. */
#define SNOWID_TIMESTAMP_ZERO_MS                                               \
	((POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * MSECS_PER_DAY)
#define SNOWID_TIMESTAMP_END_MS                                                \
	(END_TIMESTAMP / USECS_PER_MS + SNOWID_TIMESTAMP_ZERO_MS)

static inline int64
snowid_floor_div(int64 dividend, int64 divisor)
{
	return dividend / divisor - (dividend % divisor < 0);
}

static inline int64
snowid_ceil_div(int64 dividend, int64 divisor)
{
	return dividend / divisor + (dividend % divisor > 0);
}

static inline TimestampTz
snowid_ms_to_timestamp(int64 ms)
{
	return (ms - SNOWID_TIMESTAMP_ZERO_MS) * USECS_PER_MS;
}

/* The infinities become times outside every layout. */
static inline int64
snowid_timestamp_floor_ms(TimestampTz timestamp)
{
	return snowid_floor_div(timestamp, USECS_PER_MS) + SNOWID_TIMESTAMP_ZERO_MS;
}

static inline int64
snowid_timestamp_ceil_ms(TimestampTz timestamp)
{
	return snowid_ceil_div(timestamp, USECS_PER_MS) + SNOWID_TIMESTAMP_ZERO_MS;
}

#endif
