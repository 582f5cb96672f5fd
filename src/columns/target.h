/*
 * target.h
 *		One table of a query that is being planned.
 */
#ifndef SNOWID_COLUMNS_TARGET_H
#define SNOWID_COLUMNS_TARGET_H

#include "nodes/pathnodes.h"

#include "columns/catalogs.h"

typedef struct SnowidTarget
{
	PlannerInfo *root;
	Index index; /* in the range table */
	Oid table;
} SnowidTarget;

extern bool snowid_is_in_union(const PlannerInfo *root, Index index);
extern Var *snowid_target_column(const SnowidTarget *target, Expr *expression);
extern Expr *snowid_key_beside(const Var *other, SnowidColumnId key);
extern List *snowid_conditions_on(const SnowidTarget *target);
extern TargetEntry *snowid_add_hidden_output(PlannerInfo *root,
											 Expr *expression);

#endif
