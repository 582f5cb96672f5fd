/*
 * bounds.h
 *		The bounds on a key that one comparison of its time implies.
 */
#ifndef SNOWID_PLANNER_BOUNDS_H
#define SNOWID_PLANNER_BOUNDS_H

#include "access/stratnum.h"
#include "catalog/pg_type.h"

#include "planner/calendar.h"
#include "planner/key_time.h"

/* "calendar(time) strategy value" */
typedef struct SnowidComparison
{
	SnowidKeyTime time;
	SnowidCalendar calendar;
	StrategyNumber strategy;
	Expr *value;
	bool is_immutable;
} SnowidComparison;

static inline bool
snowid_is_time_type(Oid type)
{
	return type == TIMESTAMPTZOID || type == TIMESTAMPOID || type == DATEOID;
}

extern bool snowid_follows_key(const SnowidTarget *target, Expr *expression);
extern bool snowid_match_comparison(const SnowidTarget *target, Oid comparer,
									Expr *left, Expr *right,
									SnowidComparison *comparison);
extern Expr *snowid_first_dated_key(void);
extern Expr *snowid_bound(PlannerInfo *root, const SnowidComparison *comparison,
						  bool is_lower);
extern Expr *snowid_compare_key(Expr *key, Expr *bound, bool is_lower);

#endif
