/*
 * functions.c
 *		Recognizing snowid's functions in a query, and adding calls of them.
 *
 * The library may be loaded in a database that lacks the extension, where any
 * role could use our names.  So a function counts as ours by what only a
 * superuser can give it: one of our C symbols, or our support function.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/functions.h"

#define PREFIX "snowid_"

bool snowid_was_preloaded;

/* The symbol of a C function of ours, the name of a SQL one, or NULL. */
static const char *
identify(Oid function)
{
	const char *name = NULL;
	HeapTuple tuple;
	Form_pg_proc form;
	bool is_null;

	/* Not FirstNormalObjectId: single-user mode assigns OIDs below that. */
	if (function < FirstGenbkiObjectId)
		return NULL;
	tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	if (!HeapTupleIsValid(tuple))
		return NULL;

	form = (Form_pg_proc) GETSTRUCT(tuple);
	if (form->prolang == ClanguageId)
		name =
			TextDatumGetCString(SysCacheGetAttr(PROCOID, tuple,
												Anum_pg_proc_prosrc, &is_null));
	else if (identify(form->prosupport) != NULL)
		name = pstrdup(NameStr(form->proname));
	ReleaseSysCache(tuple);

	return name != NULL && strncmp(name, PREFIX, strlen(PREFIX)) == 0 ? name
																	  : NULL;
}

bool
snowid_is_own_function(Oid function)
{
	return identify(function) != NULL;
}

/* Which of our functions a node calls, if any. */
const char *
snowid_called_function(const void *node)
{
	return IsA(node, FuncExpr) ? identify(((const FuncExpr *) node)->funcid)
							   : NULL;
}

bool
snowid_is_call(const void *node, const char *function)
{
	const char *called = snowid_called_function(node);

	return called != NULL && strcmp(called, function) == 0;
}

/*
 * The call in snowid_time(...) or (snowid_decode(...)).created_at, or NULL.  It
 * may be of a twin, which gives NULL for a key without a time: *may_be_null.
 */
FuncExpr *
snowid_time_call(Expr *expression, bool *may_be_null)
{
	bool is_field = IsA(expression, FieldSelect) &&
					((FieldSelect *) expression)->fieldnum == 1;
	Expr *call = is_field ? ((FieldSelect *) expression)->arg : expression;
	const char *name = snowid_called_function(call);
	const char *stem = is_field ? "snowid_decode" : "snowid_time";

	if (name == NULL || strncmp(name, stem, strlen(stem)) != 0)
		return NULL;
	name += strlen(stem);
	if (name[0] != '\0' && strncmp(name, "_or_", strlen("_or_")) != 0)
		return NULL;
	if (may_be_null != NULL)
		*may_be_null = strcmp(name, "_or_null") == 0;
	return (FuncExpr *) call;
}

/* An argument, given by position or by name; NULL if the call leaves it out. */
Expr *
snowid_argument(const FuncExpr *call, int position)
{
	ListCell *cell;

	foreach (cell, call->args)
	{
		NamedArgExpr *named = lfirst(cell);

		if (!IsA(named, NamedArgExpr))
		{
			if (foreach_current_index(cell) == position)
				return lfirst(cell);
		}
		else if (named->argnumber == position)
			return named->arg;
	}
	return NULL;
}

/*
 * A rewrite must neither get round a REVOKE nor run into one.  If the answer is
 * not the same for all roles, a cached plan is good only for this one.
 */
bool
snowid_may_execute(PlannerInfo *root, Oid function)
{
	if (snowid_function_aclcheck(function, ACL_ID_PUBLIC, ACL_EXECUTE) ==
		ACLCHECK_OK)
		return true;
	if (root != NULL)
		root->glob->dependsOnRole = true;
	return snowid_function_aclcheck(function, GetUserId(), ACL_EXECUTE) ==
		   ACLCHECK_OK;
}

/* InvalidOid if the extension's SQL is too old to have it. */
Oid
snowid_find_function(const char *name)
{
	CatCList *candidates =
		SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
	Oid found = InvalidOid;

	for (int i = 0; i < candidates->n_members; i++)
	{
		Oid candidate =
			((Form_pg_proc) GETSTRUCT(&candidates->members[i]->tuple))->oid;

		if (identify(candidate) != NULL)
			found = candidate;
	}
	ReleaseSysCacheList(candidates);
	return found;
}

/* The same, but also InvalidOid if the user may not run it. */
Oid
snowid_usable_function(PlannerInfo *root, const char *name)
{
	Oid function = snowid_find_function(name);

	return OidIsValid(function) && snowid_may_execute(root, function)
			   ? function
			   : InvalidOid;
}

Expr *
snowid_text_constant(const char *value)
{
	return (Expr *) makeConst(TEXTOID, -1, DEFAULT_COLLATION_OID, -1,
							  CStringGetTextDatum(value), false, false);
}

Expr *
snowid_bigint_constant(int64 value)
{
	return (Expr *) makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
							  Int64GetDatum(value), false, FLOAT8PASSBYVAL);
}

Expr *
snowid_time_constant(TimestampTz value)
{
	return (Expr *) makeConst(TIMESTAMPTZOID, -1, InvalidOid, sizeof(value),
							  TimestampTzGetDatum(value), false,
							  FLOAT8PASSBYVAL);
}

Expr *
snowid_make_call(Oid function, List *arguments)
{
	return (Expr *) makeFuncExpr(function, get_func_rettype(function),
								 arguments, InvalidOid, InvalidOid,
								 COERCE_EXPLICIT_CALL);
}

/* For a type without collations. */
Expr *
snowid_equality(Expr *left, Expr *right)
{
	Oid comparer =
		lookup_type_cache(exprType((Node *) left), TYPECACHE_EQ_OPR)->eq_opr;
	Expr *clause = make_opclause(comparer, BOOLOID, false, left, right,
								 InvalidOid, InvalidOid);

	set_opfuncid((OpExpr *) clause);
	return clause;
}

/*
 * Runs a strict call that returns bigint, if its arguments are constants.
 * Unlike evaluate_expr(), this starts no executor, which would be felt in a
 * short query.
 */
Expr *
snowid_fold_call(Expr *expression)
{
	LOCAL_FCINFO(fcinfo, FUNC_MAX_ARGS);
	FuncExpr *call = castNode(FuncExpr, expression);
	FmgrInfo function;
	Datum result;
	ListCell *cell;

	foreach (cell, call->args)
	{
		Const *argument = lfirst(cell);

		if (!IsA(argument, Const) || argument->constisnull)
			return expression;
		fcinfo->args[foreach_current_index(cell)] =
			(NullableDatum){.value = argument->constvalue};
	}

	fmgr_info(call->funcid, &function);
	fmgr_info_set_expr((Node *) call, &function);
	InitFunctionCallInfoData(*fcinfo, &function, list_length(call->args),
							 InvalidOid, NULL, NULL);
	result = FunctionCallInvoke(fcinfo);
	return (Expr *) makeConst(INT8OID, -1, InvalidOid, sizeof(int64), result,
							  fcinfo->isnull, FLOAT8PASSBYVAL);
}
