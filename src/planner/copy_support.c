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

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/memnodes.h"
#include "nodes/supportnodes.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "base/functions.h"
#include "columns/columns.h"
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

static Const *
zero_of(Oid type, int length)
{
	return makeConst(type, -1, InvalidOid, length, (Datum) 0, false, true);
}

static Expr *
default_layout_for(Oid twin)
{
	Oid *types;
	int count;

	get_func_signature(twin, &types, &count);
	return snowid_layout_constant(types[0], snowid_default_layout());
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

	twin = snowid_usable_function(NULL, "next_for_copy");
	if (!OidIsValid(twin) ||
		!snowid_may_execute(NULL, request->fcall->funcid) ||
		!snowid_may_execute(NULL, F_NEXTVAL))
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
		list_make2(snowid_make_call(twin,
									list_make2(layout, zero_of(INTERNALOID,
															   sizeof(Datum)))),
				   snowid_make_call(F_NEXTVAL,
									list_make1(zero_of(REGCLASSOID,
													   sizeof(Oid)))));
	PG_RETURN_POINTER(rewritten);
}
