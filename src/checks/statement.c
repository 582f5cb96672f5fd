/*
 * statement.c
 *		When a statement is checked.
 *
 * Simplifying a call fills in its default arguments, and may fold it away.  So
 * the first call of ours that the planner meets, which also loads the library,
 * has the whole statement checked while the rest are still as they were written.
 *
 * A statement that changes rows is also checked before it is planned, if the
 * library is loaded by then.  It may have no call that the planner reports, or
 * go to a planner such as Citus's that reports none.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "optimizer/planner.h"

#include "base/compat.h"
#include "base/functions.h"
#include "checks/changes.h"
#include "checks/layouts.h"
#include "checks/undated.h"
#include "layout/type.h"

static planner_hook_type next_planner;

/* The statement that our hook is planning; else those that we met on the way. */
static SnowidStatement *hooked;
static dlist_head statements = DLIST_STATIC_INIT(statements);

/* NULL if nothing of ours has come up. */
SnowidStatement *
snowid_find_statement(const PlannerInfo *root)
{
	dlist_iter each;

	if (hooked != NULL)
		return hooked;
	dlist_foreach(each, &statements)
	{
		SnowidStatement *statement =
			dlist_container(SnowidStatement, link, each.cur);

		if (statement->planning == root->glob)
			return statement;
	}
	return NULL;
}

static void
forget_statement(void *statement)
{
	dlist_delete(&((SnowidStatement *) statement)->link);
}

static SnowidStatement *
statement_of(const PlannerInfo *root)
{
	SnowidStatement *statement = snowid_find_statement(root);

	if (statement == NULL)
	{
		statement =
			MemoryContextAlloc(root->planner_cxt, sizeof(SnowidStatement));
		*statement = (SnowidStatement){.planning = root->glob,
									   .forget = {forget_statement, statement}};
		MemoryContextRegisterResetCallback(root->planner_cxt,
										   &statement->forget);
		dlist_push_head(&statements, &statement->link);
	}
	return statement;
}

/* The range table grows when a function's body is inlined, so look again then. */
SnowidStatement *
snowid_check_statement(PlannerInfo *root)
{
	SnowidStatement *statement = statement_of(root);
	List *queries = NIL;
	bool is_first;

	if (root == statement->read_root &&
		list_length(root->parse->rtable) == statement->read_tables)
		return statement;
	statement->read_root = root;
	statement->read_tables = list_length(root->parse->rtable);

	for (const PlannerInfo *level = root; level != NULL;
		 level = level->parent_root)
		queries = lappend(queries, level->parse);
	is_first = llast(queries) != statement->read_top;
	statement->read_top = llast(queries);
	if (is_first)
		queries = list_make1(llast(queries));

	snowid_check_layouts(root, queries, is_first);
	snowid_read_changes(statement, root, queries, is_first);
	return statement;
}

/* An expression that is simplified outside a query has no root, or a dummy. */
static bool
is_in_query(const SupportRequestSimplify *request)
{
	return request->root != NULL && request->root->parse != NULL &&
		   request->root->planner_cxt != NULL;
}

static void
notice_call(const SupportRequestSimplify *request)
{
	const SnowidUse *use = snowid_use_of(request->fcall);
	SnowidStatement *statement = statement_of(request->root);
	bool omits = use != NULL && snowid_omits_layout(request->fcall, use);

	record_plan_function_dependency(request->root, request->fcall->funcid);
	if (use == NULL)
		return;

	(void) snowid_check_statement(request->root);
	statement->has_time |=
		(use->fields & SNOWID_TIME) && use->kind <= SNOWID_MAKES_BOUND;
	statement->has_bound |= use->kind == SNOWID_MAKES_BOUND;
	if (omits && (use->fields & SNOWID_TIME) && use->kind <= SNOWID_MAKES_BOUND)
		statement->omitting_function = use->name;
	snowid_check_changes(statement);
	snowid_guard_upsert(statement, request->root->parse);
}

