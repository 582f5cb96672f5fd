/*
 * facts.c
 *		Filling in a SnowidColumn.
 *
 * The expressions here are a table owner's and the query may be a superuser's,
 * so no function in them is run unless it is PostgreSQL's or ours.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/functions.h"
#include "columns/columns.h"
#include "layout/type.h"

static bool
is_users_function(Oid function, void *unused)
{
	return function >= FirstGenbkiObjectId && !snowid_is_own_function(function);
}

static bool
calls_users_function(Node *node, void *unused)
{
	return node != NULL &&
		   (check_functions_in_node(node, is_users_function, NULL) ||
			expression_tree_walker(node, calls_users_function, NULL));
}

/* The layout in an expression, however it is written, if that is a constant. */
const SnowidLayout *
snowid_constant_layout(Expr *expression)
{
	Const *layout = (Const *) expression;

	if (!IsA(layout, Const) && !calls_users_function((Node *) expression, NULL))
		layout = (Const *) eval_const_expressions(NULL, (Node *) expression);
	return IsA(layout, Const) && !layout->constisnull
			   ? (SnowidLayout *) DatumGetPointer(layout->constvalue)
			   : NULL;
}

Expr *
snowid_layout_constant(Oid type, const SnowidLayout *layout)
{
	SnowidLayout *copy = palloc(sizeof(SnowidLayout));

	*copy = *layout;
	return (Expr *) makeConst(type, -1, InvalidOid, sizeof(SnowidLayout),
							  PointerGetDatum(copy), false, false);
}

/* The layout of the IDs that a default makes, or NULL. */
static const SnowidLayout *
generated_layout(Expr *expression)
{
	while (IsA(expression, CoerceToDomain))
		expression = ((CoerceToDomain *) expression)->arg;
	expression = (Expr *)
		strip_implicit_coercions((Node *) snowid_strip_relabel(expression));
	if (snowid_is_call(expression, "snowid_next"))
		return snowid_default_layout();
	if (snowid_is_call(expression, "snowid_next_in_layout"))
		return snowid_constant_layout(snowid_argument((FuncExpr *) expression,
													  0));
	return NULL;
}

static Expr *
default_of(SnowidColumn *column, SnowidColumnId id)
{
	Expr *expression = snowid_column_default(id);
	Oid type = get_atttype(id.table, (AttrNumber) id.number);

	if (expression != NULL || get_typtype(type) != TYPTYPE_DOMAIN)
		return expression;
	column->domains = lappend_oid(column->domains, type);
	return (Expr *) get_typdefault(type);
}

/* Follows partitions up, and foreign keys out, to the nearest default of ours. */
static void
find_source(SnowidColumn *column, bool follow)
{
	List *queue = list_make1(&column->id);

	for (int i = 0; i < list_length(queue); i++)
	{
		SnowidColumnId id = *(SnowidColumnId *) list_nth(queue, i);
		const SnowidLayout *layout;
		Expr *expression;
		bool seen = false;

		for (int j = 0; j < i; j++)
			seen |= memcmp(list_nth(queue, j), &id, sizeof(id)) == 0;
		if (seen)
			continue;

		column->tables = list_append_unique_oid(column->tables, id.table);
		expression = default_of(column, id);
		layout = expression != NULL ? generated_layout(expression) : NULL;
		if (layout != NULL && OidIsValid(column->source.table))
			column->sources_differ |= memcmp(layout, &column->source_layout,
											 sizeof(SnowidLayout)) != 0;
		else if (layout != NULL)
		{
			column->source = id;
			column->source_layout = *layout;
		}
		if (layout != NULL || !follow)
			continue;

		if (get_rel_relispartition(id.table))
		{
			SnowidColumnId *parent = palloc(sizeof(SnowidColumnId));

			*parent =
				snowid_same_column(id, get_partition_parent(id.table, true));
			queue = lappend(queue, parent);
		}
		queue = list_concat(queue, snowid_referenced_columns(id));
	}
}

/* A time is whole milliseconds, so timestamptz(3) or finer leaves it alone. */
static Expr *
strip_precision(Expr *expression)
{
	FuncExpr *cast = (FuncExpr *) expression;

	return IsA(cast, FuncExpr) &&
				   cast->funcid == F_TIMESTAMPTZ_TIMESTAMPTZ_INT4 &&
				   exprTypmod((Node *) cast) >= 3
			   ? linitial(cast->args)
			   : expression;
}

