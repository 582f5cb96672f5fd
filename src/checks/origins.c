/*
 * origins.c
 *		Where the IDs in an expression come from.
 *
 * This follows a value back through views, joins, subqueries and whatever else
 * passes it on unchanged, to tables' columns and to function calls.  "queries"
 * are those that enclose the expression, innermost first.  The planner may be
 * part way through them, so anything unexpected just ends the trail.
 *
 * Asked for all inputs, it goes through every kind of expression instead.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"

#include "base/compat.h"
#include "base/functions.h"
#include "checks/origins.h"
#include "columns/catalogs.h"

static void trace(SnowidOrigins *origins, void *expression, List *queries);

static void
trace_nth(SnowidOrigins *origins, List *expressions, int number, List *queries)
{
	/* 0 stands for the whole row. */
	if (number == 0)
		trace(origins, expressions, queries);
	else if (number <= list_length(expressions))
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

/* A generated column's inputs are those of its expression. */
static void
trace_table(SnowidOrigins *origins, SnowidColumnId id, int index, List *queries)
{
	SnowidColumnId *column = palloc(sizeof(SnowidColumnId));

	*column = id;
	if (origins->all_inputs && snowid_attribute(id).attgenerated)
	{
		Expr *expression = snowid_column_default(id);

		ChangeVarNodes((Node *) expression, 1, index, 0);
		trace(origins, expression, queries);
	}
	else if (id.number > 0)
		origins->columns = lappend(origins->columns, column);
}

static void
trace_column(SnowidOrigins *origins, const Var *var, List *queries)
{
	int index = (int) var->varno;
	RangeTblEntry *entry;
	ListCell *cell;

	queries = list_copy_tail(queries, (int) var->varlevelsup);
	if (queries == NIL || var->varattno < (origins->all_inputs ? 0 : 1) ||
		index <= 0 ||
		index > list_length(linitial_node(Query, queries)->rtable))
		return;

	entry = rt_fetch(index, linitial_node(Query, queries)->rtable);
	switch (entry->rtekind)
	{
		case RTE_RELATION:
			trace_table(origins, (SnowidColumnId){entry->relid, var->varattno},
						index, queries);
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
			foreach (cell, entry->functions)
			{
				if (origins->all_inputs ||
					(list_length(entry->functions) == 1 && var->varattno == 1))
					trace(origins,
						  lfirst_node(RangeTblFunction, cell)->funcexpr,
						  queries);
			}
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
			return is_one_of(((OpExpr *) node)->opfuncid, F_INT84PL,
							 F_INT84MI) ||
						   is_one_of(((OpExpr *) node)->opfuncid, F_INT8PL,
									 F_INT8MI)
					   ? linitial(((OpExpr *) node)->args)
					   : NULL;
		default:
			return NULL;
	}
}

typedef struct Inputs
{
	SnowidOrigins *origins;
	List *queries;
} Inputs;

static bool
trace_input(Node *node, void *context)
{
	Inputs *inputs = context;

	trace(inputs->origins, node, inputs->queries);
	return false;
}

/* An ID made for a time is not the key of whatever gave the time. */
static bool
has_inputs(const Node *node)
{
	return !snowid_is_call(node, "snowid_min") &&
		   !snowid_is_call(node, "snowid_max");
}

static void
trace(SnowidOrigins *origins, void *expression, List *queries)
{
	Node *node = expression;
	int known = list_length(origins->columns);

	if (node == NULL || list_member_ptr(origins->seen_outputs, node))
		return;
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();

	/* Subqueries that each use the last one twice would take for ever. */
	if (IsA(node, TargetEntry) && !IsA(((TargetEntry *) node)->expr, Var))
		origins->seen_outputs = lappend(origins->seen_outputs, node);
	if (IsA(node, FuncExpr))
		origins->calls = lappend(origins->calls, node);

	if (IsA(node, Var))
		trace_column(origins, (Var *) node, queries);
	else if (IsA(node, SubLink))
	{
		SubLink *link = (SubLink *) node;

		if (link->subLinkType != EXISTS_SUBLINK)
			trace_output(origins, (Query *) link->subselect,
						 origins->all_inputs ? 0 : 1, queries);
		if (origins->all_inputs)
			trace(origins, link->testexpr, queries);
	}
	else if (IsA(node, List) || (origins->all_inputs && has_inputs(node)))
		(void) expression_tree_walker(node, trace_input,
									  &((Inputs){origins, queries}));
	else if (!origins->all_inputs)
		trace(origins, passed_on(node), queries);

	if (origins->all_inputs && snowid_called_function(node) != NULL)
		origins->read =
			list_concat(origins->read, list_copy_tail(origins->columns, known));
}

SnowidOrigins
snowid_find_origins(void *expression, List *queries)
{
	SnowidOrigins origins = {0};

	trace(&origins, expression, queries);
	return origins;
}

SnowidOrigins
snowid_find_inputs(void *expression, List *queries)
{
	SnowidOrigins origins = {.all_inputs = true};

	trace(&origins, expression, queries);
	return origins;
}
