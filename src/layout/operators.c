/*
 * operators.c
 *		Comparing and hashing layouts.
 *
 * Indexes store both the order and the hash, so neither may change.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "layout/type.h"

/* By epoch, tick and fields; max_id follows from those. */
static int
compare(FunctionCallInfo fcinfo)
{
	const SnowidLayout *a = PG_GETARG_LAYOUT(0);
	const SnowidLayout *b = PG_GETARG_LAYOUT(1);
	const size_t fields = offsetof(SnowidLayout, time);

	if (a->epoch_ms != b->epoch_ms)
		return a->epoch_ms < b->epoch_ms ? -1 : 1;
	if (a->tick_ms != b->tick_ms)
		return a->tick_ms < b->tick_ms ? -1 : 1;
	return memcmp((const char *) a + fields, (const char *) b + fields,
				  sizeof(SnowidLayout) - fields);
}

PG_FUNCTION_INFO_V1(snowid_layout_lt);
Datum
snowid_layout_lt(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare(fcinfo) < 0);
}

PG_FUNCTION_INFO_V1(snowid_layout_le);
Datum
snowid_layout_le(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare(fcinfo) <= 0);
}

PG_FUNCTION_INFO_V1(snowid_layout_eq);
Datum
snowid_layout_eq(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare(fcinfo) == 0);
}

PG_FUNCTION_INFO_V1(snowid_layout_ge);
Datum
snowid_layout_ge(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare(fcinfo) >= 0);
}

PG_FUNCTION_INFO_V1(snowid_layout_gt);
Datum
snowid_layout_gt(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare(fcinfo) > 0);
}

PG_FUNCTION_INFO_V1(snowid_layout_ne);
Datum
snowid_layout_ne(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare(fcinfo) != 0);
}

PG_FUNCTION_INFO_V1(snowid_layout_cmp);
Datum
snowid_layout_cmp(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(compare(fcinfo));
}

PG_FUNCTION_INFO_V1(snowid_layout_hash);
Datum
snowid_layout_hash(PG_FUNCTION_ARGS)
{
	return hash_any((const unsigned char *) PG_GETARG_LAYOUT(0),
					sizeof(SnowidLayout));
}
