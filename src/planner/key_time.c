/*
 * key_time.c
 *		Recognizing an expression as the time of a table's key.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "base/functions.h"
#include "checks/layouts.h"
#include "planner/key_time.h"

/*
 * Whether an expression may be copied, and evaluated once for many rows of the
 * target.  A subquery that runs only once is a Param by now.
 */
bool
snowid_is_row_independent(const SnowidTarget *target, Expr *expression)
{
	Node *node = (Node *) expression;

	return IsA(node, Const) ||
		   (!bms_is_member((int) target->index,
						   pull_varnos(target->root, node)) &&
			!contain_volatile_functions(node) && !contain_subplans(node));
}

static bool
match_generated_time(const SnowidTarget *target, const Var *column,
					 SnowidKeyTime *time)
{
	/* Describing a column reads every partition, so spare the ordinary ones. */
	if (column->vartype != TIMESTAMPTZOID ||
		!get_attgenerated(target->table, column->varattno))
		return false;
	time->column = snowid_describe_column(target->table, column->varattno);
	if (time->column->time_of == InvalidAttrNumber)
		return false;

	if (time->column->time_layout_omitted)
		snowid_check_generated_time(target->root, time->column);
	snowid_plan_depends_on(target->root, time->column);
	time->key =
		snowid_key_beside(column, (SnowidColumnId){target->table,
												   time->column->time_of});
	time->layout = (Expr *) time->column->time_layout;
	return true;
}

bool
snowid_match_key_time(const SnowidTarget *target, Expr *expression,
					  SnowidKeyTime *time)
{
	Var *column = snowid_target_column(target, expression);
	FuncExpr *call;

	time->may_be_null = false;
	if (column != NULL)
		return match_generated_time(target, column, time);

	call = snowid_time_call(expression, &time->may_be_null);
	if (call == NULL)
		return false;
	time->key = linitial(call->args);
	time->layout = lsecond(call->args);
	column = snowid_target_column(target, time->key);
	if (column == NULL || !snowid_is_row_independent(target, time->layout) ||
		!snowid_may_execute(target->root, call->funcid))
		return false;

	time->column = snowid_describe_column(target->table, column->varattno);
	return true;
}

/*
 * Whether one of the user's own paths to the time might serve this query: the
 * time comes first in it, or the query filters or sorts by what does.
 */
bool
snowid_query_can_use(const SnowidTarget *target, const Bitmapset *paths)
{
	Query *query = target->root->parse;
	Bitmapset *named = NULL;

	if (bms_is_empty(paths))
		return false;
	if (bms_is_member(SNOWID_TIME_LEADS, paths))
		return true;

	pull_varattnos((Node *) query->jointree, target->index, &named);
	pull_varattnos((Node *) get_sortgrouplist_exprs(query->sortClause,
													query->targetList),
				   target->index, &named);
	for (int leader = -1; (leader = bms_next_member(paths, leader)) >= 0;)
	{
		if (bms_is_member(leader - FirstLowInvalidHeapAttributeNumber, named))
			return true;
	}
	return false;
}
