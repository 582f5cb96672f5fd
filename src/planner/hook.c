/*
 * hook.c
 *		Where the planner calls snowid.
 *
 * A support function sees only its own call, not the comparison around it, and
 * planner_hook would miss the query that loads the library.  So the work is
 * done when the planner calls our hook for each table.  Views are flattened and
 * constants folded by then, but the conditions and the sort order are still
 * unread, so we can restate them in terms of the table's key.
 */
#include "postgres.h"

#include "optimizer/pathnode.h"
#include "optimizer/plancat.h"
#include "parser/parsetree.h"

#include "base/compat.h"
#include "checks/changes.h"
#include "checks/undated.h"
#include "planner/hook.h"
#include "planner/rewrites.h"

static snowid_relation_hook_type previous_hook;

static bool
is_in_union(const PlannerInfo *root, const RelOptInfo *rel)
{
	return rel->reloptkind == RELOPT_OTHER_MEMBER_REL &&
		   !OidIsValid(root->append_rel_array[rel->relid]->parent_reloid);
}

/*
 * Every query pays for the tests here.  A child table comes too late, but
 * inherits what was done for its parent.
 */
static void
rewrite_for(PlannerInfo *root, const RelOptInfo *rel)
{
	SnowidTarget target = {root, rel->relid};
	SnowidStatement *statement = snowid_find_statement(root);

	/* CREATE INDEX and CLUSTER plan a scan without a real query. */
	if (rel->rtekind != RTE_RELATION || root->parse->jointree == NULL)
		return;
	if (statement != NULL && is_in_union(root, rel))
		snowid_sort_undated_first(root, rel->relid);

	target.table = planner_rt_fetch(rel->relid, root)->relid;
	if (rel->reloptkind != RELOPT_BASEREL ||
		(statement == NULL && !snowid_has_generated_column(target.table)))
		return;
	if (statement != NULL)
	{
		/* The calls may all have been in a subquery that has since been merged.
		 */
		if (snowid_changes_rows(root->parse))
			snowid_check_changes(snowid_check_statement(root));
		snowid_guard_table(statement, &target);
		snowid_sort_undated_first(root, 0);
	}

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
