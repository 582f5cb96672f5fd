/*
 * fields.c
 *		Taking an ID apart, and putting one together.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/timestamp.h"

#include "layout/type.h"

static inline Datum
time_of(const SnowidLayout *layout, int64 id)
{
	return TimestampTzGetDatum(snowid_ms_to_timestamp(snowid_id_ms(layout,
																   id)));
}

static inline Datum
field_of(SnowidField field, int64 id, bool *is_null)
{
	*is_null = field.bits == 0;
	return Int32GetDatum((int32) snowid_field_get(field, id));
}

static TupleDesc
cached_row_type(FunctionCallInfo fcinfo)
{
	if (unlikely(fcinfo->flinfo->fn_extra == NULL))
	{
		MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
		TupleDesc row_type;

		get_call_result_type(fcinfo, NULL, &row_type);
		fcinfo->flinfo->fn_extra = BlessTupleDesc(row_type);
		MemoryContextSwitchTo(caller);
	}
	return fcinfo->flinfo->fn_extra;
}

/* The time is NULL for an ID below "first_dated". */
static Datum
decode(FunctionCallInfo fcinfo, int64 first_dated)
{
	const SnowidLayout *layout = PG_GETARG_LAYOUT(1);
	int64 id = snowid_require_id(layout, PG_GETARG_INT64(0));
	Datum values[4];
	bool nulls[lengthof(values)] = {0};

	values[0] = time_of(layout, id);
	nulls[0] = id < first_dated;
	values[1] = field_of(layout->datacenter, id, &nulls[1]);
	values[2] = field_of(layout->worker, id, &nulls[2]);
	values[3] = field_of(layout->sequence, id, &nulls[3]);
	PG_RETURN_DATUM(HeapTupleGetDatum(heap_form_tuple(cached_row_type(fcinfo),
													  values, nulls)));
}

PG_FUNCTION_INFO_V1(snowid_decode);
Datum
snowid_decode(PG_FUNCTION_ARGS)
{
	return decode(fcinfo, 0);
}

PG_FUNCTION_INFO_V1(snowid_decode_or_null);
Datum
snowid_decode_or_null(PG_FUNCTION_ARGS)
{
	return decode(fcinfo, SNOWID_FIRST_DATED_BY_DEFAULT);
}

PG_FUNCTION_INFO_V1(snowid_time_or_null);
Datum
snowid_time_or_null(PG_FUNCTION_ARGS)
{
	if (PG_GETARG_INT64(0) < SNOWID_FIRST_DATED_BY_DEFAULT)
		PG_RETURN_NULL();
	return time_of(PG_GETARG_LAYOUT(1),
				   snowid_require_id(PG_GETARG_LAYOUT(1), PG_GETARG_INT64(0)));
}

PG_FUNCTION_INFO_V1(snowid_time_or_infinity);
Datum
snowid_time_or_infinity(PG_FUNCTION_ARGS)
{
	if (PG_GETARG_INT64(0) < SNOWID_FIRST_DATED_BY_DEFAULT)
		PG_RETURN_TIMESTAMPTZ(DT_NOBEGIN);
	return snowid_time_or_null(fcinfo);
}

PG_FUNCTION_INFO_V1(snowid_time);
Datum
snowid_time(PG_FUNCTION_ARGS)
{
	const SnowidLayout *layout = PG_GETARG_LAYOUT(1);

	return time_of(layout, snowid_require_id(layout, PG_GETARG_INT64(0)));
}

PG_FUNCTION_INFO_V1(snowid_worker);
Datum
snowid_worker(PG_FUNCTION_ARGS)
{
	const SnowidLayout *layout = PG_GETARG_LAYOUT(1);

	return field_of(layout->worker,
					snowid_require_id(layout, PG_GETARG_INT64(0)),
					&fcinfo->isnull);
}

PG_FUNCTION_INFO_V1(snowid_datacenter_of);
Datum
snowid_datacenter_of(PG_FUNCTION_ARGS)
{
	const SnowidLayout *layout = PG_GETARG_LAYOUT(1);

	return field_of(layout->datacenter,
					snowid_require_id(layout, PG_GETARG_INT64(0)),
					&fcinfo->isnull);
}

PG_FUNCTION_INFO_V1(snowid_sequence_of);
Datum
snowid_sequence_of(PG_FUNCTION_ARGS)
{
	const SnowidLayout *layout = PG_GETARG_LAYOUT(1);

	return field_of(layout->sequence,
					snowid_require_id(layout, PG_GETARG_INT64(0)),
					&fcinfo->isnull);
}

/* Not strict, since snowid_decode() gives NULL for a missing field. */
PG_FUNCTION_INFO_V1(snowid_make);
Datum
snowid_make(PG_FUNCTION_ARGS)
{
	const SnowidLayout *layout;
	int worker_id = PG_ARGISNULL(1) ? 0 : PG_GETARG_INT32(1);
	int datacenter_id = PG_ARGISNULL(3) ? SNOWID_UNSET : PG_GETARG_INT32(3);
	int64 tick;

	if (PG_ARGISNULL(0) || PG_ARGISNULL(2) || PG_ARGISNULL(4))
		PG_RETURN_NULL();
	layout = PG_GETARG_LAYOUT(4);
	if (PG_ARGISNULL(1) && layout->worker.bits > 0)
		PG_RETURN_NULL();

	tick = snowid_require_tick(layout, PG_GETARG_TIMESTAMPTZ(0));
	snowid_require_fit(layout, "", "sequence", PG_GETARG_INT32(2),
					   snowid_field_size(layout->sequence));

	/* A literal -1 must not pass for "unset". */
	if (!PG_ARGISNULL(3) && datacenter_id < 0)
		snowid_require_fit(layout, "", "datacenter_id", datacenter_id,
						   snowid_field_size(layout->datacenter));

	PG_RETURN_INT64(snowid_pack(layout, tick,
								snowid_identity_bits(layout, worker_id,
													 datacenter_id, ""),
								PG_GETARG_INT32(2)));
}
