/*
 * calendar_bounds.c
 *		What a rewritten comparison of dates calls when it runs.
 *
 * We find the tick at which the comparison's answer changes by running the
 * query's own casts and truncations on trial ticks.  So the units, the zones
 * and the rules for mixed types stay PostgreSQL's.  Near a clock change there
 * may be several such ticks.  The bound then takes in all that is unsteady
 * there (see zones.c), and the query rechecks rows that is_steady() rejects.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "catalog/pg_type.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"
#include "utils/varlena.h"

#include "layout/type.h"
#include "planner/calendar.h"
#include "planner/zones.h"

/* What a call site last worked with.  A scan calls it for every row. */
typedef struct Setting
{
	bool fixed; /* the arguments are constants */
	const pg_tz *session_zone;
	SnowidLayout layout;
	char *texts[3];
} Setting;

typedef struct Search
{
	Setting setting;
	FmgrInfo steps[SNOWID_MAX_STEPS];
	const SnowidStep *kinds[SNOWID_MAX_STEPS];
	int step_count;
	FmgrInfo compare;

	/* The last question, and its answer. */
	bool answered;
	Datum value;
	bool inclusive;
	int64 value_ms;
	int64 crossing;
	int64 bound; /* negative if no ID qualifies */
} Search;

/* The arguments of calendar_first_id() and calendar_last_id(). */
enum
{
	VALUE,
	INCLUSIVE,
	LAYOUT,
	ZONE,
	UNIT,
	STEPS
};

static void *
call_site_state(FunctionCallInfo fcinfo, Size size)
{
	if (unlikely(fcinfo->flinfo->fn_extra == NULL))
		fcinfo->flinfo->fn_extra =
			MemoryContextAllocZero(fcinfo->flinfo->fn_mcxt, size);
	return fcinfo->flinfo->fn_extra;
}

static inline bool
is_surely_unchanged(const Setting *setting)
{
	return setting->fixed && setting->session_zone == session_timezone;
}

/* Takes in a call's layout and the texts after it, and says if they are new. */
static bool
update_setting(Setting *setting, FunctionCallInfo fcinfo, int layout_position)
{
	const SnowidLayout *layout = PG_GETARG_LAYOUT(layout_position);
	FuncExpr *call = (FuncExpr *) fcinfo->flinfo->fn_expr;
	bool changed = setting->session_zone != session_timezone ||
				   memcmp(&setting->layout, layout, sizeof(SnowidLayout)) != 0;
	bool fixed = call != NULL && IsA(call, FuncExpr);

	for (int i = layout_position + 1; i < PG_NARGS(); i++)
	{
		char **kept = &setting->texts[i - layout_position - 1];
		char *given = text_to_cstring(PG_GETARG_TEXT_PP(i));

		if (*kept != NULL && strcmp(*kept, given) == 0)
			continue;
		given = MemoryContextStrdup(fcinfo->flinfo->fn_mcxt, given);
		if (*kept != NULL)
			pfree(*kept);
		*kept = given;
		changed = true;
	}
	for (int i = layout_position; fixed && i < PG_NARGS(); i++)
		fixed = IsA(list_nth(call->args, i), Const);

	setting->fixed = fixed;
	setting->layout = *layout;
	setting->session_zone = session_timezone;
	return changed;
}

static void
report_bad_arguments(void)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid steps or value for a bound on IDs"),
			errhint("Compare the time itself, and the planner will call this function."));
}

