/*
 * calendar.c
 *		Casts and truncations of a time, such as its date.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"

#include "base/functions.h"
#include "planner/calendar.h"

/* The argument in zones.c must hold for each. */
static const SnowidStep steps[] = {
	{"date", F_DATE_TIMESTAMPTZ, TIMESTAMPTZOID, DATEOID, 1,
	 SNOWID_SESSION_ZONE},
	{"date", F_DATE_TIMESTAMP, TIMESTAMPOID, DATEOID, 1},
	{"timestamp", F_TIMESTAMP_TIMESTAMPTZ, TIMESTAMPTZOID, TIMESTAMPOID, 1,
	 SNOWID_SESSION_ZONE},
	{"timestamp", F_TIMESTAMP_DATE, DATEOID, TIMESTAMPOID, 1},
	{"timestamptz", F_TIMESTAMPTZ_DATE, DATEOID, TIMESTAMPTZOID, 1,
	 SNOWID_SESSION_ZONE},
	{"at_zone", F_TIMEZONE_TEXT_TIMESTAMPTZ, TIMESTAMPTZOID, TIMESTAMPOID, 2,
	 SNOWID_NAMED_ZONE},
	{"trunc", F_DATE_TRUNC_TEXT_TIMESTAMPTZ, TIMESTAMPTZOID, TIMESTAMPTZOID, 2,
	 SNOWID_SESSION_ZONE, true},
	{"trunc", F_DATE_TRUNC_TEXT_TIMESTAMP, TIMESTAMPOID, TIMESTAMPOID, 2,
	 SNOWID_NO_ZONE, true},
	{"trunc_at_zone", F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT, TIMESTAMPTZOID,
	 TIMESTAMPTZOID, 3, SNOWID_NAMED_ZONE, true},
};

const SnowidStep *
snowid_find_step(const char *name, Oid input_type)
{
	for (size_t i = 0; i < lengthof(steps); i++)
	{
		if (steps[i].input_type == input_type &&
			strcmp(steps[i].name, name) == 0)
			return &steps[i];
	}
	return NULL;
}

static const SnowidStep *
called_step(const Expr *expression)
{
	for (size_t i = 0; IsA(expression, FuncExpr) && i < lengthof(steps); i++)
	{
		if (steps[i].function == ((const FuncExpr *) expression)->funcid)
			return &steps[i];
	}
	return NULL;
}

/*
 * Takes the steps off an expression that is compared with a value of the given
 * type, and returns what they start from.  NULL if the steps and the comparison
 * together have more than one unit or zone.
 */
Expr *
snowid_peel_calendar(Expr *expression, Oid compared_type,
					 SnowidCalendar *calendar)
{
	bool in_session_zone = compared_type == TIMESTAMPTZOID &&
						   exprType((Node *) expression) != TIMESTAMPTZOID;
	const SnowidStep *step;
	const char *names = NULL;
	int count = 0;

	*calendar = (SnowidCalendar){0};
	while ((step = called_step(expression)) != NULL)
	{
		List *arguments = ((FuncExpr *) expression)->args;

		if (++count > SNOWID_MAX_STEPS ||
			(step->truncates && calendar->unit != NULL) ||
			(step->zone == SNOWID_NAMED_ZONE && calendar->zone != NULL))
			return NULL;

		if (step->truncates)
			calendar->unit = linitial(arguments);
		if (step->zone == SNOWID_NAMED_ZONE)
			calendar->zone =
				step->truncates ? lthird(arguments) : linitial(arguments);
		in_session_zone |= step->zone == SNOWID_SESSION_ZONE;
		names =
			names == NULL ? step->name : psprintf("%s,%s", step->name, names);
		expression = list_nth(arguments, step->arguments > 1);
	}

	if (names == NULL)
		return expression;
	if (in_session_zone && calendar->zone != NULL)
		return NULL;

	calendar->steps = snowid_text_constant(names);
	if (calendar->unit == NULL)
		calendar->unit = snowid_text_constant("");
	if (calendar->zone == NULL)
		calendar->zone = snowid_text_constant("");
	return expression;
}
