/*
 * definitions.c
 *		Refusing DDL that would store wrong times in a generated column.
 *
 * Only what a statement changes is checked, so that an old mistake blocks no
 * other work on its table.  Nor is a copy of a definition, such as a
 *partition's.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/sysattr.h"
#include "access/tableam.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "tcop/deparse_utility.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/functions.h"
#include "checks/changes.h"
#include "checks/layouts.h"
#include "layout/type.h"

/* The names of the columns that a part of ALTER TABLE gives a new meaning. */
static List *
names_changed_by(const AlterTableCmd *command)
{
	if (command->subtype == AT_ColumnDefault ||
		command->subtype == AT_AlterColumnType ||
		snowid_sets_expression(command))
		return list_make1(makeString(command->name));
	if (command->def != NULL && IsA(command->def, ColumnDef))
		return list_make1(makeString(((ColumnDef *) command->def)->colname));
	if (command->def != NULL && IsA(command->def, Constraint))
		return ((Constraint *) command->def)->fk_attrs;
	return NIL;
}

static List *
names_in(const CollectedCommand *command)
{
	List *names = NIL;
	ListCell *cell;

	if (IsA(command->parsetree, CreateStmt))
	{
		foreach (cell, ((CreateStmt *) command->parsetree)->tableElts)
		{
			const ColumnDef *column = lfirst(cell);

			if (IsA(column, ColumnDef) && column->raw_default != NULL)
				names = lappend(names, makeString(column->colname));
		}
	}
	foreach (cell, command->type == SCT_AlterTable
					   ? command->d.alterTable.subcmds
					   : NIL)
		names =
			list_concat(names,
						names_changed_by((AlterTableCmd *) ((CollectedATSubcmd *)
																lfirst(cell))
											 ->parsetree));
	return names;
}

/* Takes a pg_ddl_command. */
PG_FUNCTION_INFO_V1(snowid_changed_columns);
Datum
snowid_changed_columns(PG_FUNCTION_ARGS)
{
	const CollectedCommand *command = (CollectedCommand *) PG_GETARG_POINTER(0);
	ArrayBuildState *names =
		initArrayResult(TEXTOID, CurrentMemoryContext, false);
	ListCell *cell;

	foreach (cell, names_in(command))
		accumArrayResult(names, CStringGetTextDatum(strVal(lfirst(cell))),
						 false, TEXTOID, CurrentMemoryContext);
	PG_RETURN_DATUM(makeArrayResult(names, CurrentMemoryContext));
}

/* Collects the calls that read the time of an ID. */
static bool
find_readers(Node *node, void *calls)
{
	FuncExpr *call =
		node != NULL ? snowid_time_call((Expr *) node, NULL) : NULL;

	if (call == NULL && node != NULL && snowid_is_call(node, "snowid_between"))
		call = (FuncExpr *) node;
	if (call != NULL)
		*(List **) calls = lappend(*(List **) calls, call);
	return expression_tree_walker(node, find_readers, calls);
}

/* The column whose time a call reads, or 0 if it reads a value of its own
 * making. */
static AttrNumber
key_of(const FuncExpr *call)
{
	Var *key = (Var *)
		strip_implicit_coercions((Node *)
									 snowid_strip_relabel(snowid_argument(call,
																		  0)));

	return (AttrNumber) (IsA(key, Var) ? key->varattno : 0);
}

static void
check_omitted_layouts(Oid table, Expr *expression)
{
	RangeTblEntry entry = {T_RangeTblEntry, .rtekind = RTE_RELATION,
						   .relid = table};
	Query query = {T_Query, .rtable = list_make1(&entry),
				   .havingQual = (Node *) expression};

	snowid_check_layouts(NULL, list_make1(&query), false);
}

static bool
takes_from_sequence(SnowidColumnId column)
{
	Node *expression =
		strip_implicit_coercions((Node *) snowid_column_default(column));

	return snowid_attribute(column).attidentity ||
		   (expression != NULL && IsA(expression, FuncExpr) &&
			((FuncExpr *) expression)->funcid == F_NEXTVAL);
}

/* One of the calls must suit new keys.  The others may be for older ones. */
static void
check_new_keys(SnowidColumnId time, AttrNumber number, List *calls)
{
	SnowidColumn *key = snowid_describe_column(time.table, number);
	bool suits = false;
	ListCell *cell;

	if (takes_from_sequence(key->id))
		ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("generated column %s would read keys that have no time",
					   snowid_column_name(time)),
				errdetail("Column %s takes its values from a sequence.",
						  snowid_column_name(key->id)),
				errhint("Give the key the default snowid_next() before you generate its time. To leave snowid, use snowid_revert_schema()."));

	foreach (cell, calls)
	{
		const SnowidLayout *layout =
			snowid_layout_of_call(lfirst(cell), snowid_use_of(lfirst(cell)));

		suits |= key_of(lfirst(cell)) == number &&
				 (layout == NULL || !snowid_misreads(layout, key, SNOWID_TIME));
	}
	if (!suits)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("generated column %s needs the layout of column %s",
					   snowid_column_name(time), snowid_column_name(key->id)),
				errdetail("The default of %s would make IDs in layout \"%s\", which the column would misread.",
						  snowid_column_name(key->source),
						  snowid_layout_name(&key->source_layout)),
				errhint("Pass %s to snowid_time(). To change a layout, first make the column an ordinary one with DROP EXPRESSION.",
						quote_literal_cstr(snowid_layout_name(&key->source_layout))));
}

