/*
 * presets.c
 *		The layouts that have names.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "layout/parser.h"
#include "layout/type.h"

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
	{"sonyflake_v2",
	 "time:39 sequence:8 worker:16 epoch:1735689600000 tick:10ms"},
	{"pg_snowid", "time:41 worker:10 sequence:12 epoch:1704067200000"},
	{"yitter_csharp", "time:51 worker:6 sequence:6 epoch:1582165202020"},
	{"yitter_js", "time:51 worker:6 sequence:6 epoch:1577836800000"},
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

PG_FUNCTION_INFO_V1(snowid_omitted_layout);
Datum
snowid_omitted_layout(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(snowid_default_layout());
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

/* A space or a hyphen may stand for an underscore. */
static bool
is_name(const char *text, const char *name)
{
	for (; *name != '\0'; text++, name++)
	{
		if (*text != *name && !(*name == '_' && (*text == ' ' || *text == '-')))
			return false;
	}
	return *text == '\0';
}

/* NULL if no preset has that name. */
const SnowidLayout *
snowid_find_preset(const char *name)
{
	for (size_t i = 0; i < lengthof(presets); i++)
	{
		if (is_name(name, presets[i].name))
			return preset_layout(i);
	}
	return NULL;
}

/* The rows of snowid_layouts. */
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
	SRF_RETURN_NEXT(calls,
					HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(row_type),
													  values, nulls)));
}
