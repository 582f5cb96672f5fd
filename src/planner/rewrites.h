/*
 * rewrites.h
 *		The changes that hook.c makes to a query, for one of its tables.
 */
#ifndef SNOWID_PLANNER_REWRITES_H
#define SNOWID_PLANNER_REWRITES_H

#include "planner/key_time.h"

extern void snowid_rewrite_comparisons(const SnowidTarget *target);
extern void snowid_rewrite_ordering(const SnowidTarget *target);
extern void snowid_rewrite_decoded_fields(const SnowidTarget *target);

#endif