/* Makes each call fail on a key without a time, if the expression reaches it. */
static void
guard_calls(Oid table, List *calls)
{
	ListCell *cell;

	foreach (cell, calls)
	{
		FuncExpr *call = lfirst(cell);
		const SnowidLayout *layout =
			snowid_layout_of_call(call, snowid_use_of(call));
		CaseExpr *guarded = makeNode(CaseExpr);
		CaseWhen *when = makeNode(CaseWhen);

		if (layout == NULL || key_of(call) == 0)
			continue;
		when->result = linitial(call->args);
		when->expr = snowid_make_guard(when->result,
									   (SnowidColumnId){table, key_of(call)},
									   layout, NIL);
		*guarded = (CaseExpr){{T_CaseExpr},
							  INT8OID,
							  .args = list_make1(when),
							  .defresult = when->result};
		linitial(call->args) = guarded;
	}
}

static void
hint_for_definition(void *unused)
{
	if (geterrcode() == ERRCODE_DATETIME_VALUE_OUT_OF_RANGE)
		errhint("Keep an ordinary column for the time, or give the old rows new keys with snowid_at(). A CASE that leaves the old keys out works too.");
}

/* Computes the column again, since ALTER TYPE only converts what it held. */
static void
check_rows(SnowidColumnId time)
{
	Relation table = relation_open(time.table, AccessShareLock);
	Form_pg_attribute column =
		TupleDescAttr(RelationGetDescr(table), time.number - 1);
	Expr *expression = expression_planner(snowid_column_default(time));
	ErrorContextCallback hint = {error_context_stack, hint_for_definition};
	ExprContext *context = CreateStandaloneExprContext();
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TableScanDesc scan = snowid_begin_table_scan(table, snapshot);
	TupleTableSlot *row = context->ecxt_scantuple =
		table_slot_create(table, NULL);
	List *calls = NIL;
	ExprState *program;

	find_readers((Node *) expression, &calls);
	guard_calls(time.table, calls);
	program = ExecInitExpr(expression, NULL);

	error_context_stack = &hint;
	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		bool is_null;
		Datum value = ExecEvalExprSwitchContext(program, context, &is_null);

		if (column->atttypid == TIMESTAMPTZOID && !is_null &&
			!slot_attisnull(row, time.number) &&
			DatumGetInt64(value) !=
				DatumGetInt64(slot_getattr(row, time.number, &is_null)))
			ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
					errmsg("generated column %s would keep times that differ from its expression",
						   snowid_column_name(time)),
					errdetail("A change of type does not compute a column's values again."),
					errhint("Drop the column, and add it again with the new type."));
		ResetExprContext(context);
		CHECK_FOR_INTERRUPTS();
	}
	error_context_stack = hint.previous;

	ExecDropSingleTupleTableSlot(row);
	table_endscan(scan);
	UnregisterSnapshot(snapshot);
	FreeExprContext(context, true);
	relation_close(table, NoLock);
}

/* PostgreSQL checks an expression before it adds the cast to the column's type.
 */
static void
check_new_column(SnowidColumnId time, Expr *planned)
{
	ListCell *cell;

	if (contain_mutable_functions((Node *) planned))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("generated column %s would depend on the session's time zone",
					   snowid_column_name(time)),
				errhint("Make its type timestamptz, or name a zone, as in snowid_time(id) AT TIME ZONE 'UTC'."));

	foreach (cell, find_all_inheritors(time.table, AccessShareLock, NULL))
	{
		SnowidColumnId copy = snowid_same_column(time, lfirst_oid(cell));

		if (get_rel_relkind(copy.table) == RELKIND_RELATION &&
			get_attgenerated(copy.table, (AttrNumber) copy.number))
			check_rows(copy);
	}

	if (!snowid_was_preloaded)
		ereport(WARNING, errcode(ERRCODE_WARNING),
				errmsg("generated column %s needs snowid to be preloaded",
					   snowid_column_name(time)),
				errdetail("Until a connection has called snowid, its queries on the column do not use the key, and are not checked."),
				errhint("Add snowid to shared_preload_libraries, and restart the server."));
}

/* Takes a table, a generated column, and a column that has changed. */
PG_FUNCTION_INFO_V1(snowid_check_generated);
Datum
snowid_check_generated(PG_FUNCTION_ARGS)
{
	SnowidColumnId time = {PG_GETARG_OID(0), PG_GETARG_INT16(1)};
	AttrNumber changed = PG_GETARG_INT16(2);
	bool is_new = changed == time.number;
	Expr *expression = snowid_column_default(time);
	Bitmapset *inputs = NULL;
	List *calls = NIL;
	ListCell *cell;

	pull_varattnos((Node *) expression, 1, &inputs);
	if (expression == NULL ||
		!(is_new ||
		  bms_is_member(changed - FirstLowInvalidHeapAttributeNumber, inputs)))
		PG_RETURN_VOID();
	check_omitted_layouts(time.table, expression);

	/* Planning inlines the owner's functions, and may run them. */
	is_new = is_new && snowid_owns_table(time.table);
	if (is_new)
		expression = expression_planner(expression);
	find_readers((Node *) expression, &calls);
	foreach (cell, calls)
	{
		if (key_of(lfirst(cell)) != 0)
			check_new_keys(time, key_of(lfirst(cell)), calls);
	}
	if (is_new && calls != NIL)
		check_new_column(time, expression);
	PG_RETURN_VOID();
}
