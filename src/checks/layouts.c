/*
 * layouts.c
 *		Refusing a call that forgot a column's layout.
 *
 * This follows values through the usual shapes of query, and so refuses only
 * what is surely wrong.  changes.c has the stricter rule for changing rows.
 * Indexes and constraints are never refused, so a dump with such a mistake
 * still restores.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "tcop/pquery.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "base/functions.h"
#include "checks/layouts.h"
#include "checks/origins.h"
#include "layout/type.h"

#define ALL_FIELDS                                                             \
	(SNOWID_TIME | SNOWID_DATACENTER | SNOWID_WORKER | SNOWID_SEQUENCE)

static const SnowidUse uses[] = {
	{"snowid_time", 1, SNOWID_TIME, SNOWID_READS_ID},
	{"snowid_time_or_null", 1, SNOWID_TIME, SNOWID_READS_ID},
	{"snowid_decode", 1, ALL_FIELDS, SNOWID_READS_ID},
	{"snowid_decode_or_null", 1, ALL_FIELDS, SNOWID_READS_ID},
	{"snowid_worker", 1, SNOWID_WORKER, SNOWID_READS_ID},
	{"snowid_to_uuid", 1, SNOWID_TIME, SNOWID_READS_ID},
	{"snowid_between", 3, SNOWID_TIME, SNOWID_READS_RANGE},
	{"snowid_min", 1, SNOWID_TIME, SNOWID_MAKES_BOUND},
	{"snowid_max", 1, SNOWID_TIME, SNOWID_MAKES_BOUND},
	{"snowid_at", 1, SNOWID_TIME, SNOWID_MAKES_ID},
	{"snowid_make", 4, SNOWID_TIME, SNOWID_MAKES_ID},
	{"snowid_horizon", 0, SNOWID_TIME, SNOWID_MAKES_CURSOR},
};

typedef struct Walk
{
	PlannerInfo *root; /* NULL outside the planner */
	List *queries;	   /* those that enclose the node, innermost first */
	bool with_subqueries;
} Walk;

/* NULL unless the node is a call that we check. */
const SnowidUse *
snowid_use_of(const void *node)
{
	const char *name = snowid_called_function(node);

	for (size_t i = 0; name != NULL && i < lengthof(uses); i++)
	{
		if (strcmp(name, uses[i].name) == 0)
			return &uses[i];
	}
	return NULL;
}

bool
snowid_omits_layout(const FuncExpr *call, const SnowidUse *use)
{
	Expr *layout = snowid_argument(call, use->layout_position);

	return layout == NULL || snowid_is_call(layout, "snowid_omitted_layout");
}

/* NULL if it is not a constant. */
const SnowidLayout *
snowid_layout_of_call(const FuncExpr *call, const SnowidUse *use)
{
	return snowid_omits_layout(call, use)
			   ? snowid_default_layout()
			   : snowid_constant_layout(snowid_argument(call,
														use->layout_position));
}

static const SnowidUse *
lacks_layout(const void *node)
{
	const SnowidUse *use = snowid_use_of(node);

	return use != NULL && snowid_omits_layout(node, use) ? use : NULL;
}

static bool
differ(SnowidField one, SnowidField other)
{
	return one.bits != other.bits || one.shift != other.shift;
}

/* Whether a layout gets any of these fields wrong for a column's new IDs. */
bool
snowid_misreads(const SnowidLayout *layout, const SnowidColumn *column,
				int fields)
{
	const SnowidLayout *own = &column->source_layout;
	bool time_differs = layout->epoch_ms != own->epoch_ms ||
						layout->tick_ms != own->tick_ms ||
						layout->time.shift != own->time.shift;
	int wrong =
		(time_differs ? SNOWID_TIME : 0) |
		(differ(layout->datacenter, own->datacenter) ? SNOWID_DATACENTER : 0) |
		(differ(layout->worker, own->worker) ? SNOWID_WORKER : 0) |
		(differ(layout->sequence, own->sequence) ? SNOWID_SEQUENCE : 0);

	return OidIsValid(column->source.table) && (wrong & fields) != 0;
}

/* NULL unless the default layout would misread one of these fields. */
static SnowidColumn *
misread_column(PlannerInfo *root, SnowidColumnId id, int fields)
{
	SnowidColumn *column =
		snowid_describe_column(id.table, (AttrNumber) id.number);

	if (root != NULL)
		snowid_plan_depends_on(root, column);
	return snowid_misreads(snowid_default_layout(), column, fields) ? column
																	: NULL;
}