/* Any role can call us, so trust neither the steps nor the value's type. */
static void
prepare_search(Search *search, FunctionCallInfo fcinfo)
{
	Oid family =
		lookup_type_cache(TIMESTAMPTZOID, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
	Oid type = TIMESTAMPTZOID;
	Oid compare;
	List *names;
	ListCell *cell;

	search->answered = false;
	search->step_count = 0;
	if (!SplitIdentifierString(text_to_cstring(PG_GETARG_TEXT_PP(STEPS)), ',',
							   &names) ||
		list_length(names) > SNOWID_MAX_STEPS)
		report_bad_arguments();

	foreach (cell, names)
	{
		const SnowidStep *step = snowid_find_step(lfirst(cell), type);

		if (step == NULL)
			report_bad_arguments();
		search->kinds[foreach_current_index(cell)] = step;
		fmgr_info(step->function, &search->steps[foreach_current_index(cell)]);
		type = step->result_type;
	}

	compare = get_opfamily_proc(family, type,
								getBaseType(get_fn_expr_argtype(fcinfo->flinfo,
																VALUE)),
								BTORDER_PROC);
	if (!OidIsValid(compare))
		report_bad_arguments();
	fmgr_info(compare, &search->compare);
	search->step_count = list_length(names);
}

/* Whether a tick's result is above the value, or with "or_equal" not below. */
static bool
has_passed(Search *search, FunctionCallInfo fcinfo, int64 tick, bool or_equal)
{
	Datum result =
		TimestampTzGetDatum(snowid_ms_to_timestamp(snowid_tick_ms(&search
																	   ->setting
																	   .layout,
																  tick)));
	int order;

	for (int i = 0; i < search->step_count; i++)
	{
		FmgrInfo *function = &search->steps[i];
		Datum first =
			PG_GETARG_DATUM(search->kinds[i]->truncates ? UNIT : ZONE);

		if (search->kinds[i]->arguments == 1)
			result = FunctionCall1(function, result);
		else if (search->kinds[i]->arguments == 2)
			result = FunctionCall2(function, first, result);
		else
			result =
				FunctionCall3(function, first, result, PG_GETARG_DATUM(ZONE));
	}

	order = DatumGetInt32(FunctionCall2(&search->compare, result,
										PG_GETARG_DATUM(VALUE)));
	return order > 0 || (order == 0 && or_equal);
}

/* Roughly the value, whatever its type and zone. */
static int64
value_as_ms(FunctionCallInfo fcinfo)
{
	if (get_fn_expr_argtype(fcinfo->flinfo, VALUE) == DATEOID)
		return PG_GETARG_DATEADT(VALUE) * MSECS_PER_DAY +
			   SNOWID_TIMESTAMP_ZERO_MS;
	return snowid_timestamp_floor_ms(PG_GETARG_TIMESTAMP(VALUE));
}

/*
 * A tick below "end" that has passed the value while the one before has not;
 * or "end".  In a join, each value tends to cross as far from itself as the
 * last did, so that is tried first.
 */
static int64
find_crossing(Search *search, FunctionCallInfo fcinfo, int64 end, bool or_equal)
{
	const SnowidLayout *layout = &search->setting.layout;
	int64 value_ms = value_as_ms(fcinfo);
	int64 guess =
		search->answered
			? search->crossing + (value_ms - search->value_ms) / layout->tick_ms
			: snowid_first_tick_from(layout, value_ms);
	int64 low = 0;
	int64 high = end;

	while (low < high)
	{
		int64 trial = low + (high - low) / 2;

		if (guess >= low && guess < high)
			trial = guess;
		else if (guess == high)
			trial = high - 1;

		if (has_passed(search, fcinfo, trial, or_equal))
			high = trial;
		else
			low = trial + 1;
	}

	search->value_ms = value_ms;
	search->crossing = low;
	return low;
}

static SnowidStretch
stretch_at(const Setting *setting, int64 tick)
{
	return snowid_stretch_around(setting->texts[0],
								 snowid_tick_ms(&setting->layout, tick));
}

/* An earlier tick that has passed too is out of order with crossing - 1. */
static int64
first_id_from(const Setting *setting, int64 crossing)
{
	const SnowidLayout *layout = &setting->layout;

	if (crossing > 0)
	{
		SnowidStretch stretch = stretch_at(setting, crossing - 1);

		if (!stretch.steady)
			crossing = snowid_first_tick_from(layout, Max(stretch.from_ms,
														  layout->epoch_ms));
	}
	return crossing > snowid_last_tick(layout)
			   ? -1
			   : snowid_pack(layout, crossing, 0, 0);
}

/* A later tick that has not passed is out of order with the crossing. */
static int64
last_id_before(const Setting *setting, int64 crossing)
{
	const SnowidLayout *layout = &setting->layout;
	SnowidStretch stretch = stretch_at(setting, crossing);

	if (!stretch.steady)
		crossing = snowid_first_tick_from(layout, Min(stretch.until_ms,
													  snowid_end_ms(layout)));
	return crossing == 0 ? -1 : snowid_tick_max_id(layout, crossing - 1);
}

static Datum
calendar_bound(FunctionCallInfo fcinfo, bool is_lower)
{
	Search *search = call_site_state(fcinfo, sizeof(Search));
	Setting *setting = &search->setting;
	bool inclusive = PG_GETARG_BOOL(INCLUSIVE);

	if ((!is_surely_unchanged(setting) &&
		 update_setting(setting, fcinfo, LAYOUT)) ||
		search->step_count == 0)
		prepare_search(search, fcinfo);

	if (!search->answered || search->value != PG_GETARG_DATUM(VALUE) ||
		search->inclusive != inclusive)
	{
		int64 end =
			snowid_first_tick_from(&setting->layout, SNOWID_CALENDAR_END_MS);
		int64 crossing =
			find_crossing(search, fcinfo, end, inclusive == is_lower);

		search->bound = is_lower ? first_id_from(setting, crossing)
								 : last_id_before(setting, crossing);
		search->value = PG_GETARG_DATUM(VALUE);
		search->inclusive = inclusive;

		/* Where bigint is passed by reference, so are timestamps. */
		search->answered = FLOAT8PASSBYVAL;
	}

	if (search->bound < 0)
		PG_RETURN_NULL();
	PG_RETURN_INT64(search->bound);
}

PG_FUNCTION_INFO_V1(snowid_calendar_first_id);
Datum
snowid_calendar_first_id(PG_FUNCTION_ARGS)
{
	return calendar_bound(fcinfo, true);
}

PG_FUNCTION_INFO_V1(snowid_calendar_last_id);
Datum
snowid_calendar_last_id(PG_FUNCTION_ARGS)
{
	return calendar_bound(fcinfo, false);
}

typedef struct Steadiness
{
	Setting setting;
	SnowidStretch stretch;
} Steadiness;

/* Takes an ID, a layout and a zone. */
PG_FUNCTION_INFO_V1(snowid_is_steady);
Datum
snowid_is_steady(PG_FUNCTION_ARGS)
{
	Steadiness *known = call_site_state(fcinfo, sizeof(Steadiness));
	Setting *setting = &known->setting;
	int64 id = PG_GETARG_INT64(0);
	int64 ms;

	if (unlikely(!is_surely_unchanged(setting)) &&
		update_setting(setting, fcinfo, 1))
		known->stretch = (SnowidStretch){0};

	/* The bounds reject it; a recheck would raise an error if it ran first. */
	if (unlikely((uint64) id > (uint64) setting->layout.max_id))
		PG_RETURN_BOOL(true);

	ms = snowid_id_ms(&setting->layout, id);
	if (unlikely(ms < known->stretch.from_ms || ms >= known->stretch.until_ms))
		known->stretch = snowid_stretch_around(setting->texts[0], ms);
	PG_RETURN_BOOL(known->stretch.steady);
}
