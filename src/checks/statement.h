/*
 * statement.h
 *		What we know of a statement while it is being planned.
 */
#ifndef SNOWID_STATEMENT_H
#define SNOWID_STATEMENT_H

#include "lib/ilist.h"
#include "nodes/pathnodes.h"

typedef struct SnowidStatement
{
	/* What the planner has met so far, also in the functions that it inlined. */
	bool has_time;
	bool has_bound;
	const char *omitting_function; /* one for times, that lacks its layout */

	/* If it changes rows: the keys in its conditions, and its tables. */
	List *keys;
	List *changed_tables;

	/* What has been read already, so that many calls do not each do it again. */
	const Query *read_top;
	const PlannerInfo *read_root;
	int read_tables;

	const PlannerGlobal *planning;
	dlist_node link;
	MemoryContextCallback forget;
} SnowidStatement;

extern void snowid_watch_planning(void);
extern SnowidStatement *snowid_find_statement(const PlannerInfo *root);
extern SnowidStatement *snowid_check_statement(PlannerInfo *root);

#endif
