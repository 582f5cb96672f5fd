/*
 * floor.c
 *		Functions that do next to nothing: what any call costs.
 */
#include "postgres.h"

#include "fmgr.h"

PG_MODULE_MAGIC;

/* Counts, so that it can fill a primary key. */
PG_FUNCTION_INFO_V1(floor_next);
Datum
floor_next(PG_FUNCTION_ARGS)
{
	static int64 count;

	PG_RETURN_INT64(++count);
}

PG_FUNCTION_INFO_V1(floor_of);
Datum
floor_of(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(0);
}
