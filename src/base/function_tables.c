/*
 * function_tables.c
 *		A foreign-data wrapper whose tables show the rows of a function.
 *
 * function_tables.since_1.1.sql says why.  A scan does what a view on the
 *function would.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "executor/executor.h"
#include "foreign/fdwapi.h"
#include "foreign/foreign.h"
#include "nodes/makefuncs.h"
#include "optimizer/pathnode.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/tuplestore.h"

#include "base/internal_schema.h"

typedef struct FunctionRows
{
	Tuplestorestate *store;
	TupleTableSlot *slot;
} FunctionRows;

/* The table's one option names the function. */
static Oid
function_of(Relation relation)
{
	List *options = GetForeignTable(RelationGetRelid(relation))->options;
	const char *name = options ? defGetString(linitial(options)) : "";
	Oid function = snowid_internal_function(name, NULL, 0);

	if (!OidIsValid(function))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("snowid's function \"%s.%s\" is missing",
					   SNOWID_INTERNAL_SCHEMA, name),
				errhint("Undo any change to it, or create the extension again."));
	return function;
}

static void
estimate_size(PlannerInfo *root, RelOptInfo *rel, Oid table)
{
	rel->rows = 1;
}

/* Not create_foreignscan_path(), whose arguments change with each version. */
static void
add_paths(PlannerInfo *root, RelOptInfo *rel, Oid table)
{
	Path *path = &makeNode(ForeignPath)->path;

	path->pathtype = T_ForeignScan;
	path->parent = rel;
	path->pathtarget = rel->reltarget;
	path->param_info =
		get_baserel_parampathinfo(root, rel, rel->lateral_relids);
	path->rows = rel->rows;
	add_path(rel, path);
}

static ForeignScan *
make_plan(PlannerInfo *root, RelOptInfo *rel, Oid table, ForeignPath *path,
		  List *targets, List *clauses, Plan *outer)
{
	return make_foreignscan(targets, extract_actual_clauses(clauses, false),
							rel->relid, NIL, NIL, NIL, NIL, outer);
}

static void
begin_scan(ForeignScanState *scan, int flags)
{
	FunctionRows *rows = palloc0(sizeof(FunctionRows));

	rows->slot =
		ExecInitExtraTupleSlot(scan->ss.ps.state,
							   scan->ss.ss_ScanTupleSlot->tts_tupleDescriptor,
							   &TTSOpsMinimalTuple);
	scan->fdw_state = rows;
}

/* The executor checks the caller's right to the function, and its columns. */
static Tuplestorestate *
call_function(ForeignScanState *scan)
{
	ExprContext *context = scan->ss.ps.ps_ExprContext;
	MemoryContext caller =
		MemoryContextSwitchTo(context->ecxt_per_query_memory);
	Relation table = scan->ss.ss_currentRelation;
	FuncExpr *call = makeFuncExpr(function_of(table), RECORDOID, NIL,
								  InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
	MemoryContext arguments =
		AllocSetContextCreate(CurrentMemoryContext, "snowid function table",
							  ALLOCSET_SMALL_SIZES);
	Tuplestorestate *store;

	call->funcretset = get_func_retset(call->funcid);
	store =
		ExecMakeTableFunctionResult(ExecInitTableFunctionResult((Expr *) call,
																context,
																&scan->ss.ps),
									context, arguments, RelationGetDescr(table),
									false);
	MemoryContextSwitchTo(caller);
	return store;
}

static TupleTableSlot *
next_row(ForeignScanState *scan)
{
	FunctionRows *rows = scan->fdw_state;
	TupleTableSlot *slot = scan->ss.ss_ScanTupleSlot;

	if (rows->store == NULL)
		rows->store = call_function(scan);
	if (!tuplestore_gettupleslot(rows->store, true, false, rows->slot))
		return ExecClearTuple(slot);
	return ExecCopySlot(slot, rows->slot);
}

static void
rescan(ForeignScanState *scan)
{
	FunctionRows *rows = scan->fdw_state;

	if (rows->store != NULL)
		tuplestore_rescan(rows->store);
}

static void
end_scan(ForeignScanState *scan)
{
	FunctionRows *rows = scan->fdw_state;

	if (rows->store != NULL)
		tuplestore_end(rows->store);
}

PG_FUNCTION_INFO_V1(snowid_function_tables);
Datum
snowid_function_tables(PG_FUNCTION_ARGS)
{
	FdwRoutine *routine = makeNode(FdwRoutine);

	routine->GetForeignRelSize = estimate_size;
	routine->GetForeignPaths = add_paths;
	routine->GetForeignPlan = make_plan;
	routine->BeginForeignScan = begin_scan;
	routine->IterateForeignScan = next_row;
	routine->ReScanForeignScan = rescan;
	routine->EndForeignScan = end_scan;
	PG_RETURN_POINTER(routine);
}
