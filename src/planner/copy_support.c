/*
 * copy_support.c
 *		Keeping COPY's multi-row insert on for DEFAULT snowid_next().
 *
 * COPY inserts row by row if a default calls any volatile function but
 * nextval(), in case it reads the table.  snowid_next() does not.  So when
 * COPY plans its defaults, we rewrite the call as
 *
 *		COALESCE(snowid_internal.next_for_copy(layout, internal), nextval(0))
 *
 * next_for_copy() is snowid_next() labelled STABLE, with an argument that SQL
 * cannot supply.  The nextval() never runs.  It keeps the expression volatile
 * to every other test in PostgreSQL, so nothing can evaluate it once for many
 * rows, or twice for one, even if we mistook the caller.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/memnodes.h"
#include "nodes/supportnodes.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/internal_schema.h"
#include "layout/type.h"

/*
 * BeginCopyFrom() plans defaults outside any query, in a memory context of
 * this name.  Triggers, functions and COPY's WHERE clause run in others.
 */
static bool
planning_copy_default(const SupportRequestSimplify *request)
{
	return request->root == NULL &&
		   strcmp(CurrentMemoryContext->name, "COPY") == 0;
}

static bool
may_execute(Oid function)
{
	return snowid_function_aclcheck(function, GetUserId(), ACL_EXECUTE) ==
		   ACLCHECK_OK;
}

static Oid
find_stable_twin(void)
{
	CatCList *candidates =
		SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum("next_for_copy"));
	Oid schema = get_namespace_oid(SNOWID_INTERNAL_SCHEMA, true);
	Oid twin = InvalidOid;

	for (int i = 0; i < candidates->n_members; i++)
	{
		Form_pg_proc candidate =
			(Form_pg_proc) GETSTRUCT(&candidates->members[i]->tuple);

		if (candidate->pronamespace == schema)
			twin = candidate->oid;
	}
	ReleaseSysCacheList(candidates);
	return twin;
}

static Expr *
call(Oid function, List *arguments)
{
	return (Expr *) makeFuncExpr(function, INT8OID, arguments, InvalidOid,
								 InvalidOid, COERCE_EXPLICIT_CALL);
}

static Const *
zero_of(Oid type, int length)
{
	return makeConst(type, -1, InvalidOid, length, (Datum) 0, false, true);
}

static Const *
default_layout_for(Oid twin)
{
	Oid *types;
	int count;

	get_func_signature(twin, &types, &count);
	return makeConst(types[0], -1, InvalidOid, sizeof(SnowidLayout),
					 PointerGetDatum(snowid_default_layout()), false, false);
}

PG_FUNCTION_INFO_V1(snowid_next_support);
Datum
snowid_next_support(PG_FUNCTION_ARGS)
{
	SupportRequestSimplify *request =
		(SupportRequestSimplify *) PG_GETARG_POINTER(0);
	CoalesceExpr *rewritten;
	Node *layout;
	Oid twin;

	if (!IsA(request, SupportRequestSimplify) ||
		!planning_copy_default(request))
		PG_RETURN_POINTER(NULL);

	/* The rewrite must neither get round a REVOKE nor run into one. */
	twin = find_stable_twin();
	if (!OidIsValid(twin) || !may_execute(request->fcall->funcid) ||
		!may_execute(twin) || !may_execute(F_NEXTVAL))
		PG_RETURN_POINTER(NULL);

	/* A computed layout might be NULL, and then nextval() would run. */
	layout = request->fcall->args != NIL ? linitial(request->fcall->args)
										 : (Node *) default_layout_for(twin);
	if (!IsA(layout, Const))
		PG_RETURN_POINTER(NULL);

	rewritten = makeNode(CoalesceExpr);
	rewritten->coalescetype = INT8OID;
	rewritten->location = -1;
	rewritten->args =
		list_make2(call(twin, list_make2(layout,
										 zero_of(INTERNALOID, sizeof(Datum)))),
				   call(F_NEXTVAL,
						list_make1(zero_of(REGCLASSOID, sizeof(Oid)))));
	PG_RETURN_POINTER(rewritten);
}
