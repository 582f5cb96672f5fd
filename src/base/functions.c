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
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/functions.h"

#define PREFIX "snowid_"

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

/* The call in snowid_time(...) or (snowid_decode(...)).created_at, or NULL. */
FuncExpr *
snowid_time_call(Expr *expression)
{
	FieldSelect *field = (FieldSelect *) expression;

	if (snowid_is_call(expression, "snowid_time"))
		return (FuncExpr *) expression;
	if (IsA(field, FieldSelect) && field->fieldnum == 1 &&
		snowid_is_call(field->arg, "snowid_decode"))
		return (FuncExpr *) field->arg;
	return NULL;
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

/* A rewrite must neither get round a REVOKE nor run into one. */
bool
snowid_may_execute(Oid function)
{
	return snowid_function_aclcheck(function, GetUserId(), ACL_EXECUTE) ==
		   ACLCHECK_OK;
}

/*
 * Our function of this name.  InvalidOid if the user may not run it, or if the
 * extension's SQL is too old to have it.
 */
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

		if (identify(candidate) != NULL && snowid_may_execute(candidate))
			found = candidate;
	}
	ReleaseSysCacheList(candidates);
	return found;
}

Expr *
snowid_make_call(Oid function, List *arguments)
{
	return (Expr *) makeFuncExpr(function, get_func_rettype(function),
								 arguments, InvalidOid, InvalidOid,
								 COERCE_EXPLICIT_CALL);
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
