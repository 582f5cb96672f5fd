/*
 * ordering.c
 *		Sorting a partitioned or foreign table by its key, in place of its time.
 *
 * paths.c tells the planner that each partition is sorted by time, but it would
 * then merge them all.  It reads them one after another, and stops early, only
 *for a sort by the partition key itself.  The same goes for TimescaleDB, and
 *for the sort that postgres_fdw sends away.
 *
 * The key can stand in where ties may come in any order, or where the query
 *breaks them by the key.  min() and max() are planned as sorts, and come here
 *too.
 *
 * The time stays in the target list, so a key outside the layout is still an
 * error if its row is returned.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_clause.h"
#include "utils/typcache.h"

#include "base/functions.h"
#include "planner/rewrites.h"

/* Otherwise equal times must stay equal, or the key is gone before the sort. */
static bool
sorts_plain_rows(const Query *query)
{
	return query->sortClause != NIL &&
		   query->limitOption != LIMIT_OPTION_WITH_TIES &&
		   query->distinctClause == NIL && query->groupClause == NIL &&
		   query->groupingSets == NIL && !query->hasAggs &&
		   !query->hasWindowFuncs && !query->hasTargetSRFs;
}

/* The same direction for bigint, or InvalidOid for an operator of the user's. */
static Oid
key_operator(Oid time_operator)
{
	int wanted = TYPECACHE_LT_OPR | TYPECACHE_GT_OPR;
	TypeCacheEntry *time = lookup_type_cache(TIMESTAMPTZOID, wanted);
	TypeCacheEntry *key = lookup_type_cache(INT8OID, wanted);

	if (time_operator == time->lt_opr)
		return key->lt_opr;
	return time_operator == time->gt_opr ? key->gt_opr : InvalidOid;
}

static Expr *
sorted_expression(const Query *query, SortGroupClause *sort)
{
	return (Expr *) get_sortgroupclause_expr(sort, query->targetList);
}

static bool
is_same_column(const SnowidTarget *target, Expr *one, Expr *other)
{
	Var *first = snowid_target_column(target, one);
	Var *second = snowid_target_column(target, other);

	return first != NULL && second != NULL &&
		   first->varattno == second->varattno;
}

/* The key's entry in the target list, which is added if it is missing. */
static TargetEntry *
key_entry(PlannerInfo *root, Expr *key)
{
	TargetEntry *entry;
	ListCell *cell;

	foreach (cell, root->parse->targetList)
	{
		entry = lfirst_node(TargetEntry, cell);
		if (equal(entry->expr, key))
			return entry;
	}

	return snowid_add_hidden_output(root, copyObjectImpl(key));
}

void
snowid_rewrite_ordering(const SnowidTarget *target)
{
	PlannerInfo *root = target->root;
	Query *query = root->parse;
	ListCell *cell;

	if (!sorts_plain_rows(query))
		return;

	foreach (cell, query->sortClause)
	{
		SortGroupClause *sort = lfirst(cell);
		ListCell *next_cell = lnext(query->sortClause, cell);
		Oid direction = key_operator(sort->sortop);
		SnowidKeyTime time;

		if (!OidIsValid(direction) ||
			!snowid_match_key_time(target, sorted_expression(query, sort),
								   &time) ||
			time.may_be_null || contain_var_clause((Node *) time.layout) ||
			!(time.column->has_children || time.column->foreign) ||
			time.column->time_indexed)
			continue;

		if (next_cell != NULL)
		{
			SortGroupClause *next = lfirst(next_cell);

			if (next->sortop == direction &&
				next->nulls_first == sort->nulls_first &&
				is_same_column(target, sorted_expression(query, next),
							   time.key))
				query->sortClause =
					foreach_delete_current(query->sortClause, cell);
			continue;
		}

		sort->tleSortGroupRef = assignSortGroupRef(key_entry(root, time.key),
												   root->processed_tlist);
		sort->sortop = direction;
		sort->eqop = lookup_type_cache(INT8OID, TYPECACHE_EQ_OPR)->eq_opr;
	}
}
