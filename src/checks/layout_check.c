/*
 * layout_check.c
 *		Refusing a query that forgot a column's layout.
 *
 * Simplifying a call fills in its default arguments, and may fold it away.  So
 * the first call of ours that the planner meets has the whole statement
 * checked, while the rest are still as they were written.
 *
 * Indexes and constraints are not planned as queries, and are never refused, so
 * a dump with such a mistake still restores.  new_columns.c checks generated
 * columns, except a dump's.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "tcop/pquery.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "base/functions.h"
#include "checks/layout_check.h"
#include "checks/origins.h"
#include "layout/type.h"

/* The fields that an answer depends on, in the order of snowid_decode()'s. */
#define TIME (1 << 0)
#define DATACENTER (1 << 1)
#define WORKER (1 << 2)
#define SEQUENCE (1 << 3)

typedef struct CheckedFunction
{
	const char *name;
	int layout_position;
	int fields;
	bool reads_id; /* as its first argument; otherwise it returns a bound */
} CheckedFunction;

static const CheckedFunction checked_functions[] = {
	{"snowid_time", 1, TIME, true},
	{"snowid_worker", 1, WORKER, true},
	{"snowid_decode", 1, TIME | DATACENTER | WORKER | SEQUENCE, true},
	{"snowid_to_uuid", 1, TIME, true},
	{"snowid_between", 3, TIME, true},
	{"snowid_min", 1, TIME},
	{"snowid_max", 1, TIME},
	{"snowid_horizon", 0, TIME},
};

typedef struct Walk
{
	PlannerInfo *root;
	List *queries; /* those that enclose the node, innermost first */
} Walk;

/* What was last checked, so that many calls do not each walk the statement. */
static const PlannerInfo *checked_root;
static int checked_tables;

/* NULL unless the node is a call that we check, with its layout left out. */
static const CheckedFunction *
lacks_layout(const void *node)
{
	const char *name = snowid_called_function(node);

	for (size_t i = 0; name != NULL && i < lengthof(checked_functions); i++)
	{
		const CheckedFunction *function = &checked_functions[i];

		if (strcmp(name, function->name) == 0 &&
			snowid_argument(node, function->layout_position) == NULL)
			return function;
	}
	return NULL;
}

static bool
differ(SnowidField one, SnowidField other)
{
	return one.bits != other.bits || one.shift != other.shift;
}

/* The fields that the default layout would misread. */
static int
misread_fields(const SnowidLayout *layout)
{
	const SnowidLayout *assumed = snowid_default_layout();
	bool time_differs = layout->epoch_ms != assumed->epoch_ms ||
						layout->tick_ms != assumed->tick_ms ||
						layout->time.shift != assumed->time.shift;

	return (time_differs ? TIME : 0) |
		   (differ(layout->datacenter, assumed->datacenter) ? DATACENTER : 0) |
		   (differ(layout->worker, assumed->worker) ? WORKER : 0) |
		   (differ(layout->sequence, assumed->sequence) ? SEQUENCE : 0);
}

/* NULL unless the default layout would misread one of these fields. */
static SnowidColumn *
misread_column(PlannerInfo *root, SnowidColumnId id, int fields)
{
	SnowidColumn *column =
		snowid_describe_column(id.table, (AttrNumber) id.number);

	if (root != NULL)
		snowid_plan_depends_on(root, column);
	return OidIsValid(column->source.table) &&
				   (misread_fields(&column->source_layout) & fields) != 0
			   ? column
			   : NULL;
}

static char *
column_name(SnowidColumnId id)
{
	return quote_qualified_identifier(get_rel_name(id.table),
									  get_attname(id.table,
												  (AttrNumber) id.number,
												  false));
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
static void
refuse(const char *reader, const char *function, const SnowidColumn *column)
{
	char *layout = snowid_layout_name(&column->source_layout);

	ereport(severity(), errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s needs the layout of column %s", reader,
				   column_name(column->id)),
			errdetail("The default of %s makes IDs in layout \"%s\", which layout \"default\" would misread.",
					  column_name(column->source), layout),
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
			refuse(psprintf("%s()", function), function, column);
	}
}

static void
check_bound(const Walk *walk, Expr *ids, Expr *bound)
{
	ListCell *cell;

	foreach (cell, snowid_find_origins(bound, walk->queries).calls)
	{
		const CheckedFunction *function = lacks_layout(lfirst(cell));

		if (function != NULL && !function->reads_id)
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
	const CheckedFunction *function;
	int used_fields = ~0;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
	{
		Walk inner = {walk->root, lcons(node, list_copy(walk->queries))};

		return query_tree_walker((Query *) node, check_node, &inner,
								 QTW_IGNORE_JOINALIASES);
	}

	if (IsA(node, FieldSelect) &&
		snowid_is_call(((FieldSelect *) node)->arg, "snowid_decode"))
	{
		used_fields = 1 << (((FieldSelect *) node)->fieldnum - 1);
		node = (Node *) ((FieldSelect *) node)->arg;
	}

	function = lacks_layout(node);
	if (function != NULL && function->reads_id)
		check_columns(walk, snowid_argument((FuncExpr *) node, 0),
					  function->name, function->fields & used_fields);
	check_comparison(walk, node);
	return expression_tree_walker(node, check_node, context);
}

static void
forget_checked_root(void *unused)
{
	checked_root = NULL;
}

/* The range table grows when a function's body is inlined, so look again then. */
void
snowid_check_layouts(PlannerInfo *root)
{
	Walk walk = {root};
	PlannerInfo *top = root;
	MemoryContextCallback *callback;

	if (root == checked_root &&
		list_length(root->parse->rtable) == checked_tables)
		return;

	while (top->parent_root != NULL)
		top = top->parent_root;
	check_node((Node *) top->parse, &walk);

	/* Another statement's root may get the same address. */
	callback = MemoryContextAllocZero(root->planner_cxt,
									  sizeof(MemoryContextCallback));
	callback->func = forget_checked_root;
	MemoryContextRegisterResetCallback(root->planner_cxt, callback);
	checked_root = root;
	checked_tables = list_length(root->parse->rtable);
}

/* For a generated column that leaves the layout out.  "root" may be NULL. */
void
snowid_check_generated_time(PlannerInfo *root, const SnowidColumn *time)
{
	SnowidColumn *key =
		misread_column(root, (SnowidColumnId){time->id.table, time->time_of},
					   TIME);

	if (key != NULL)
		refuse(psprintf("generated column %s", column_name(time->id)),
			   "snowid_time", key);
}
