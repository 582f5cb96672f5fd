/*
 * layout_check.h
 *		Refusing a query that forgot a column's layout.
 */
#ifndef SNOWID_LAYOUT_CHECK_H
#define SNOWID_LAYOUT_CHECK_H

#include "columns/columns.h"

extern void snowid_check_layouts(PlannerInfo *root);
extern void snowid_check_generated_time(PlannerInfo *root,
										const SnowidColumn *time);

#endif
