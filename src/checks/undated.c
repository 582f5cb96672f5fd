/*
 * undated.c
 *		Showing no date for a key that has no time.
 *
 * snowid_time(42) is the epoch, and stored expressions must go on giving that.
 * In a query that leaves the layout out, we call a twin that gives NULL.  But
 * NULL would come first in "the newest ten", so a sort still goes by the epoch.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "base/functions.h"
#include "checks/undated.h"
#include "columns/target.h"

static bool
has_time_call(Node *node, void *unused)
{
	return node != NULL && (snowid_time_call((Expr *) node, NULL) != NULL ||
							expression_tree_walker(node, has_time_call, NULL));
}

void
snowid_hide_undated(PlannerInfo *root, FuncExpr *call)
{
	const OnConflictExpr *conflict = root->parse->onConflict;
	const char *twin = snowid_is_call(call, "snowid_time") ? "time_or_null"
					   : snowid_is_call(call, "snowid_decode")
						   ? "decode_or_null"
						   : NULL;

	/* ON CONFLICT has to spell an index's expression as that is stored. */
	if (twin == NULL ||
		(conflict != NULL &&
		 has_time_call((Node *) list_make2(conflict->arbiterElems,
										   conflict->arbiterWhere),
					   NULL)))
		return;

	/* The twin must not get round a REVOKE. */
	if (snowid_may_execute(root, call->funcid) &&
		OidIsValid(snowid_find_function(twin)))
		call->funcid = snowid_find_function(twin);
}

/* If "time" is NULL for a key without one, the same with another function. */
static Expr *
instead_of_null(Expr *time, const char *function)
{
	bool may_be_null = false;
	FuncExpr *call = snowid_time_call(time, &may_be_null);

	return may_be_null ? snowid_make_call(snowid_find_function(function),
										  copyObjectImpl(call->args))
					   : NULL;
}

/* NULL unless the time is NULL for a key without one. */
Expr *
snowid_with_epoch(Expr *time)
{
	return instead_of_null(time, "snowid_time");
}

/* The entry goes on showing "shown", and a hidden one takes its place in sorts.
 */
static void
sort_by(PlannerInfo *root, TargetEntry *entry, Expr *sorted, Expr *shown)
{
	ListCell *class;
	ListCell *member;

	/* For a member of a UNION ALL, the planner has read the sorts by now. */
	foreach (class, root->eq_classes)
	{
		foreach (member, ((EquivalenceClass *) lfirst(class))->ec_members)
		{
			EquivalenceMember *each = lfirst(member);

			if (list_length(((EquivalenceClass *) lfirst(class))->ec_members) ==
					1 &&
				equal(each->em_expr, entry->expr))
				each->em_expr = sorted;
		}
	}
	if (entry->resjunk)
	{
		entry->expr = sorted;
		return;
	}
	snowid_add_hidden_output(root, sorted)->ressortgroupref =
		entry->ressortgroupref;
	entry->ressortgroupref = 0;
	entry->expr = shown;
}

static Expr *
null_if_infinite(Expr *time)
{
	NullIfExpr *result = makeNode(NullIfExpr);

	result->opno = lookup_type_cache(TIMESTAMPTZOID, TYPECACHE_EQ_OPR)->eq_opr;
	result->opfuncid = F_TIMESTAMPTZ_EQ;
	result->opresulttype = TIMESTAMPTZOID;
	result->args =
		list_make2(copyObjectImpl(time), snowid_time_constant(DT_NOBEGIN));
	result->location = -1;
	return (Expr *) result;
}

/* Where a member of a UNION ALL, or of one within it, has a column's value. */
static ListCell *
value_in_member(PlannerInfo *root, const Var *column, Index member)
{
	const AppendRelInfo *link = root->append_rel_array[member];

	if (link != NULL && IsA(column, Var) && column->varno != link->parent_relid)
	{
		ListCell *in_parent = value_in_member(root, column, link->parent_relid);

		if (in_parent == NULL)
			return NULL;
		column = lfirst(in_parent);
	}
	return link != NULL && IsA(column, Var) && column->varattno > 0
			   ? list_nth_cell(link->translated_vars, column->varattno - 1)
			   : NULL;
}

static Node *
hide_infinity(Node *node, void *column)
{
	if (node == NULL || IsA(node, NullIfExpr) || IsA(node, Aggref) ||
		IsA(node, WindowFunc))
		return node;
	return equal(node, column)
			   ? (Node *) null_if_infinite(column)
			   : expression_tree_mutator(node, hide_infinity, column);
}

/*
 * A UNION ALL passes on one value for both uses, so that must be no date
 * either. A condition on the member gets NULL again when it is simplified, but
 * a join would not.
 */
static void
sort_member(PlannerInfo *root, TargetEntry *entry, Index member)
{
	Var *column = (Var *) entry->expr;
	const RelOptInfo *whole;
	ListCell *cell = value_in_member(root, column, member);
	Expr *sorted =
		cell != NULL ? instead_of_null(lfirst(cell), "time_or_infinity") : NULL;

	if (sorted == NULL)
		return;
	whole = root->simple_rel_array[column->varno];
	if (bms_num_members(whole->attr_needed[column->varattno - whole->min_attr]) >
		1)
		return;
	lfirst(cell) = sorted;
	sort_by(root, entry, entry->expr, entry->expr);
	foreach (cell, root->processed_tlist)
	{
		entry = lfirst(cell);
		if (entry->ressortgroupref == 0)
			entry->expr = (Expr *) hide_infinity((Node *) entry->expr, column);
	}
}

/* For each table of a query.  "member" is its index if it is in a UNION ALL,
 * else 0. */
void
snowid_sort_undated_first(PlannerInfo *root, Index member)
{
	const Query *query = root->parse;
	ListCell *cell;

	/* All such keys must then tie.  Otherwise the epoch is what an index would
	 * have. */
	bool has_peers = query->groupClause != NIL ||
					 query->distinctClause != NIL || query->hasWindowFuncs ||
					 query->limitOption == LIMIT_OPTION_WITH_TIES;

	/* Grouping sets put NULL in place of the very expressions that they name. */
	if (query->groupingSets != NIL)
		return;
	foreach (cell, root->processed_tlist)
	{
		TargetEntry *entry = lfirst_node(TargetEntry, cell);
		Expr *sorted;

		if (entry->ressortgroupref == 0)
			continue;
		sorted = instead_of_null(entry->expr, has_peers ? "time_or_infinity"
														: "snowid_time");
		if (sorted != NULL)
			sort_by(root, entry, sorted, entry->expr);
		else if (member != 0)
			sort_member(root, entry, member);
	}
}
