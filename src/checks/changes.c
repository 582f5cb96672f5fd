/*
 * changes.c
 *		Finding the keys by whose time a statement changes rows.
 *
 * A miss here would lose rows, so no value is traced.  Each condition is taken
 * with all that it depends on, through views and subqueries and whatever the
 * expression.  If that has a time of ours in it, its keys count as judged by
 * their time.  They must then have the right layout, and guards.c sees to it
 * that they have a time.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/functions.h"
#include "checks/changes.h"
#include "checks/layouts.h"
#include "checks/origins.h"
#include "layout/type.h"

typedef struct Walk
{
	SnowidStatement *statement;
	PlannerInfo *root; /* NULL before the planning */
	List *queries;	   /* those that enclose the node, innermost first */
	bool with_subqueries;
} Walk;

static bool
changes_own_table(const Query *query)
{
	return query->resultRelation != 0 &&
		   (query->commandType != CMD_INSERT ||
			(query->onConflict != NULL &&
			 query->onConflict->action == ONCONFLICT_UPDATE));
}

bool
snowid_changes_rows(const Query *query)
{
	bool changes = changes_own_table(query);
	ListCell *cell;

	foreach (cell, query->cteList)
		changes |=
			changes_own_table((Query *) lfirst_node(CommonTableExpr, cell)
								  ->ctequery);
	return changes;
}

static bool
has_time(Node *node, void *unused)
{
	if (node == NULL || IsA(node, Var) || IsA(node, Const))
		return false;
	if (IsA(node, RangeTblEntry))
		return ((RangeTblEntry *) node)->rtekind == RTE_RELATION &&
			   snowid_has_generated_column(((RangeTblEntry *) node)->relid);
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, has_time, NULL,
								 QTW_EXAMINE_RTES_BEFORE);
	return snowid_use_of(node) != NULL ||
		   expression_tree_walker(node, has_time, NULL);
}

/* Every statement pays for this. */
bool
snowid_may_change_by_time(Query *query)
{
	return snowid_changes_rows(query) && has_time((Node *) query, NULL);
}

/* The column's own layout, unless the condition's calls all name another. */
static SnowidLayout
layout_for(const SnowidColumn *column, List *calls)
{
	const SnowidLayout *named = NULL;
	ListCell *cell;

	foreach (cell, calls)
	{
		const SnowidLayout *layout =
			snowid_layout_of_call(lfirst(cell), snowid_use_of(lfirst(cell)));

		if (layout == NULL)
			continue;
		if (!snowid_misreads(layout, column, SNOWID_TIME))
			return *layout;
		named = layout;
	}
	if (named == NULL)
		named = OidIsValid(column->source.table) ? &column->source_layout
												 : snowid_default_layout();
	return *named;
}

static void
add_key(const Walk *walk, SnowidColumn *column, List *calls, SnowidKey found)
{
	SnowidKey *key = palloc(sizeof(SnowidKey));
	ListCell *cell;

	*key = found;
	key->column = column;
	key->layout = layout_for(column, calls);
	walk->statement->keys = lappend(walk->statement->keys, key);
	if (walk->root != NULL)
		snowid_plan_depends_on(walk->root, column);

	foreach (cell, calls)
	{
		const SnowidUse *use = snowid_use_of(lfirst(cell));

		if (snowid_omits_layout(lfirst(cell), use) &&
			snowid_misreads(snowid_default_layout(), column, SNOWID_TIME))
			snowid_refuse_layout(psprintf("%s()", use->name), use->name,
								 column);
	}
}

/* A small literal is no bigint, and so cannot have been a bound. */
static bool
is_ordering_of_bigints(const Node *condition)
{
	Oid function = IsA(condition, OpExpr)
					   ? get_opcode(((OpExpr *) condition)->opno)
					   : InvalidOid;

	return function == F_INT8LT || function == F_INT8LE ||
		   function == F_INT8GE || function == F_INT8GT;
}

