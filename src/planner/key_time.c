/*
 * key_time.c
 *		Recognizing an expression as the time of a table's key.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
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
