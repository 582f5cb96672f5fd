/*
 * hook.c
 *		Where the planner calls snowid.
 *
 * A support function sees only its own call, not the comparison around it, and
 * planner_hook would miss the query that loads the library.  So the work is
 * done in two steps of the same planning:
 *
 * 1. While expressions are simplified, a call of ours runs a support function.
 *	  That loads the library, checks for forgotten layouts, and marks the plan.
 *
 * 2. The planner then calls our hook for each table.  Views are flattened and
 *	  constants folded by then, but the quals and the sort order are still
 *	  unread, so we can restate them in terms of the table's key.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/pathnode.h"
#include "optimizer/plancat.h"
#include "optimizer/planmain.h"
#include "parser/parsetree.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "layout/type.h"
#include "planner/hook.h"
#include "planner/layout_check.h"
#include "planner/rewrites.h"

/* A plan's mark is a dependency on a function with this hash, if any has it. */
#define PLAN_MARK 0x736e6f77

static snowid_relation_hook_type previous_hook;

static bool
is_marked(const PlannerInfo *root)
{
	ListCell *cell;

	foreach (cell, root->glob->invalItems)
	{
		if (lfirst_node(PlanInvalItem, cell)->hashValue == PLAN_MARK)
			return true;
	}
	return false;
}

/* An expression that is simplified outside a query has no root, or a dummy. */
static void
notice_call(const SupportRequestSimplify *request)
{
	PlannerInfo *root = request->root;

	if (root == NULL || root->parse == NULL || root->planner_cxt == NULL)
		return;
	if (!is_marked(root))
	{
		PlanInvalItem *mark = makeNode(PlanInvalItem);

		mark->cacheId = PROCOID;
		mark->hashValue = PLAN_MARK;
		root->glob->invalItems = lappend(root->glob->invalItems, mark);
	}
	record_plan_function_dependency(root, request->fcall->funcid);
	snowid_check_layouts(root);
}

PG_FUNCTION_INFO_V1(snowid_reader_support);
Datum
snowid_reader_support(PG_FUNCTION_ARGS)
{
	Node *request = (Node *) PG_GETARG_POINTER(0);

	if (IsA(request, SupportRequestSimplify))
		notice_call((SupportRequestSimplify *) request);
	PG_RETURN_POINTER(NULL);
}

/*
 * snowid_min() of a constant is folded without a word to its support function,
 * but its default argument is simplified first.
 */
PG_FUNCTION_INFO_V1(snowid_omitted_layout_support);
Datum
snowid_omitted_layout_support(PG_FUNCTION_ARGS)
{
	SupportRequestSimplify *request =
		(SupportRequestSimplify *) PG_GETARG_POINTER(0);

	if (!IsA(request, SupportRequestSimplify))
		PG_RETURN_POINTER(NULL);
	notice_call(request);
	PG_RETURN_POINTER(makeConst(request->fcall->funcresulttype, -1, InvalidOid,
								sizeof(SnowidLayout),
								PointerGetDatum(snowid_default_layout()), false,
								false));
}

/*
 * Every query pays for the tests here.  A child table comes too late, but
 * inherits what was done for its parent.
 */
static void
rewrite_for(PlannerInfo *root, const RelOptInfo *rel)
{
	SnowidTarget target = {root, rel->relid};

	if (rel->reloptkind != RELOPT_BASEREL || rel->rtekind != RTE_RELATION)
		return;
	target.table = planner_rt_fetch(rel->relid, root)->relid;
	if (!is_marked(root) && !snowid_may_generate_time(target.table))
		return;

	/* CREATE INDEX and CLUSTER plan a scan without a real query. */
	if (root->parse->jointree == NULL)
		return;

	snowid_rewrite_comparisons(&target);
	snowid_rewrite_ordering(&target);
	snowid_rewrite_decoded_fields(&target);
}

static void
relation_hook(SNOWID_RELATION_HOOK_PARAMETERS)
{
	/* First, since TimescaleDB's hook may read the quals. */
	rewrite_for(root, rel);
	if (previous_hook != NULL)
		previous_hook(SNOWID_RELATION_HOOK_ARGUMENTS);
}

void
snowid_install_planner_hook(void)
{
	previous_hook = snowid_relation_hook;
	snowid_relation_hook = relation_hook;
}
