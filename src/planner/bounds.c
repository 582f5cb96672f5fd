/*
 * bounds.c
 *		The bounds on a key that one comparison of its time implies.
 *
 * Bounds are inclusive, because the ID after a layout's last may not fit a
 * bigint.  A bound is NULL when no ID qualifies.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/date.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/functions.h"
#include "planner/bounds.h"

static Oid
btree_family(Oid type)
{
	return lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
}

static bool
is_setting_usable(const SnowidTarget *target, Expr *setting)
{
	return setting == NULL || (snowid_is_row_independent(target, setting) &&
							   !contain_var_clause((Node *) setting));
}

static bool
match_sides(const SnowidTarget *target, Expr *subject, Expr *value,
			SnowidComparison *comparison)
{
	SnowidCalendar *calendar = &comparison->calendar;
	Expr *time =
		snowid_peel_calendar(subject, exprType((Node *) value), calendar);

	comparison->value = value;
	return time != NULL &&
		   snowid_match_key_time(target, time, &comparison->time) &&
		   snowid_is_row_independent(target, value) &&
		   is_setting_usable(target, calendar->unit) &&
		   is_setting_usable(target, calendar->zone);
}

/* Whether it is the target's time, or the date of that, or the like. */
bool
snowid_follows_key(const SnowidTarget *target, Expr *expression)
{
	Oid type = exprType((Node *) expression);

	return snowid_is_time_type(type) &&
		   match_sides(target, expression,
					   (Expr *) makeNullConst(type, -1, InvalidOid),
					   &(SnowidComparison){0});
}

/* Whether "left operator right" compares the target's time, either way round. */
bool
snowid_match_comparison(const SnowidTarget *target, Oid comparer, Expr *left,
						Expr *right, SnowidComparison *comparison)
{
	Oid type = exprType((Node *) left);
	int strategy;

	if (!snowid_is_time_type(type))
		return false;
	strategy = get_op_opfamily_strategy(comparer, btree_family(TIMESTAMPTZOID));
	if (strategy == InvalidStrategy)
		return false;

	if (match_sides(target, left, right, comparison))
		comparison->strategy = strategy;
	else if (match_sides(target, right, left, comparison))
		comparison->strategy = BTMaxStrategyNumber + 1 - strategy;
	else
		return false;

	comparison->is_immutable =
		comparison->calendar.steps == NULL ||
		(op_volatile(comparer) == PROVOLATILE_IMMUTABLE &&
		 !contain_mutable_functions((Node *) list_make2(left, right)));
	return true;
}

/* NULL if we cannot call the function, or could not make an argument. */
static Expr *
call(PlannerInfo *root, const char *name, List *arguments)
{
	Oid function = snowid_usable_function(root, name);

	if (!OidIsValid(function) || list_member_ptr(arguments, NULL))
		return NULL;
	return snowid_make_call(function, copyObjectImpl(arguments));
}

static Expr *
as_instant(PlannerInfo *root, Expr *value)
{
	switch (exprType((Node *) value))
	{
		case DATEOID:
			return call(root, "date_instant", list_make1(value));
		case TIMESTAMPOID:
			return call(root, "timestamp_instant", list_make1(value));
		default:
			return value;
	}
}

/* For the layout of a time that may be NULL, which is the default one. */
Expr *
snowid_first_dated_key(void)
{
	return snowid_bigint_constant(SNOWID_FIRST_DATED_BY_DEFAULT);
}

/* The least or greatest ID that may satisfy a comparison; NULL on failure. */
Expr *
snowid_bound(PlannerInfo *root, const SnowidComparison *comparison,
			 bool is_lower)
{
	const SnowidCalendar *calendar = &comparison->calendar;
	Node *inclusive =
		makeBoolConst(comparison->strategy != BTLessStrategyNumber &&
						  comparison->strategy != BTGreaterStrategyNumber,
					  false);
	Expr *bound;

	if (calendar->steps == NULL)
		bound = call(root, is_lower ? "first_id" : "last_id",
					 list_make3(as_instant(root, comparison->value), inclusive,
								comparison->time.layout));
	else
		bound = call(root, is_lower ? "calendar_first_id" : "calendar_last_id",
					 lappend(list_make5(comparison->value, inclusive,
										comparison->time.layout, calendar->zone,
										calendar->unit),
							 calendar->steps));
	if (bound != NULL && comparison->is_immutable)
		bound = snowid_fold_call(bound);
	return bound;
}

/* "key >= bound" or "key <= bound" */
Expr *
snowid_compare_key(Expr *key, Expr *bound, bool is_lower)
{
	Oid comparer = get_opfamily_member(btree_family(INT8OID), INT8OID, INT8OID,
									   is_lower ? BTGreaterEqualStrategyNumber
												: BTLessEqualStrategyNumber);
	Expr *clause = make_opclause(comparer, BOOLOID, false, copyObjectImpl(key),
								 bound, InvalidOid, InvalidOid);

	set_opfuncid((OpExpr *) clause);
	return clause;
}

/* Like the comparison operators, and unlike the casts, these cannot overflow. */
PG_FUNCTION_INFO_V1(snowid_date_instant);
Datum
snowid_date_instant(PG_FUNCTION_ARGS)
{
	PG_RETURN_TIMESTAMPTZ(snowid_convert_date(PG_GETARG_DATEADT(0)));
}

PG_FUNCTION_INFO_V1(snowid_timestamp_instant);
Datum
snowid_timestamp_instant(PG_FUNCTION_ARGS)
{
	PG_RETURN_TIMESTAMPTZ(snowid_convert_timestamp(PG_GETARG_TIMESTAMP(0)));
}
