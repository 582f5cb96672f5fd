/*
 * rewrites.h
 *		What hook.c does for one of a query's tables.
 */
#ifndef SNOWID_PLANNER_REWRITES_H
#define SNOWID_PLANNER_REWRITES_H

#include "planner/key_time.h"

/* Before the planner reads the query. */
extern void snowid_rewrite_conditions(const SnowidTarget *target);
extern void snowid_rewrite_ordering(const SnowidTarget *target);
extern void snowid_rewrite_outputs(const SnowidTarget *target,
								   const RelOptInfo *rel);

/* After it has made its own paths. */
extern void snowid_add_paths(const SnowidTarget *target, RelOptInfo *rel);

/* Conditions that must all hold, as they are being restated. */
typedef struct SnowidConjunction
{
	const SnowidTarget *target;
	bool is_for_paths; /* they stand in for the query's own, in index scans */
	List *conditions;
	List *ranges; /* private to comparisons.c */
} SnowidConjunction;

extern List *snowid_conditions_for_paths(const SnowidTarget *target,
										 Expr *condition);

/* These say whether what they added replaces the condition. */
extern bool snowid_restate_time(SnowidConjunction *result, Node *condition);
extern bool snowid_restate_token(SnowidConjunction *result, Node *condition);
extern void snowid_finish_ranges(SnowidConjunction *result);

static inline void
snowid_add_condition(SnowidConjunction *result, void *condition)
{
	result->conditions = lappend(result->conditions, condition);
}

#endif