static void
read_condition(const Walk *walk, Node *condition)
{
	SnowidOrigins inputs = snowid_find_inputs(condition, walk->queries);
	SnowidKey found = {0};
	List *calls = NIL;
	List *keyed = NIL;
	List *others = NIL;
	bool only_reads = inputs.read != NIL;
	ListCell *cell;

	foreach (cell, inputs.calls)
	{
		const SnowidUse *use = snowid_use_of(lfirst(cell));

		if (use != NULL && (use->fields & SNOWID_TIME) &&
			use->kind != SNOWID_MAKES_CURSOR)
		{
			calls = lappend(calls, lfirst(cell));
			only_reads &= snowid_reads_id(use);
		}
		else if (use == NULL &&
				 lfirst_node(FuncExpr, cell)->funcid >= FirstGenbkiObjectId)
			found.has_function = true;
	}
	found.has_time = calls != NIL;
	found.has_bigint = calls == NIL && is_ordering_of_bigints(condition);
	if (!found.has_time && !found.has_function && !found.has_bigint)
		return;

	foreach (cell, inputs.columns)
	{
		SnowidColumnId *id = lfirst(cell);
		Oid type = getBaseType(get_atttype(id->table, (AttrNumber) id->number));
		SnowidColumn *column;

		if (type != INT8OID && type != INT4OID)
			continue;
		column = snowid_describe_column(id->table, (AttrNumber) id->number);
		if (OidIsValid(column->source.table))
			keyed = lappend(keyed, column);
		else if (found.has_time &&
				 (!only_reads || list_member_ptr(inputs.read, id)))
			others = lappend(others, column);
	}

	/* Beside a known key, another number is something like a count of days. */
	foreach (cell, keyed != NIL ? keyed : others)
		add_key(walk, lfirst(cell), calls, found);
}

/* Takes conditions apart, so that "tenant = 7" does not count as being by time.
 */
static bool
read_conditions(Node *node, void *walk)
{
	if (node == NULL)
		return false;
	if (IsA(node, FromExpr) || IsA(node, JoinExpr) || IsA(node, List) ||
		IsA(node, BoolExpr) || IsA(node, BooleanTest) || IsA(node, CaseWhen) ||
		(IsA(node, CaseExpr) && ((CaseExpr *) node)->arg == NULL))
		return expression_tree_walker(node, read_conditions, walk);
	if (!IsA(node, RangeTblRef))
		read_condition(walk, node);
	return false;
}

static bool
read_queries(Node *node, void *context)
{
	Walk walk = *(Walk *) context;
	Query *query = (Query *) node;

	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, read_queries, context);

	walk.queries = lcons(query, list_copy(walk.queries));
	if (changes_own_table(query))
		walk.statement->changed_tables =
			lappend_oid(walk.statement->changed_tables,
						rt_fetch(query->resultRelation, query->rtable)->relid);

	read_conditions((Node *)
						list_make5(query->jointree, query->havingQual,
								   get_sortgrouplist_exprs(query->sortClause,
														   query->targetList),
								   query->onConflict
									   ? query->onConflict->onConflictWhere
									   : NULL,
								   snowid_merge_conditions(query)),
					&walk);
	return walk.with_subqueries && query_tree_walker(query, read_queries, &walk,
													 QTW_IGNORE_JOINALIASES);
}

/* Reads the first of "queries", which the others enclose. */
void
snowid_read_changes(SnowidStatement *statement, PlannerInfo *root,
					List *queries, bool with_subqueries)
{
	Walk walk = {statement, root, list_copy_tail(queries, 1), with_subqueries};

	if (snowid_changes_rows(llast(queries)))
		read_queries(linitial(queries), &walk);
}

/* For a call that only the planner has seen: folded early, or in a function. */
void
snowid_check_changes(const SnowidStatement *statement)
{
	const char *function = statement->omitting_function;
	ListCell *cell;

	foreach (cell, statement->keys)
	{
		SnowidKey *key = lfirst(cell);
		bool was_unseen = (key->has_function && statement->has_time) ||
						  (key->has_bigint && statement->has_bound);

		key->has_time |= was_unseen;
		if (function != NULL &&
			snowid_misreads(was_unseen ? snowid_default_layout() : &key->layout,
							key->column, SNOWID_TIME))
			snowid_refuse_layout(psprintf("%s()", function), function,
								 key->column);
	}
}
