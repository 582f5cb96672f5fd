/*
 * layouts.h
 *		Refusing a call that forgot a column's layout.
 */
#ifndef SNOWID_CHECKS_LAYOUTS_H
#define SNOWID_CHECKS_LAYOUTS_H

#include "columns/columns.h"

/* The fields that an answer depends on, in the order of snowid_decode()'s. */
#define SNOWID_TIME (1 << 0)
#define SNOWID_DATACENTER (1 << 1)
#define SNOWID_WORKER (1 << 2)
#define SNOWID_SEQUENCE (1 << 3)

/* How one of our functions uses its layout.  A reader takes the ID first. */
typedef struct SnowidUse
{
	const char *name;
	int layout_position;
	int fields;
	enum
	{
		SNOWID_READS_ID,
		SNOWID_READS_RANGE,
		SNOWID_MAKES_BOUND, /* which is only good for comparing */
		SNOWID_MAKES_ID,	/* which may serve as a bound */
		SNOWID_MAKES_CURSOR /* which says nothing of a row's age */
	} kind;
} SnowidUse;

extern const SnowidUse *snowid_use_of(const void *node);
extern bool snowid_omits_layout(const FuncExpr *call, const SnowidUse *use);
extern const SnowidLayout *snowid_layout_of_call(const FuncExpr *call,
												 const SnowidUse *use);
extern bool snowid_misreads(const SnowidLayout *layout,
							const SnowidColumn *column, int fields);
extern void snowid_refuse_layout(const char *reader, const char *function,
								 const SnowidColumn *column);

extern void snowid_check_layouts(PlannerInfo *root, List *queries,
								 bool with_subqueries);
extern void snowid_check_generated_time(PlannerInfo *root,
										const SnowidColumn *time);

static inline bool
snowid_reads_id(const SnowidUse *use)
{
	return use->kind <= SNOWID_READS_RANGE;
}

#endif
