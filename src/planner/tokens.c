/*
 * tokens.c
 *		Restating an equality of public IDs as one of the IDs in them.
 *
 * A secret and a prefix give each ID one token, so the same rows pass.  The
 * secret stays the expression that it was, and is not evaluated here.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/functions.h"
#include "planner/rewrites.h"

/* snowid_to_public(id, secret, prefix) */
typedef struct Token
{
	Expr *id;
	Expr *secret;
	Expr *prefix;
} Token;

static bool
match_token(PlannerInfo *root, Expr *expression, Token *token)
{
	FuncExpr *call = (FuncExpr *) snowid_strip_relabel(expression);

	/* An outer join wraps a view's column, since its subquery is not strict. */
	while (IsA(call, PlaceHolderVar))
		call = (FuncExpr *) snowid_unwrap_placeholder((PlaceHolderVar *) call);
	if (!snowid_is_call(call, "snowid_to_public") ||
		!snowid_may_execute(root, call->funcid))
		return false;
	*token =
		(Token){linitial(call->args), lsecond(call->args), lthird(call->args)};
	return IsA(snowid_strip_relabel(token->id), Var) &&
		   (call == (FuncExpr *) expression ||
			!IsA(expression, PlaceHolderVar) ||
			bms_is_member(((Var *) snowid_strip_relabel(token->id))->varno,
						  ((PlaceHolderVar *) expression)->phrels));
}

static bool
match_own_token(const SnowidTarget *target, Expr *expression, Token *token)
{
	return match_token(target->root, expression, token) &&
		   snowid_target_column(target, token->id) != NULL &&
		   snowid_is_row_independent(target, token->secret) &&
		   snowid_is_row_independent(target, token->prefix);
}

static bool
compares_bytes(Oid comparer, Oid collation)
{
	return get_opcode(comparer) == F_TEXTEQ && OidIsValid(collation) &&
		   get_collation_isdeterministic(collation);
}

/* NULL if the user may not call the function. */
static Expr *
decoded(PlannerInfo *root, const char *name, Expr *text, const Token *token)
{
	Oid function = snowid_usable_function(root, name);

	return OidIsValid(function)
			   ? snowid_make_call(function, list_make3(text, token->secret,
													   token->prefix))
			   : NULL;
}

static bool
is_indexed(PlannerInfo *root, Expr *expression)
{
	Var *var = (Var *) snowid_strip_relabel(expression);
	RangeTblEntry *table = IsA(var, Var) && var->varattno > 0
							   ? planner_rt_fetch(var->varno, root)
							   : NULL;

	return table != NULL && table->rtekind == RTE_RELATION &&
		   snowid_describe_column(table->relid, var->varattno)->indexed;
}

static bool
restate_equality(SnowidConjunction *result, Expr *own, Expr *value)
{
	PlannerInfo *root = result->target->root;
	Token token;
	Token other;
	Expr *id;

	if (!match_own_token(result->target, own, &token) ||
		!snowid_is_row_independent(result->target, value))
		return false;
	if (match_token(root, value, &other) && IsA(token.prefix, Const) &&
		equal(token.prefix, other.prefix))
	{
		snowid_add_condition(result, snowid_equality(token.id, other.id));
		if (!IsA(token.secret, Const) || !equal(token.secret, other.secret))
			snowid_add_condition(result,
								 snowid_equality(token.secret, other.secret));
		return true;
	}

	id = decoded(root, "token_id", value, &token);
	if (id != NULL)
		snowid_add_condition(result, snowid_equality(token.id, id));

	/* A join may do better through an index on the stored tokens. */
	return id != NULL && !is_indexed(root, value);
}

/* Without an index, each row would decode the whole list. */
static bool
restate_list(SnowidConjunction *result, const ScalarArrayOpExpr *condition)
{
	ScalarArrayOpExpr *list;
	Token token;
	Expr *ids;

	if (!match_own_token(result->target, linitial(condition->args), &token) ||
		!snowid_is_row_independent(result->target, lsecond(condition->args)) ||
		!is_indexed(result->target->root, token.id))
		return false;
	ids = decoded(result->target->root, "token_ids", lsecond(condition->args),
				  &token);
	if (ids == NULL)
		return false;

	list = makeNode(ScalarArrayOpExpr);
	list->opno = lookup_type_cache(INT8OID, TYPECACHE_EQ_OPR)->eq_opr;
	list->opfuncid = F_INT8EQ;
	list->useOr = true;
	list->args = list_make2(token.id, ids);
	list->location = -1;
	snowid_add_condition(result, list);
	return true;
}

bool
snowid_restate_token(SnowidConjunction *result, Node *condition)
{
	OpExpr *single = (OpExpr *) condition;
	ScalarArrayOpExpr *list = (ScalarArrayOpExpr *) condition;

	if (result->is_for_paths &&
		!snowid_is_in_union(result->target->root, result->target->index))
		return false;
	if (IsA(condition, OpExpr) &&
		compares_bytes(single->opno, single->inputcollid))
		return restate_equality(result, linitial(single->args),
								lsecond(single->args)) ||
			   restate_equality(result, lsecond(single->args),
								linitial(single->args));
	return IsA(condition, ScalarArrayOpExpr) && list->useOr &&
		   compares_bytes(list->opno, list->inputcollid) &&
		   restate_list(result, list);
}
