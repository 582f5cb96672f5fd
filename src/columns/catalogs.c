/*
 * catalogs.c
 *		Reading tables' definitions without locking the tables.
 *
 * A query must not wait for a table that it merely refers to by a foreign key,
 * or for a partition that it is about to prune.  Any of those may vanish while
 * we read, and then just has no definition.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_index.h"
#include "catalog/pg_partitioned_table.h"
#include "nodes/makefuncs.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "columns/catalogs.h"

/* A catalog's rows about one table, which the index must have first. */
typedef struct CatalogScan
{
	Relation catalog;
	SysScanDesc scan;
	HeapTuple row;
} CatalogScan;

static CatalogScan
begin_scan(Oid catalog, Oid index, AttrNumber table_column, Oid table)
{
	CatalogScan rows = {.catalog = table_open(catalog, AccessShareLock)};
	ScanKeyData key;

	ScanKeyInit(&key, table_column, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(table));
	rows.scan = systable_beginscan(rows.catalog, index, true, NULL, 1, &key);
	return rows;
}

/* The next row's fixed part.  After the last, ends the scan. */
static void *
next_row(CatalogScan *rows)
{
	rows->row = systable_getnext(rows->scan);
	if (HeapTupleIsValid(rows->row))
		return GETSTRUCT(rows->row);
	systable_endscan(rows->scan);
	table_close(rows->catalog, AccessShareLock);
	return NULL;
}

static void *
tree_at(const CatalogScan *rows, AttrNumber column)
{
	bool is_null;
	Datum tree = heap_getattr(rows->row, column,
							  RelationGetDescr(rows->catalog), &is_null);

	return is_null ? NULL : stringToNode(TextDatumGetCString(tree));
}

static ArrayType *
array_at(const CatalogScan *rows, AttrNumber column)
{
	bool is_null;

	return DatumGetArrayTypeP(heap_getattr(rows->row, column,
										   RelationGetDescr(rows->catalog),
										   &is_null));
}

/* The column of the same name in a parent or a child. */
SnowidColumnId
snowid_same_column(SnowidColumnId column, Oid relative)
{
	char *name = get_attname(column.table, (AttrNumber) column.number, true);

	return (SnowidColumnId){relative, name != NULL ? get_attnum(relative, name)
												   : InvalidAttrNumber};
}

/* All zero if there is none. */
FormData_pg_attribute
snowid_attribute(SnowidColumnId column)
{
	HeapTuple tuple = SearchSysCache2(ATTNUM, ObjectIdGetDatum(column.table),
									  Int16GetDatum(column.number));
	FormData_pg_attribute attribute = {0};

	if (HeapTupleIsValid(tuple))
	{
		memcpy(&attribute, GETSTRUCT(tuple), ATTRIBUTE_FIXED_PART_SIZE);
		ReleaseSysCache(tuple);
	}
	return attribute;
}

/* As "table.column". */
char *
snowid_column_name(SnowidColumnId column)
{
	return quote_qualified_identifier(get_rel_name(column.table),
									  get_attname(column.table,
												  (AttrNumber) column.number,
												  false));
}

/* Or its generation expression. */
Expr *
snowid_column_default(SnowidColumnId column)
{
	CatalogScan rows = begin_scan(AttrDefaultRelationId, AttrDefaultIndexId,
								  Anum_pg_attrdef_adrelid, column.table);
	Expr *expression = NULL;
	Form_pg_attrdef row;

	while ((row = next_row(&rows)) != NULL)
	{
		if (row->adnum == column.number)
			expression = tree_at(&rows, Anum_pg_attrdef_adbin);
	}
	return expression;
}

static CatalogScan
begin_constraint_scan(Oid table)
{
	return begin_scan(ConstraintRelationId, ConstraintRelidTypidNameIndexId,
					  Anum_pg_constraint_conrelid, table);
}

/* The SnowidColumnIds that a column's foreign keys lead to. */
List *
snowid_referenced_columns(SnowidColumnId column)
{
	CatalogScan rows = begin_constraint_scan(column.table);
	List *referenced = NIL;
	Form_pg_constraint row;

	while ((row = next_row(&rows)) != NULL)
	{
		ArrayType *from;
		ArrayType *to;

		/* One that involves partitions has a copy for each. */
		if (row->contype != CONSTRAINT_FOREIGN || OidIsValid(row->conparentid))
			continue;

		from = array_at(&rows, Anum_pg_constraint_conkey);
		to = array_at(&rows, Anum_pg_constraint_confkey);
		for (int i = 0; i < ARR_DIMS(from)[0]; i++)
		{
			SnowidColumnId *target;

			if (((int16 *) ARR_DATA_PTR(from))[i] != column.number)
				continue;
			target = palloc(sizeof(SnowidColumnId));
			target->table = row->confrelid;
			target->number = ((int16 *) ARR_DATA_PTR(to))[i];
			referenced = lappend(referenced, target);
		}
	}
	return referenced;
}

/* A zero among the columns stands for an expression. */
static List *
as_vars(const int16 *columns, int count)
{
	List *vars = NIL;

	for (int i = 0; i < count; i++)
		vars = lappend(vars,
					   makeVar(1, columns[i], InvalidOid, -1, InvalidOid, 0));
	return vars;
}

/*
 * The keys and conditions of a table's indexes, and its partition key, in
 * nested lists.  The Vars are good only for their numbers.
 */
List *
snowid_indexed_expressions(Oid table, bool with_constraints)
{
	List *found = NIL;
	CatalogScan rows;
	Form_pg_index index;
	Form_pg_partitioned_table partitioned;
	Form_pg_constraint constraint;

	rows = begin_scan(IndexRelationId, IndexIndrelidIndexId,
					  Anum_pg_index_indrelid, table);
	while ((index = next_row(&rows)) != NULL)
		found =
			lappend(found, list_make3(as_vars(index->indkey.values,
											  index->indnkeyatts),
									  tree_at(&rows, Anum_pg_index_indexprs),
									  tree_at(&rows, Anum_pg_index_indpred)));

	rows = begin_scan(PartitionedRelationId, PartitionedRelidIndexId,
					  Anum_pg_partitioned_table_partrelid, table);
	while ((partitioned = next_row(&rows)) != NULL)
		found =
			lappend(found,
					list_make2(as_vars(partitioned->partattrs.values,
									   partitioned->partnatts),
							   tree_at(&rows,
									   Anum_pg_partitioned_table_partexprs)));

	if (!with_constraints)
		return found;
	rows = begin_constraint_scan(table);
	while ((constraint = next_row(&rows)) != NULL)
	{
		if (constraint->contype == CONSTRAINT_CHECK &&
			constraint->coninhcount == 0)
			found = lappend(found, tree_at(&rows, Anum_pg_constraint_conbin));
	}
	return found;
}
