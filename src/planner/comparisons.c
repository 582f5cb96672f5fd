/*
 * comparisons.c
 *		Restating a condition on a key's time as bounds on the key.
 *
 * The result accepts the same rows, with one exception.  A key outside the
 *layout fails every comparison where snowid_time() would have raised an error.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "base/functions.h"
#include "layout/type.h"
#include "planner/bounds.h"
#include "planner/rewrites.h"
#include "planner/zones.h"

/* The comparisons of one key, in one zone, among some ANDed conditions. */
typedef struct KeyRange
{
	SnowidKeyTime time;
	Expr *zone;
	Expr *lower; /* any of the bounds on that side */
	Expr *upper;
	List *rechecks; /* conditions that the bounds only approximate */
} KeyRange;

static KeyRange *
range_of(SnowidConjunction *result, const SnowidComparison *comparison)
{
	KeyRange *range;
	ListCell *cell;

	foreach (cell, result->ranges)
	{
		range = lfirst(cell);
		if (equal(range->time.key, comparison->time.key) &&
			equal(range->time.layout, comparison->time.layout) &&
			range->time.may_be_null == comparison->time.may_be_null &&
			equal(range->zone, comparison->calendar.zone))
			return range;
	}

	range = palloc0(sizeof(KeyRange));
	range->time = comparison->time;
	range->zone = comparison->calendar.zone;
	result->ranges = lappend(result->ranges, range);
	return range;
}

/* Finishing a range must not fail, once its comparisons have been replaced. */
static bool
can_finish(PlannerInfo *root, const SnowidComparison *comparison,
		   bool has_lower)
{
	return OidIsValid(snowid_usable_function(root, has_lower ? "last_id"
															 : "first_id")) &&
		   (comparison->calendar.steps == NULL ||
			OidIsValid(snowid_usable_function(root, "is_steady")));
}

/* A time that may be NULL also starts at the first key that has one. */
static void
add_bound(SnowidConjunction *result, const SnowidKeyTime *time, Expr *bound,
		  bool is_lower)
{
	const Const *known = IsA(bound, Const) ? (Const *) bound : NULL;

	if (is_lower && time->may_be_null)
	{
		if (known == NULL)
			snowid_add_condition(result,
								 snowid_compare_key(time->key,
													snowid_first_dated_key(),
													true));
		else if (!known->constisnull && DatumGetInt64(known->constvalue) <
											SNOWID_FIRST_DATED_BY_DEFAULT)
			bound = snowid_first_dated_key();
	}
	snowid_add_condition(result,
						 snowid_compare_key(time->key, bound, is_lower));
}

/* Returns the range that the bounds went into, or NULL if it added none. */
static KeyRange *
add_bounds(SnowidConjunction *result, const SnowidComparison *comparison)
{
	bool has_lower = comparison->strategy >= BTEqualStrategyNumber;
	bool has_upper = comparison->strategy <= BTEqualStrategyNumber;
	Expr *lower =
		has_lower ? snowid_bound(result->target->root, comparison, true) : NULL;
	Expr *upper = has_upper
					  ? snowid_bound(result->target->root, comparison, false)
					  : NULL;
	KeyRange *range;

	if ((has_lower && lower == NULL) || (has_upper && upper == NULL) ||
		!can_finish(result->target->root, comparison, has_lower))
		return NULL;

	range = range_of(result, comparison);
	if (has_lower)
		add_bound(result, &comparison->time, range->lower = lower, true);
	if (has_upper)
		add_bound(result, &comparison->time, range->upper = upper, false);
	return range;
}

/*
 * Whether a join might be better run on the comparison as it was written: by
 * hashing, or through an index of the other table.
 */
