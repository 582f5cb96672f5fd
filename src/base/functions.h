/*
 * functions.h
 *		Recognizing snowid's functions in a query, and adding calls of them.
 */
#ifndef SNOWID_FUNCTIONS_H
#define SNOWID_FUNCTIONS_H

#include "datatype/timestamp.h"
#include "nodes/pathnodes.h"

/* Whether the library was loaded before any statement, and so sees them all. */
extern bool snowid_was_preloaded;

extern bool snowid_is_own_function(Oid function);
extern const char *snowid_called_function(const void *node);
extern bool snowid_is_call(const void *node, const char *function);
extern FuncExpr *snowid_time_call(Expr *expression, bool *may_be_null);
extern Expr *snowid_argument(const FuncExpr *call, int position);

extern bool snowid_may_execute(PlannerInfo *root, Oid function);
extern Oid snowid_find_function(const char *name);
extern Oid snowid_usable_function(PlannerInfo *root, const char *name);
extern Expr *snowid_text_constant(const char *value);
extern Expr *snowid_bigint_constant(int64 value);
extern Expr *snowid_time_constant(TimestampTz value);
extern Expr *snowid_make_call(Oid function, List *arguments);
extern Expr *snowid_equality(Expr *left, Expr *right);
extern Expr *snowid_fold_call(Expr *expression);

/* Looks through a domain. */
static inline Expr *
snowid_strip_relabel(Expr *expression)
{
	while (IsA(expression, RelabelType))
		expression = ((RelabelType *) expression)->arg;
	return expression;
}

#endif
