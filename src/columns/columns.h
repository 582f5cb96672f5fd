/*
 * columns.h
 *		What the catalogs say about a column of IDs, or of their times.
 */
#ifndef SNOWID_COLUMNS_H
#define SNOWID_COLUMNS_H

#include "nodes/pathnodes.h"

#include "columns/target.h"
#include "layout/layout.h"

/* All of this covers the table's partitions and children too. */
typedef struct SnowidColumn
{
	SnowidColumnId id;

	/* The column, this or one it refers to, whose default makes its IDs. */
	SnowidColumnId source; /* all zero if there is none */
	SnowidLayout source_layout;
	bool sources_differ; /* it refers to keys in several layouts */

	/* If it is generated as snowid_time() of another column, then of which. */
	AttrNumber time_of;
	Const *time_layout;
	bool time_layout_omitted;

	bool indexed; /* an index, a partition key or the like uses this column */
	bool time_indexed;	/* one uses its time */
	bool index_decodes; /* one calls snowid_decode() on it */
	bool foreign;		/* a foreign table holds some of the rows */
	bool has_children;

	/* What all that was read from. */
	List *tables;
	List *domains;
} SnowidColumn;

extern SnowidColumn *snowid_describe_column(Oid table, AttrNumber number);
extern bool snowid_has_generated_column(Oid table);
extern void snowid_plan_depends_on(PlannerInfo *root,
								   const SnowidColumn *column);

/* facts.c */
extern void snowid_read_column(SnowidColumn *column);
extern const SnowidLayout *snowid_constant_layout(Expr *expression);
extern Expr *snowid_layout_constant(Oid type, const SnowidLayout *layout);

#endif
