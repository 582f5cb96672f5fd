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

#include "lib/ilist.h"
#include "nodes/makefuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/pathnode.h"
#include "optimizer/plancat.h"
#include "optimizer/planmain.h"
#include "parser/parsetree.h"

#include "base/compat.h"
#include "checks/layout_check.h"
#include "layout/type.h"
#include "planner/hook.h"
#include "planner/rewrites.h"

/* A planning that has met a call of ours.  It lives in the planner's memory. */
typedef struct Mark
{
	dlist_node link;
	MemoryContextCallback remove;
	const PlannerGlobal *planning;
} Mark;

static dlist_head marks = DLIST_STATIC_INIT(marks);
static snowid_relation_hook_type previous_hook;

static bool
is_marked(const PlannerInfo *root)
{
	dlist_iter each;

	dlist_foreach(each, &marks)
	{
		if (dlist_container(Mark, link, each.cur)->planning == root->glob)
			return true;
	}
	return false;
}

static void
remove_mark(void *mark)
{
	dlist_delete(&((Mark *) mark)->link);
}

static void
add_mark(const PlannerInfo *root)
{
	Mark *mark = MemoryContextAlloc(root->planner_cxt, sizeof(Mark));

	*mark = (Mark){.remove = {remove_mark, mark}, .planning = root->glob};
	MemoryContextRegisterResetCallback(root->planner_cxt, &mark->remove);
	dlist_push_head(&marks, &mark->link);
}

/* An expression that is simplified outside a query has no root, or a dummy. */
static void
notice_call(const SupportRequestSimplify *request)
{
	PlannerInfo *root = request->root;

	if (root == NULL || root->parse == NULL || root->planner_cxt == NULL)
		return;
	if (!is_marked(root))
		add_mark(root);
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