/* For each function of ours that reads an ID, or makes one for a time. */
PG_FUNCTION_INFO_V1(snowid_reader_support);
Datum
snowid_reader_support(PG_FUNCTION_ARGS)
{
	SupportRequestSimplify *request =
		(SupportRequestSimplify *) PG_GETARG_POINTER(0);
	const SnowidUse *use;
	FuncExpr *call;

	if (!IsA(request, SupportRequestSimplify))
		PG_RETURN_POINTER(NULL);
	if (is_in_query(request))
		notice_call(request);

	/* Only a sort is to see the infinity; see undated.c. */
	if (snowid_is_call(request->fcall, "snowid_time_or_infinity"))
		PG_RETURN_POINTER(snowid_make_call(snowid_find_function("time_or_null"),
										   request->fcall->args));
	use = snowid_use_of(request->fcall);
	if (use == NULL || !snowid_omits_layout(request->fcall, use))
		PG_RETURN_POINTER(NULL);

	call = makeNode(FuncExpr);
	*call = *request->fcall;
	call->args = list_copy(call->args);
	lfirst(list_nth_cell(call->args, use->layout_position)) =
		snowid_layout_constant(exprType(list_nth(call->args,
												 use->layout_position)),
							   snowid_default_layout());
	if (is_in_query(request))
		snowid_hide_undated(request->root, call);

	/* Fold or inline it, as the planner could not while it lacked a constant. */
	if (use->kind == SNOWID_READS_RANGE ||
		(use->kind != SNOWID_MAKES_CURSOR && IsA(linitial(call->args), Const)))
		PG_RETURN_POINTER(eval_const_expressions(request->root, (Node *) call));
	PG_RETURN_POINTER(call);
}

/* Version 1.1's SQL has this on omitted_layout(), and no support on the bounds.
 */
PG_FUNCTION_INFO_V1(snowid_omitted_layout_support);
Datum
snowid_omitted_layout_support(PG_FUNCTION_ARGS)
{
	SupportRequestSimplify *request =
		(SupportRequestSimplify *) PG_GETARG_POINTER(0);

	if (!IsA(request, SupportRequestSimplify))
		PG_RETURN_POINTER(NULL);
	if (is_in_query(request))
		(void) snowid_check_statement(request->root);
	PG_RETURN_POINTER(snowid_layout_constant(request->fcall->funcresulttype,
											 snowid_default_layout()));
}

static PlannedStmt *
plan_as(SnowidStatement *statement, SNOWID_PLANNER_HOOK_PARAMETERS)
{
	SnowidStatement *outer = hooked;
	PlannedStmt *volatile plan = NULL;

	hooked = statement;
	PG_TRY();
	plan = next_planner(SNOWID_PLANNER_HOOK_ARGUMENTS);
	PG_FINALLY();
	hooked = outer;
	PG_END_TRY();
	return plan;
}

static PlannedStmt *
plan_change(SNOWID_PLANNER_HOOK_PARAMETERS)
{
	SnowidStatement statement = {.read_top = query};
	Query *guarded;
	PlannedStmt *plan;
	ListCell *cell;

	snowid_check_layouts(NULL, list_make1(query), true);
	snowid_read_changes(&statement, NULL, list_make1(query), true);
	snowid_guard_upsert(&statement, query);
	foreach (cell, query->cteList)
		snowid_guard_upsert(&statement,
							(Query *) lfirst_node(CommonTableExpr, cell)
								->ctequery);
	guarded = snowid_guarded_copy(&statement, query);

	statement.read_top = NULL;
	plan = plan_as(&statement, SNOWID_PLANNER_HOOK_ARGUMENTS);
	if (guarded == NULL || IsA(plan->planTree, ModifyTable))
		return plan;

	/* Another planner has taken over, and may send the statement on as text. */
	query = guarded;
	return plan_as(NULL, SNOWID_PLANNER_HOOK_ARGUMENTS);
}

static PlannedStmt *
plan(SNOWID_PLANNER_HOOK_PARAMETERS)
{
	if (snowid_may_change_by_time(query))
		return plan_change(SNOWID_PLANNER_HOOK_ARGUMENTS);
	if (hooked != NULL)
		return plan_as(NULL, SNOWID_PLANNER_HOOK_ARGUMENTS);
	return next_planner(SNOWID_PLANNER_HOOK_ARGUMENTS);
}

void
snowid_watch_planning(void)
{
	next_planner = planner_hook != NULL ? planner_hook : standard_planner;
	planner_hook = plan;
}