/* A dump fills its materialized views, with check_function_bodies off. */
static int
severity(void)
{
	return !check_function_bodies && ActivePortal != NULL &&
				   ActivePortal->commandTag == CMDTAG_REFRESH_MATERIALIZED_VIEW
			   ? WARNING
			   : ERROR;
}

/* "reader" is what lacks the layout, and "function" is what should get it. */
void
snowid_refuse_layout(const char *reader, const char *function,
					 const SnowidColumn *column)
{
	char *layout = snowid_layout_name(&column->source_layout);

	ereport(severity(), errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s needs the layout of column %s", reader,
				   snowid_column_name(column->id)),
			errdetail("The default of %s makes IDs in layout \"%s\", which layout \"default\" would misread.",
					  snowid_column_name(column->source), layout),
			errhint("Pass %s as the last argument of %s().",
					quote_literal_cstr(layout), function));
}

static void
check_columns(const Walk *walk, Expr *ids, const char *function, int fields)
{
	ListCell *cell;

	foreach (cell, snowid_find_origins(ids, walk->queries).columns)
	{
		SnowidColumn *column =
			misread_column(walk->root, *(SnowidColumnId *) lfirst(cell),
						   fields);

		if (column != NULL)
			snowid_refuse_layout(psprintf("%s()", function), function, column);
	}
}

static void
check_bound(const Walk *walk, Expr *ids, Expr *bound)
{
	ListCell *cell;

	foreach (cell, snowid_find_origins(bound, walk->queries).calls)
	{
		const SnowidUse *function = lacks_layout(lfirst(cell));

		if (function != NULL && !snowid_reads_id(function))
			check_columns(walk, ids, function->name, function->fields);
	}
}

static void
check_operands(const Walk *walk, Expr *left, Expr *right)
{
	check_bound(walk, left, right);
	check_bound(walk, right, left);
}

/* Its two operands, if a node compares a bigint with something. */
static List *
compared_ids(Node *node)
{
	OpExpr *comparison = (OpExpr *) node;

	if (node == NULL || !IsA(node, OpExpr) ||
		comparison->opresulttype != BOOLOID ||
		list_length(comparison->args) != 2 ||
		exprType(linitial(comparison->args)) != INT8OID)
		return NIL;
	return comparison->args;
}

static void
check_comparison(const Walk *walk, Node *node)
{
	List *operands =
		compared_ids(IsA(node, SubLink) ? ((SubLink *) node)->testexpr : node);
	ListCell *left;
	ListCell *right;

	/* With IN, ANY or ALL, the second operand stands for the subquery. */
	if (operands != NIL)
		check_operands(walk, linitial(operands),
					   IsA(node, SubLink) ? node : lsecond(operands));
	else if (IsA(node, RowCompareExpr))
	{
		forboth(left, ((RowCompareExpr *) node)->largs, right,
				((RowCompareExpr *) node)->rargs)
			check_operands(walk, lfirst(left), lfirst(right));
	}
}

static bool
check_node(Node *node, void *context)
{
	Walk *walk = context;
	const SnowidUse *function;
	int used_fields = ~0;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
	{
		Walk inner = {walk->root, lcons(node, list_copy(walk->queries)), true};

		return walk->with_subqueries &&
			   query_tree_walker((Query *) node, check_node, &inner,
								 QTW_IGNORE_JOINALIASES);
	}

	if (IsA(node, FieldSelect) &&
		snowid_is_call(((FieldSelect *) node)->arg, "snowid_decode"))
	{
		used_fields = 1 << (((FieldSelect *) node)->fieldnum - 1);
		node = (Node *) ((FieldSelect *) node)->arg;
	}

	function = lacks_layout(node);
	if (function != NULL && snowid_reads_id(function))
		check_columns(walk, snowid_argument((FuncExpr *) node, 0),
					  function->name, function->fields & used_fields);
	check_comparison(walk, node);
	return expression_tree_walker(node, check_node, context);
}

/* Checks the first of "queries", which the others enclose. */
void
snowid_check_layouts(PlannerInfo *root, List *queries, bool with_subqueries)
{
	Walk walk = {root, queries, with_subqueries};

	(void) query_tree_walker(linitial(queries), check_node, &walk,
							 QTW_IGNORE_JOINALIASES);
}

/* For a generated column that leaves the layout out.  "root" may be NULL. */
void
snowid_check_generated_time(PlannerInfo *root, const SnowidColumn *time)
{
	SnowidColumn *key =
		misread_column(root, (SnowidColumnId){time->id.table, time->time_of},
					   SNOWID_TIME);

	if (key != NULL)
		snowid_refuse_layout(psprintf("generated column %s",
									  snowid_column_name(time->id)),
							 "snowid_time", key);
}
