/*
 * origins.c
 *		Where the IDs in an expression come from.
 *
 * This follows a value back through views, joins, subqueries and whatever else
 * passes it on unchanged, to tables' columns and to function calls.  "queries"
 * are those that enclose the expression, innermost first.  The planner may be
 * part way through them, so anything unexpected just ends the trail.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/pathnodes.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"

#include "base/compat.h"
#include "checks/origins.h"
#include "columns/catalogs.h"

static void trace(SnowidOrigins *origins, void *expression, List *queries);

static void
trace_nth(SnowidOrigins *origins, List *expressions, int number, List *queries)
{
	if (number <= list_length(expressions))
		trace(origins, list_nth(expressions, number - 1), queries);
}

/* One of a query's output columns. */
static void
trace_output(SnowidOrigins *origins, Query *query, int number, List *outer)
{
	List *queries;
	ListCell *cell;

	if (query == NULL || !IsA(query, Query))
		return;
	check_stack_depth();
	queries = lcons(query, list_copy(outer));

	if (query->setOperations == NULL)
	{
		trace_nth(origins,
				  query->commandType == CMD_SELECT ? query->targetList
												   : query->returningList,
				  number, queries);
		return;
	}
	foreach (cell, query->rtable)
		trace_output(origins, lfirst_node(RangeTblEntry, cell)->subquery,
					 number, queries);
}

static void
trace_cte(SnowidOrigins *origins, const RangeTblEntry *entry, int number,
		  List *queries)
{
	ListCell *cell;

	queries = list_copy_tail(queries, (int) entry->ctelevelsup);
	if (entry->self_reference || queries == NIL)
		return;
	foreach (cell, linitial_node(Query, queries)->cteList)
	{
		CommonTableExpr *cte = lfirst(cell);

		if (strcmp(cte->ctename, entry->ctename) == 0)
			trace_output(origins, (Query *) cte->ctequery, number, queries);
	}
}

static void
trace_column(SnowidOrigins *origins, const Var *var, List *queries)
{
	int index = (int) var->varno;
	RangeTblEntry *entry;
	SnowidColumnId *column;
	ListCell *cell;

	queries = list_copy_tail(queries, (int) var->varlevelsup);
	if (queries == NIL || var->varattno <= 0 || index <= 0 ||
		index > list_length(linitial_node(Query, queries)->rtable))
		return;

	entry = rt_fetch(index, linitial_node(Query, queries)->rtable);
	switch (entry->rtekind)
	{
		case RTE_RELATION:
			column = palloc(sizeof(SnowidColumnId));
			*column = (SnowidColumnId){entry->relid, var->varattno};
			origins->columns = lappend(origins->columns, column);
			break;
		case RTE_SUBQUERY:
			trace_output(origins, entry->subquery, var->varattno, queries);
			break;
		case RTE_JOIN:
			trace_nth(origins, entry->joinaliasvars, var->varattno, queries);
			break;
		case RTE_CTE:
			trace_cte(origins, entry, var->varattno, queries);
			break;
		case RTE_VALUES:
			foreach (cell, entry->values_lists)
				trace_nth(origins, lfirst(cell), var->varattno, queries);
			break;
		case RTE_FUNCTION:
			if (list_length(entry->functions) == 1 && var->varattno == 1)
				trace(origins,
					  linitial_node(RangeTblFunction, entry->functions)
						  ->funcexpr,
					  queries);
			break;
		default:
			trace_nth(origins, snowid_group_expressions(entry), var->varattno,
					  queries);
			break;
	}
}

static bool
is_one_of(Oid function, Oid first, Oid second)
{
	return function == first || function == second;
}

/* The parts whose value an expression may have; NULL if it makes its own. */
static void *
passed_on(Node *node)
{
	switch (nodeTag(node))
	{
		case T_TargetEntry:
			return ((TargetEntry *) node)->expr;
		case T_RelabelType:
			return ((RelabelType *) node)->arg;
		case T_CoerceToDomain:
			return ((CoerceToDomain *) node)->arg;
		case T_PlaceHolderVar:
			return ((PlaceHolderVar *) node)->phexpr;
		case T_CoalesceExpr:
			return ((CoalesceExpr *) node)->args;
		case T_MinMaxExpr:
			return ((MinMaxExpr *) node)->args;
		case T_CaseExpr:
			return list_make2(((CaseExpr *) node)->args,
							  ((CaseExpr *) node)->defresult);
		case T_CaseWhen:
			return ((CaseWhen *) node)->result;
		case T_Aggref:
			return is_one_of(((Aggref *) node)->aggfnoid, F_MIN_INT8,
							 F_MAX_INT8)
					   ? ((Aggref *) node)->args
					   : NULL;
		case T_WindowFunc:
			return is_one_of(((WindowFunc *) node)->winfnoid, F_MIN_INT8,
							 F_MAX_INT8) ||
						   is_one_of(((WindowFunc *) node)->winfnoid,
									 F_LAG_ANYELEMENT, F_LEAD_ANYELEMENT)
					   ? ((WindowFunc *) node)->args
					   : NULL;
		case T_OpExpr:
			/* As in snowid_max(...) + 1. */
			return is_one_of(((OpExpr *) node)->opfuncid, F_INT84PL, F_INT84MI)
					   ? linitial(((OpExpr *) node)->args)
					   : NULL;
		default:
			return NULL;
	}
}

static void
trace(SnowidOrigins *origins, void *expression, List *queries)
{
	Node *node = expression;
	ListCell *cell;

	if (node == NULL)
		return;
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();

	if (IsA(node, List))
	{
		foreach (cell, (List *) node)
			trace(origins, lfirst(cell), queries);
	}
	else if (IsA(node, Var))
		trace_column(origins, (Var *) node, queries);
	else if (IsA(node, FuncExpr))
		origins->calls = lappend(origins->calls, node);
	else if (IsA(node, SubLink))
		trace_output(origins, (Query *) ((SubLink *) node)->subselect, 1,
					 queries);
	else
		trace(origins, passed_on(node), queries);
}

SnowidOrigins
snowid_find_origins(void *expression, List *queries)
{
	SnowidOrigins origins = {0};

	trace(&origins, expression, queries);
	return origins;
}