/* Sets the fields that describe a generated time, if the column is one. */
static void
read_generated_time(SnowidColumn *column)
{
	Expr *expression =
		snowid_attribute(column->id).attgenerated == ATTRIBUTE_GENERATED_STORED
			? snowid_column_default(column->id)
			: NULL;
	FuncExpr *call = expression != NULL
						 ? snowid_time_call(strip_precision(expression), NULL)
						 : NULL;
	const SnowidLayout *layout;
	Expr *written;
	Var *key;
	Oid *types;
	int count;

	if (call == NULL)
		return;
	key = (Var *) snowid_strip_relabel(snowid_argument(call, 0));
	written = snowid_argument(call, 1);
	layout = written != NULL ? snowid_constant_layout(written)
							 : snowid_default_layout();
	if (!IsA(key, Var) || layout == NULL)
		return;

	get_func_signature(call->funcid, &types, &count);
	column->time_of = key->varattno;
	column->time_layout = (Const *) snowid_layout_constant(types[1], layout);
	column->time_layout_omitted = written == NULL;
}

/* A child may have an expression of its own, or none. */
static bool
generates_alike(const SnowidColumn *column, Oid child)
{
	SnowidColumn in_child = {.id = snowid_same_column(column->id, child)};
	SnowidColumnId key = {column->id.table, column->time_of};

	read_generated_time(&in_child);
	return in_child.time_of == snowid_same_column(key, child).number &&
		   equal(in_child.time_layout, column->time_layout);
}

typedef struct ColumnUse
{
	SnowidColumn *column;
	int number; /* in the table at hand */
} ColumnUse;

static bool
is_column(Expr *expression, int number)
{
	expression = snowid_strip_relabel(expression);
	return IsA(expression, Var) && ((Var *) expression)->varattno == number;
}

static bool
note_uses(Node *node, void *context)
{
	ColumnUse *use = context;
	SnowidColumn *column = use->column;
	FuncExpr *call;

	if (node == NULL)
		return false;
	if (is_column((Expr *) node, use->number))
	{
		column->indexed = true;
		column->time_indexed |= column->time_of != InvalidAttrNumber;
	}
	call = snowid_time_call((Expr *) node, NULL);
	column->time_indexed |=
		call != NULL && is_column(snowid_argument(call, 0), use->number);
	column->index_decodes |=
		snowid_is_call(node, "snowid_decode") &&
		is_column(snowid_argument((FuncExpr *) node, 0), use->number);
	return expression_tree_walker(node, note_uses, context);
}

/* Takes a zeroed column with its id. */
void
snowid_read_column(SnowidColumn *column)
{
	List *family = find_all_inheritors(column->id.table, NoLock, NULL);
	bool generated_alike = true;
	ListCell *cell;

	column->tables = list_copy(family);
	column->has_children = list_length(family) > 1;
	find_source(column, true);
	read_generated_time(column);

	foreach (cell, family)
	{
		Oid table = lfirst_oid(cell);

		CHECK_FOR_INTERRUPTS();

		/* Constraints rule out children of the older kind of partitioning. */
		note_uses((Node *) snowid_indexed_expressions(table,
													  table !=
														  column->id.table),
				  &(ColumnUse){column,
							   snowid_same_column(column->id, table).number});
		column->foreign |= get_rel_relkind(table) == RELKIND_FOREIGN_TABLE;
		if (column->time_of != InvalidAttrNumber)
			generated_alike &= generates_alike(column, table);
	}

	/* Nothing holds a foreign table's rows to its definition. */
	if (!generated_alike || column->foreign)
		column->time_of = InvalidAttrNumber;
}

/* For snowid's own SQL, which may ask about every column, and so is not cached.
 */
PG_FUNCTION_INFO_V1(snowid_column_layout);
Datum
snowid_column_layout(PG_FUNCTION_ARGS)
{
	Oid table = PG_GETARG_OID(0);
	SnowidColumn *column = palloc0(sizeof(SnowidColumn));

	column->id =
		(SnowidColumnId){table, get_attnum(table, NameStr(*PG_GETARG_NAME(1)))};
	if (column->id.number > 0)
		find_source(column, PG_GETARG_BOOL(2));
	if (!OidIsValid(column->source.table) || column->sources_differ)
		PG_RETURN_NULL();
	PG_RETURN_POINTER(&column->source_layout);
}
