/*
 * key_time.h
 *		Recognizing an expression as the time of a table's key.
 */
#ifndef SNOWID_PLANNER_KEY_TIME_H
#define SNOWID_PLANNER_KEY_TIME_H

#include "columns/columns.h"

/* An expression that equals snowid_time(key, layout). */
typedef struct SnowidKeyTime
{
	Expr *key;	  /* a column of the target, as a bigint */
	Expr *layout; /* the same for all of the target's rows */

	/* The column that the expression names: the key, or a generated time. */
	SnowidColumn *column;
	bool may_be_null; /* it is NULL for a key without a time */
} SnowidKeyTime;

extern bool snowid_is_row_independent(const SnowidTarget *target,
									  Expr *expression);
extern bool snowid_match_key_time(const SnowidTarget *target, Expr *expression,
								  SnowidKeyTime *time);

#endif
