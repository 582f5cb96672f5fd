/*
 * comparisons.c
 *		Restating a query's conditions on a key's time as bounds on the key.
 *
 * We go only through AND and OR, where NULL and false are alike; the planner
 * has already pushed NOT down into the comparisons.  The result accepts the
 * same rows, with one exception.  A key outside the layout has no time, and
 * fails every comparison where snowid_time() would have raised an error.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "base/functions.h"
#include "checks/undated.h"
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

typedef struct Conjunction
{
	const SnowidTarget *target;
	List *conditions;
	List *ranges;
} Conjunction;

static List *rewrite_conjunction(const SnowidTarget *target, List *conditions);

static void
add_condition(Conjunction *result, void *condition)
{
	result->conditions = lappend(result->conditions, condition);
}

static KeyRange *
range_of(Conjunction *result, const SnowidComparison *comparison)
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

/* Returns the range that the bounds went into, or NULL if it added none. */
static KeyRange *
add_bounds(Conjunction *result, const SnowidComparison *comparison)
{
	bool has_lower = comparison->strategy >= BTEqualStrategyNumber;
	bool has_upper = comparison->strategy <= BTEqualStrategyNumber;
	Expr *lower =
		has_lower ? snowid_bound(result->target->root, comparison, true) : NULL;
	Expr *upper = has_upper
					  ? snowid_bound(result->target->root, comparison, false)
					  : NULL;
	Expr *key = comparison->time.key;
	KeyRange *range;

	if ((has_lower && lower == NULL) || (has_upper && upper == NULL) ||
		!can_finish(result->target->root, comparison, has_lower))
		return NULL;

	range = range_of(result, comparison);
	if (has_lower)
		add_condition(result,
					  snowid_compare_key(key, range->lower = lower, true));
	if (has_upper)
		add_condition(result,
					  snowid_compare_key(key, range->upper = upper, false));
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

/* Leaves a comparison to the user's own index on the time, if there is one. */
static bool
match_comparison(const SnowidTarget *target, Oid comparer, Expr *left,
				 Expr *right, SnowidComparison *comparison)
{
	return snowid_match_comparison(target, comparer, left, right, comparison) &&
		   !snowid_query_can_use(target,
								 comparison->calendar.steps == NULL
									 ? comparison->time.column->paths_to_time
									 : comparison->time.column
										   ->paths_to_calendar);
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

/* These three say whether what they added replaces the condition. */
static bool
rewrite_operator(Conjunction *result, OpExpr *condition)
{
	SnowidComparison comparison;
	KeyRange *range;

	if (list_length(condition->args) != 2 ||
		!match_comparison(result->target, condition->opno,
						  linitial(condition->args), lsecond(condition->args),
						  &comparison))
		return false;

	range = add_bounds(result, &comparison);
	if (range == NULL || serves_join(result->target->root, &comparison))
		return false;
	if (comparison.calendar.steps != NULL && !is_always_steady(&comparison))
		range->rechecks = lappend(range->rechecks, condition);
	return true;
}

/* (time, id) < (a, b), as in keyset pagination, implies time <= a. */
static bool
rewrite_row_comparison(Conjunction *result, RowCompareExpr *condition)
{
	SnowidComparison comparison;

	if (match_comparison(result->target, linitial_oid(condition->opnos),
						 linitial(condition->largs), linitial(condition->rargs),
						 &comparison))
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
rewrite_between(Conjunction *result, FuncExpr *condition)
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

static void
rewrite_disjunction(const SnowidTarget *target, BoolExpr *condition)
{
	ListCell *cell;

	check_stack_depth();
	foreach (cell, condition->args)
		lfirst(cell) =
			make_ands_explicit(rewrite_conjunction(target,
												   make_ands_implicit(lfirst(cell))));
}

/* Ends a range that is open on one side where the layout ends. */
static void
close_open_side(Conjunction *result, const KeyRange *range)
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
	bound = snowid_bound(result->target->root, &to_the_end, is_lower);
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
	add_condition(result, condition);
}

static void
add_recheck(Conjunction *result, const KeyRange *range)
{
	List *arguments =
		list_make3(range->time.key, range->time.layout, range->zone);
	Expr *is_steady;

	if (range->rechecks == NIL)
		return;
	is_steady = snowid_make_call(snowid_find_function("is_steady"),
								 copyObjectImpl(arguments));
	add_condition(result,
				  make_orclause(list_make2(is_steady,
										   make_ands_explicit(range->rechecks))));
}

/* Puts the epoch in place of NULL where the user has indexed a key's time. */
static Node *
as_indexed(Node *node, void *context)
{
	Conjunction *result = context;
	SnowidKeyTime time;

	if (node == NULL ||
		!snowid_match_key_time(result->target, (Expr *) node, &time) ||
		!time.may_be_null ||
		(bms_is_empty(time.column->paths_to_time) &&
		 bms_is_empty(time.column->paths_to_calendar)))
		return expression_tree_mutator(node, as_indexed, context);
	result->conditions =
		list_append_unique(result->conditions,
						   snowid_compare_key(time.key,
											  snowid_first_dated_key(), true));
	return (Node *) snowid_with_epoch((Expr *) node);
}

/* Takes and returns a list of conditions that must all hold. */
static List *
rewrite_conjunction(const SnowidTarget *target, List *conditions)
{
	Conjunction result = {target};
	ListCell *cell;

	foreach (cell, conditions)
	{
		Node *condition = lfirst(cell);
		bool replaced = false;

		/* A condition that NULL fails can leave such keys out by itself. */
		if (IsA(condition, OpExpr) && !contain_nonstrict_functions(condition))
			condition = as_indexed(condition, &result);

		if (IsA(condition, OpExpr))
			replaced = rewrite_operator(&result, (OpExpr *) condition);
		else if (IsA(condition, RowCompareExpr))
			replaced =
				rewrite_row_comparison(&result, (RowCompareExpr *) condition);
		else if (IsA(condition, FuncExpr))
			replaced = rewrite_between(&result, (FuncExpr *) condition);
		else if (is_orclause(condition))
			rewrite_disjunction(target, (BoolExpr *) condition);

		if (!replaced)
			add_condition(&result, condition);
	}

	foreach (cell, result.ranges)
	{
		close_open_side(&result, lfirst(cell));
		add_recheck(&result, lfirst(cell));
	}
	return result.conditions;
}

void
snowid_rewrite_comparisons(const SnowidTarget *target)
{
	ListCell *place;

	foreach (place, snowid_conditions_on(target))
		*(List **) lfirst(place) =
			rewrite_conjunction(target, *(List **) lfirst(place));
}
