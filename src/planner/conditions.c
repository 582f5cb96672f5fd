/*
 * conditions.c
 *		Going through a query's conditions, to restate them on a table's key.
 *
 * We go only through AND and OR, where NULL and false are alike; the planner
 * has already pushed NOT down into the comparisons.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#include "checks/undated.h"
#include "planner/bounds.h"
#include "planner/rewrites.h"

/* Each time in a list takes an index scan of its own. */
#define MAX_LISTED_TIMES 1000

static List *restate_all(SnowidConjunction result, List *conditions);

/* Puts the epoch in place of NULL where the user has indexed a key's time. */
static Node *
as_indexed(Node *node, void *context)
{
	SnowidConjunction *result = context;
	SnowidKeyTime time;

	if (node == NULL ||
		!snowid_match_key_time(result->target, (Expr *) node, &time) ||
		!time.may_be_null || !time.column->time_indexed)
		return expression_tree_mutator(node, as_indexed, context);
	result->conditions =
		list_append_unique(result->conditions,
						   snowid_compare_key(time.key,
											  snowid_first_dated_key(), true));
	return (Node *) snowid_with_epoch((Expr *) node);
}

static bool
restate_any(SnowidConjunction *result, List *alternatives)
{
	SnowidConjunction inner = {result->target, result->is_for_paths};
	List *restated = NIL;
	bool differs = false;
	ListCell *cell;

	check_stack_depth();
	foreach (cell, alternatives)
	{
		Expr *one =
			make_ands_explicit(restate_all(inner,
										   make_ands_implicit(lfirst(cell))));

		differs = differs || !equal(one, lfirst(cell));
		restated = is_orclause(one)
					   ? list_concat(restated, ((BoolExpr *) one)->args)
					   : lappend(restated, one);
	}
	if (differs && list_length(restated) == 1)
		result->conditions =
			list_concat(result->conditions,
						make_ands_implicit(linitial(restated)));
	else if (differs)
		snowid_add_condition(result, make_orclause(restated));
	return differs;
}

/* The elements of an array of times, if the query spells them out. */
static List *
listed_times(Node *array)
{
	Oid type = get_element_type(exprType(array));
	List *times = NIL;
	ArrayIterator each;
	Datum value;
	bool is_null;

	if (!snowid_is_time_type(type))
		return NIL;
	if (IsA(array, ArrayExpr) && !((ArrayExpr *) array)->multidims)
		return ((ArrayExpr *) array)->elements;
	if (!IsA(array, Const) || ((Const *) array)->constisnull)
		return NIL;

	each =
		array_create_iterator(DatumGetArrayTypeP(((Const *) array)->constvalue),
							  0, NULL);
	while (list_length(times) <= MAX_LISTED_TIMES &&
		   array_iterate(each, &value, &is_null))
		times = lappend(times, makeConst(type, -1, InvalidOid, get_typlen(type),
										 value, is_null, get_typbyval(type)));
	return times;
}

/* "time IN (a, b)" is "time = a OR time = b". */
static bool
restate_list(SnowidConjunction *result, const ScalarArrayOpExpr *condition)
{
	List *times =
		condition->useOr ? listed_times(lsecond(condition->args)) : NIL;
	List *alternatives = NIL;
	ListCell *cell;

	if (list_length(times) > MAX_LISTED_TIMES ||
		contain_volatile_functions((Node *) condition) ||
		contain_subplans((Node *) condition))
		return false;
	foreach (cell, times)
		alternatives =
			lappend(alternatives,
					make_opclause(condition->opno, BOOLOID, false,
								  copyObjectImpl(linitial(condition->args)),
								  lfirst(cell), InvalidOid, InvalidOid));
	return restate_any(result, alternatives);
}

static bool
restate(SnowidConjunction *result, Node *condition)
{
	if (is_orclause(condition))
		return restate_any(result, ((BoolExpr *) condition)->args);
	return snowid_restate_token(result, condition) ||
		   (IsA(condition, ScalarArrayOpExpr)
				? restate_list(result, (ScalarArrayOpExpr *) condition)
				: snowid_restate_time(result, condition));
}

static List *
restate_all(SnowidConjunction result, List *conditions)
{
	ListCell *cell;

	foreach (cell, conditions)
	{
		Node *condition = lfirst(cell);

		if (restate(&result, condition))
			continue;

		/* A condition that NULL fails can leave such keys out by itself. */
		if (!result.is_for_paths && IsA(condition, OpExpr) &&
			!contain_nonstrict_functions(condition))
			condition = as_indexed(condition, &result);
		snowid_add_condition(&result, condition);
	}
	snowid_finish_ranges(&result);
	return result.conditions;
}

/* Conditions that together accept the same rows as this one. */
List *
snowid_conditions_for_paths(const SnowidTarget *target, Expr *condition)
{
	return restate_all((SnowidConjunction){target, true},
					   list_make1(condition));
}

void
snowid_rewrite_conditions(const SnowidTarget *target)
{
	SnowidConjunction empty = {target};
	ListCell *cell;

	foreach (cell, snowid_conditions_on(target))
		*(List **) lfirst(cell) = restate_all(empty, *(List **) lfirst(cell));
	foreach (cell, planner_rt_fetch(target->index, target->root)->securityQuals)
		lfirst(cell) = restate_all(empty, lfirst(cell));
}
