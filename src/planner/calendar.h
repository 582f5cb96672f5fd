/*
 * calendar.h
 *		Casts and truncations of a time, such as its date.
 */
#ifndef SNOWID_PLANNER_CALENDAR_H
#define SNOWID_PLANNER_CALENDAR_H

#include "nodes/primnodes.h"

#define SNOWID_MAX_STEPS 4

/* One of PostgreSQL's functions.  It takes [unit or zone,] value [, zone]. */
typedef struct SnowidStep
{
	const char *name;
	Oid function;
	Oid input_type;
	Oid result_type;
	int arguments;
	enum
	{
		SNOWID_NO_ZONE,
		SNOWID_SESSION_ZONE,
		SNOWID_NAMED_ZONE
	} zone;
	bool truncates;
} SnowidStep;

/* Steps applied to a timestamptz, as calendar_first_id() takes them. */
typedef struct SnowidCalendar
{
	Expr *steps; /* their names, innermost first; NULL if there are none */
	Expr *unit;	 /* '' if no step has one */
	Expr *zone;	 /* '' for the session's */
} SnowidCalendar;

extern const SnowidStep *snowid_find_step(const char *name, Oid input_type);
extern Expr *snowid_peel_calendar(Expr *expression, Oid compared_type,
								  SnowidCalendar *calendar);

#endif
