/*
 * changes.h
 *		Checking a statement that changes rows by their key's time.
 */
#ifndef SNOWID_CHECKS_CHANGES_H
#define SNOWID_CHECKS_CHANGES_H

#include "checks/statement.h"
#include "columns/columns.h"

/* A column in a statement's conditions. */
typedef struct SnowidKey
{
	SnowidColumn *column;
	SnowidLayout layout;

	/* What its condition has in it. */
	bool has_time; /* a time of ours; the others may turn out to be one */
	bool has_function;
	bool has_bigint;
} SnowidKey;

extern bool snowid_changes_rows(const Query *query);
extern bool snowid_may_change_by_time(Query *query);
extern void snowid_read_changes(SnowidStatement *statement, PlannerInfo *root,
								List *queries, bool with_subqueries);
extern void snowid_check_changes(const SnowidStatement *statement);

/* guards.c */
extern Expr *snowid_make_guard(Expr *key, SnowidColumnId column,
							   const SnowidLayout *layout, List *joined);
extern void snowid_guard_table(const SnowidStatement *statement,
							   const SnowidTarget *target);
extern void snowid_guard_upsert(const SnowidStatement *statement,
								const Query *query);
extern Query *snowid_guarded_copy(const SnowidStatement *statement,
								  const Query *query);

#endif
