/*
 * layout_check.h
 *		Refusing a query that forgot a column's layout.
 */
#ifndef SNOWID_PLANNER_LAYOUT_CHECK_H
#define SNOWID_PLANNER_LAYOUT_CHECK_H

#include "planner/columns.h"

extern void snowid_check_layouts(PlannerInfo *root);
extern void snowid_check_generated_time(PlannerInfo *root,
										const SnowidColumn *time);

#endif
