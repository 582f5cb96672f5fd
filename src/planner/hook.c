/*
 * hook.c
 *		Where the planner calls snowid.
 *
 * A support function sees only its own call, not the comparison around it, and
 * planner_hook would miss the query that loads the library.  So the work is
 * done when the planner calls our hook for each table.  Views are flattened and
 * constants folded by then, but the conditions and the sort order are still
 * unread, so we can restate them in terms of the table's key.  A second hook
 * adds to the paths that the planner then finds.
 */
#include "postgres.h"

#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "parser/parsetree.h"

#include "base/compat.h"
#include "checks/changes.h"
#include "checks/undated.h"
#include "planner/hook.h"
#include "planner/rewrites.h"

bool snowid_enable_rewrite = true;

static snowid_relation_hook_type previous_hook;
static set_rel_pathlist_hook_type previous_path_hook;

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
	if (statement != NULL && snowid_is_in_union(root, rel->relid))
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

	if (!snowid_enable_rewrite)
		return;
	snowid_rewrite_conditions(&target);
	snowid_rewrite_outputs(&target, rel);
	snowid_rewrite_ordering(&target);
}

static void
relation_hook(SNOWID_RELATION_HOOK_PARAMETERS)
{
	/* First, since TimescaleDB's hook may read the quals. */
	rewrite_for(root, rel);
	if (previous_hook != NULL)
		previous_hook(SNOWID_RELATION_HOOK_ARGUMENTS);
}

static void
path_hook(PlannerInfo *root, RelOptInfo *rel, Index index, RangeTblEntry *entry)
{
	/* First, since TimescaleDB replaces a compressed chunk's paths. */
	if (rel->indexlist != NIL && snowid_enable_rewrite && !entry->inh &&
		entry->tablesample == NULL &&
		(snowid_find_statement(root) != NULL ||
		 snowid_has_generated_column(entry->relid)) &&
		!IS_DUMMY_REL(rel))
		snowid_add_paths(&(SnowidTarget){root, index, entry->relid}, rel);
	if (previous_path_hook != NULL)
		previous_path_hook(root, rel, index, entry);
}

void
snowid_install_planner_hook(void)
{
	previous_path_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = path_hook;
	previous_hook = snowid_relation_hook;
	snowid_relation_hook = relation_hook;
}
