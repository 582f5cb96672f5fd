/*
 * catalogs.h
 *		Reading tables' definitions without locking the tables.
 */
#ifndef SNOWID_CATALOGS_H
#define SNOWID_CATALOGS_H

#include "catalog/pg_attribute.h"
#include "nodes/primnodes.h"

typedef struct SnowidColumnId
{
	Oid table;
	int number;
} SnowidColumnId;

extern SnowidColumnId snowid_same_column(SnowidColumnId column, Oid relative);
extern FormData_pg_attribute snowid_attribute(SnowidColumnId column);
extern char *snowid_column_name(SnowidColumnId column);
extern Expr *snowid_column_default(SnowidColumnId column);
extern List *snowid_referenced_columns(SnowidColumnId column);
extern List *snowid_indexed_expressions(Oid table, bool with_constraints);

#endif