static bool
serves_join(PlannerInfo *root, const SnowidComparison *comparison)
{
	ListCell *cell;

	foreach (cell, pull_var_clause((Node *) comparison->value,
								   PVC_RECURSE_PLACEHOLDERS))
	{
		Var *var = lfirst(cell);
		RangeTblEntry *other = planner_rt_fetch(var->varno, root);
		SnowidColumn *column;

		/* An inherited subquery is a UNION ALL, whose tables we do not see. */
		if (comparison->strategy == BTEqualStrategyNumber ||
			(other->rtekind == RTE_SUBQUERY && other->inh))
			return true;
		if (other->rtekind != RTE_RELATION || var->varattno <= 0)
			continue;
		column = snowid_describe_column(other->relid, var->varattno);
		if (column->indexed || column->foreign ||
			column->time_of != InvalidAttrNumber)
			return true;
	}
	return false;
}

/*
 * A query keeps a condition that may serve it as it is, and paths.c has the key
 * compete with that.  But partitions are pruned before then, so a table with
 * children gets the bounds at once, as well.
 */
static bool
is_due(const SnowidConjunction *result, const SnowidColumn *column,
	   bool is_kept)
{
	const SnowidTarget *target = result->target;

	if (!result->is_for_paths)
		return !is_kept || column->has_children;
	return snowid_is_in_union(target->root, target->index) ||
		   (is_kept &&
			target->root->simple_rel_array[target->index]->reloptkind ==
				RELOPT_BASEREL);
}

/* Whether the layout is known to meet no clock change in a named zone. */
static bool
is_always_steady(const SnowidComparison *comparison)
{
	Const *layout_constant = (Const *) comparison->time.layout;
	Const *zone = (Const *) comparison->calendar.zone;
	const SnowidLayout *layout;
	SnowidStretch stretch;

	if (!comparison->is_immutable || !IsA(layout_constant, Const) ||
		!IsA(zone, Const))
		return false;
	layout = (SnowidLayout *) DatumGetPointer(layout_constant->constvalue);
	stretch = snowid_stretch_around(TextDatumGetCString(zone->constvalue),
									layout->epoch_ms);
	return stretch.steady && stretch.until_ms >= snowid_end_ms(layout);
}

static bool
rewrite_operator(SnowidConjunction *result, OpExpr *condition)
{
	SnowidComparison comparison;
	KeyRange *range;
	bool is_kept;

	if (list_length(condition->args) != 2 ||
		!snowid_match_comparison(result->target, condition->opno,
								 linitial(condition->args),
								 lsecond(condition->args), &comparison))
		return false;
	is_kept = comparison.time.column->time_indexed ||
			  serves_join(result->target->root, &comparison);
	range = is_due(result, comparison.time.column, is_kept)
				? add_bounds(result, &comparison)
				: NULL;
	if (range == NULL || (is_kept && !result->is_for_paths))
		return false;
	if (comparison.calendar.steps != NULL && !is_always_steady(&comparison))
		range->rechecks = lappend(range->rechecks, condition);
	return true;
}

/* (time, id) < (a, b), as in keyset pagination, implies time <= a. */
static bool
rewrite_row_comparison(SnowidConjunction *result, RowCompareExpr *condition)
{
	SnowidComparison comparison;

	if (snowid_match_comparison(result->target, linitial_oid(condition->opnos),
								linitial(condition->largs),
								linitial(condition->rargs), &comparison) &&
		is_due(result, comparison.time.column,
			   comparison.time.column->time_indexed))
	{
		comparison.strategy = comparison.strategy < BTEqualStrategyNumber
								  ? BTLessEqualStrategyNumber
								  : BTGreaterEqualStrategyNumber;
		add_bounds(result, &comparison);
	}
	return false;
}

/* The planner inlines snowid_between(), unless it would run a subquery twice. */
static bool
rewrite_between(SnowidConjunction *result, FuncExpr *condition)
{
	const SnowidTarget *target = result->target;
	SnowidComparison from = {.strategy = BTGreaterEqualStrategyNumber,
							 .is_immutable = true};
	SnowidComparison to;
	Var *key;

	if (!snowid_is_call(condition, "snowid_between") ||
		!snowid_may_execute(target->root, condition->funcid))
		return false;
	key = snowid_target_column(target, linitial(condition->args));
	if (key == NULL ||
		!snowid_is_row_independent(target,
								   (Expr *) list_copy_tail(condition->args, 1)))
		return false;

	from.time.key = linitial(condition->args);
	from.time.layout = lfourth(condition->args);
	from.time.column = snowid_describe_column(target->table, key->varattno);
	from.value = lsecond(condition->args);
	to = from;
	to.strategy = BTLessStrategyNumber;
	to.value = lthird(condition->args);
	return add_bounds(result, &from) != NULL && add_bounds(result, &to) != NULL;
}

