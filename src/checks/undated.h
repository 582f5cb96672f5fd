/*
 * undated.h
 *		Showing no date for a key that has no time.
 */
#ifndef SNOWID_CHECKS_UNDATED_H
#define SNOWID_CHECKS_UNDATED_H

#include "nodes/pathnodes.h"

extern void snowid_hide_undated(PlannerInfo *root, FuncExpr *call);
extern Expr *snowid_with_epoch(Expr *time);
extern void snowid_sort_undated_first(PlannerInfo *root, Index member);

#endif
