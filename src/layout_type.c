/*
 * layout_type.c
 *		The type snowid_layout and its presets.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "libpq/pqformat.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "layout_text.h"
#include "layout_type.h"

StaticAssertDecl(sizeof(SnowidLayout) == 32,
				 "snowid_layout's INTERNALLENGTH must match");

/* Dumps name these, so a definition must never change. */
static const struct
{
	const char *name;
	const char *definition;
} presets[] = {
	{"default", "time:41 worker:10 sequence:12 epoch:1288834974657"},
	{"twitter",
	 "time:41 datacenter:5 worker:5 sequence:12 epoch:1288834974657"},
	{"js53", "time:41 worker:5 sequence:7 epoch:1577836800000"},
	{"bulk", "time:41 worker:6 sequence:16 epoch:1288834974657"},
	{"yitter", "time:51 worker:6 sequence:6 epoch:1582136402000"},
	{"sonyflake", "time:39 sequence:8 worker:16 epoch:1409529600000 tick:10ms"},
	{"discord",
	 "time:41 datacenter:5 worker:5 sequence:12 epoch:1420070400000"},
	{"instagram", "time:40 worker:13 sequence:10 epoch:1314220021721"},
	{"mastodon", "time:47 sequence:16 epoch:0"},
	{"pgedge", "time:41 worker:10 sequence:12 epoch:1672531200000"},
	{"tsid", "time:41 worker:10 sequence:12 epoch:1577836800000"},
};

static const SnowidLayout *
preset_layout(size_t index)
{
	static SnowidLayout parsed[lengthof(presets)];

	if (parsed[index].tick_ms == 0)
		parsed[index] = snowid_parse_definition(presets[index].definition);
	return &parsed[index];
}

const SnowidLayout *
snowid_default_layout(void)
{
	return preset_layout(0);
}

/* A preset's name where there is one, otherwise the definition. */
char *
snowid_layout_name(const SnowidLayout *layout)
{
	for (size_t i = 0; i < lengthof(presets); i++)
	{
		if (memcmp(layout, preset_layout(i), sizeof(SnowidLayout)) == 0)
			return pstrdup(presets[i].name);
	}
	return snowid_format_definition(layout);
}

static SnowidLayout *
layout_from_text(const char *input)
{
	char *normal = snowid_normalize_layout_text(input);
	SnowidLayout *layout = palloc(sizeof(SnowidLayout));

	for (size_t i = 0; i < lengthof(presets); i++)
	{
		if (strcmp(normal, presets[i].name) == 0)
			return memcpy(layout, preset_layout(i), sizeof(SnowidLayout));
	}
	*layout = snowid_parse_definition(normal);
	return layout;
}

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
		ereport(
			ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
			errmsg("%s%s %d does not fit layout \"%s\"", prefix, name, value,
				   snowid_layout_name(layout)),
			errhint("Use a value from 0 to %d, or a layout with a wider field.",
					(int) size - 1));
}

/* The tick that holds a timestamp, which must lie within the layout. */
int64
snowid_require_tick(const SnowidLayout *layout, TimestampTz timestamp)
{
	int64 tick = snowid_tick_at(layout, snowid_timestamp_floor_ms(timestamp));

	if (tick < 0 || tick > snowid_last_tick(layout))
		ereport(
			ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
			errmsg("time %s is outside layout \"%s\"",
				   timestamptz_to_str(timestamp), snowid_layout_name(layout)),
			errdetail("The layout runs from %s until %s.",
					  snowid_format_time(layout->epoch_ms),
					  snowid_format_time(snowid_end_ms(layout))),
			errhint(
				"Use a time in that range, or a layout with another epoch."));
	return tick;
}

PG_FUNCTION_INFO_V1(snowid_layout_in);
Datum
snowid_layout_in(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(layout_from_text(PG_GETARG_CSTRING(0)));
}

PG_FUNCTION_INFO_V1(snowid_layout_out);
Datum
snowid_layout_out(PG_FUNCTION_ARGS)
{
	PG_RETURN_CSTRING(snowid_layout_name(PG_GETARG_LAYOUT(0)));
}

/* The binary form is the text, so that one parser guards both. */
PG_FUNCTION_INFO_V1(snowid_layout_recv);
Datum
snowid_layout_recv(PG_FUNCTION_ARGS)
{
	StringInfo message = (StringInfo) PG_GETARG_POINTER(0);
	int length;

	PG_RETURN_POINTER(layout_from_text(
		pq_getmsgtext(message, message->len - message->cursor, &length)));
}

PG_FUNCTION_INFO_V1(snowid_layout_send);
Datum
snowid_layout_send(PG_FUNCTION_ARGS)
{
	PG_RETURN_BYTEA_P(cstring_to_text(snowid_layout_name(PG_GETARG_LAYOUT(0))));
}

/* The rows of the view snowid_layouts. */
PG_FUNCTION_INFO_V1(snowid_presets);
Datum
snowid_presets(PG_FUNCTION_ARGS)
{
	FuncCallContext *calls =
		SRF_IS_FIRSTCALL() ? SRF_FIRSTCALL_INIT() : SRF_PERCALL_SETUP();
	const SnowidLayout *layout;
	TupleDesc row_type;
	Datum values[5];
	bool nulls[lengthof(values)] = {0};

	if (calls->call_cntr == lengthof(presets))
		SRF_RETURN_DONE(calls);

	layout = preset_layout(calls->call_cntr);
	values[0] = CStringGetTextDatum(presets[calls->call_cntr].name);
	values[1] = CStringGetTextDatum(snowid_format_definition(layout));
	values[2] = Int64GetDatum(snowid_field_size(layout->datacenter) *
							  snowid_field_size(layout->worker));
	values[3] = Int64GetDatum(snowid_live_per_tick(layout) * MSECS_PER_SECOND /
							  layout->tick_ms);
	values[4] =
		TimestampTzGetDatum(snowid_ms_to_timestamp(snowid_end_ms(layout)));

	get_call_result_type(fcinfo, NULL, &row_type);
	SRF_RETURN_NEXT(calls, HeapTupleGetDatum(heap_form_tuple(
							   BlessTupleDesc(row_type), values, nulls)));
}