/* A time is NULL if its key is, or if it stands for a key without one. */
static bool
rewrite_null_test(SnowidConjunction *result, const NullTest *condition)
{
	NullTest *test;
	SnowidKeyTime time;
	Expr *dated;

	if (!snowid_match_key_time(result->target, condition->arg, &time) ||
		!IsA(time.layout, Const) ||
		!is_due(result, time.column, time.column->time_indexed))
		return false;
	test = copyObjectImpl(condition);
	test->arg = copyObjectImpl(time.key);
	dated = snowid_compare_key(time.key, snowid_first_dated_key(), true);

	if (!time.may_be_null)
		snowid_add_condition(result, test);
	else if (test->nulltesttype == IS_NOT_NULL)
		snowid_add_condition(result, dated);
	else
		snowid_add_condition(result,
							 make_orclause(list_make2(test,
													  negate_clause((Node *)
																		dated))));
	return !time.column->time_indexed || result->is_for_paths;
}

bool
snowid_restate_time(SnowidConjunction *result, Node *condition)
{
	switch (nodeTag(condition))
	{
		case T_OpExpr:
			return rewrite_operator(result, (OpExpr *) condition);
		case T_RowCompareExpr:
			return rewrite_row_comparison(result, (RowCompareExpr *) condition);
		case T_FuncExpr:
			return rewrite_between(result, (FuncExpr *) condition);
		case T_NullTest:
			return rewrite_null_test(result, (NullTest *) condition);
		default:
			return false;
	}
}

/* Ends a range that is open on one side where the layout ends. */
static void
close_open_side(SnowidConjunction *result, const KeyRange *range)
{
	bool is_lower = range->lower == NULL;
	Expr *given = is_lower ? range->upper : range->lower;
	SnowidComparison to_the_end = {.time = range->time, .is_immutable = true};
	Expr *bound;
	Expr *condition;

	/* A generated time shows that its key is within the layout. */
	if ((range->lower != NULL && range->upper != NULL) ||
		range->time.column->time_of != InvalidAttrNumber)
		return;

	to_the_end.value = snowid_time_constant(is_lower ? DT_NOBEGIN : DT_NOEND);
	bound = is_lower && range->time.may_be_null
				? snowid_first_dated_key()
				: snowid_bound(result->target->root, &to_the_end, is_lower);
	if (IsA(bound, Const) &&
		DatumGetInt64(((Const *) bound)->constvalue) == PG_INT64_MAX)
		return;
	condition = snowid_compare_key(range->time.key, bound, is_lower);

	/*
	 * The planner guesses that two bounds, one of them unknown, are close
	 * together.  IS TRUE hides ours from that guess.
	 */
	if (!IsA(given, Const) && !contain_var_clause((Node *) given) &&
		!IsA(estimate_expression_value(result->target->root, (Node *) given),
			 Const))
	{
		BooleanTest *test = makeNode(BooleanTest);

		test->arg = condition;
		test->booltesttype = IS_TRUE;
		test->location = -1;
		condition = (Expr *) test;
	}
	snowid_add_condition(result, condition);
}

static void
add_recheck(SnowidConjunction *result, const KeyRange *range)
{
	List *arguments =
		list_make3(range->time.key, range->time.layout, range->zone);
	Expr *is_steady;

	if (range->rechecks == NIL)
		return;
	is_steady = snowid_make_call(snowid_find_function("is_steady"),
								 copyObjectImpl(arguments));
	snowid_add_condition(result,
						 make_orclause(list_make2(is_steady,
												  make_ands_explicit(range
																		 ->rechecks))));
}

void
snowid_finish_ranges(SnowidConjunction *result)
{
	ListCell *cell;

	foreach (cell, result->ranges)
	{
		close_open_side(result, lfirst(cell));
		add_recheck(result, lfirst(cell));
	}
}
