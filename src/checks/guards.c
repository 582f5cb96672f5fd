/*
 * guards.c
 *		Keeping a change by time from rows whose keys have none.
 *
 * A guard is a call that fails on such a key.  It goes where only the rows that
 * have passed the conditions reach it, so a recent range works on any table.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/xact.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/functions.h"
#include "checks/changes.h"
#include "layout/type.h"

/*
 * Takes a key, the least that has a time, the names of its layout and column,
 * and a number that it ignores.  Citus allows a change only immutable calls.
 */
PG_FUNCTION_INFO_V1(snowid_require_time);
Datum
snowid_require_time(PG_FUNCTION_ARGS)
{
	int64 key = PG_GETARG_INT64(0);
	int64 first = PG_GETARG_INT64(1);

	if (unlikely(key < first))
	{
		char *column = text_to_cstring(PG_GETARG_TEXT_PP(3));

		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("key %lld in column %s has no time", (long long) key,
					   column),
				errdetail("In layout \"%s\", a key below %lld is from a sequence or another layout, so its row may be of any age.",
						  text_to_cstring(PG_GETARG_TEXT_PP(2)),
						  (long long) first),
				errhint("Add \"%s >= %lld\" to the condition, and choose among the other rows by a column that has their time.",
						column, (long long) first));
	}
	PG_RETURN_BOOL(true);
}

/*
 * True or NULL.  "joined" has other tables' columns, to hold it back until they
 * have been joined.  NULL if the extension's SQL is too old to have the
 * function.
 */
Expr *
snowid_make_guard(Expr *key, SnowidColumnId column, const SnowidLayout *layout,
				  List *joined)
{
	Oid function = snowid_find_function("require_time");
	BooleanTest *test = makeNode(BooleanTest);
	int64 first = snowid_first_dated_id(
		layout,
		snowid_timestamp_floor_ms(GetCurrentTransactionStartTimestamp()));
	Expr *held = joined != NIL
					 ? snowid_make_call(F_NUM_NULLS, joined)
					 : (Expr *) makeConst(INT4OID, -1, InvalidOid,
										  sizeof(int32), 0, false, true);

	if (!OidIsValid(function))
		return NULL;
	test->arg =
		snowid_make_call(function,
						 list_make5(key, snowid_bigint_constant(first),
									snowid_text_constant(snowid_layout_name(layout)),
									snowid_text_constant(snowid_column_name(column)),
									held));
	test->booltesttype = IS_NOT_FALSE;
	test->location = -1;
	return (Expr *) test;
}

/* "like" is a Var of the key's table, whose marks of outer joins are kept. */
static List *
guards_for(const SnowidStatement *statement, Oid table, const Var *like,
		   List *joined)
{
	List *guards = NIL;
	ListCell *cell;

	foreach (cell, statement->keys)
	{
		SnowidKey *key = lfirst(cell);
		SnowidColumnId id = key->column->id;
		Expr *guard = key->has_time && id.table == table
						  ? snowid_make_guard(snowid_key_beside(like, id), id,
											  &key->layout, joined)
						  : NULL;

		if (guard != NULL)
			guards = list_append_unique(guards, guard);
	}
	return guards;
}

static List *
guards_at(const SnowidStatement *statement, const Query *query, int index)
{
	return guards_for(statement, rt_fetch(index, query->rtable)->relid,
					  makeVar(index, 1, InvalidOid, -1, InvalidOid, 0), NIL);
}

/* The target list is computed for just the rows that will change. */
static void
guard_result(PlannerInfo *root, List *guards)
{
	ListCell *cell;

	if (snowid_guard_merge_actions(root->parse, guards))
		return;
	foreach (cell, guards)
		(void) snowid_add_hidden_output(root, lfirst(cell));
}

/* NULL unless a condition, other than a plain equality, names a key or its
 * time. */
static const Var *
judged_column(const SnowidStatement *statement, const SnowidTarget *target,
			  Node *condition, List **joined)
{
	const Var *judged = NULL;
	ListCell *cell;
	ListCell *key;

	if (IsA(condition, OpExpr) &&
		get_opcode(((OpExpr *) condition)->opno) == F_INT8EQ)
		return NULL;
	foreach (cell, pull_var_clause(condition, PVC_RECURSE_PLACEHOLDERS))
	{
		Var *var = lfirst(cell);

		if (var->varno != target->index)
			*joined = lappend(*joined, copyObjectImpl(var));
		foreach (key, statement->keys)
		{
			SnowidColumnId id = ((SnowidKey *) lfirst(key))->column->id;

			if (var->varno == target->index && id.table == target->table &&
				var->varattno > 0 &&
				(var->varattno == id.number ||
				 get_attgenerated(id.table, var->varattno)))
				judged = var;
		}
	}
	return judged;
}

/*
 * For a table that is only read, each guard goes beside a condition, where its
 * cost puts it last.  False if there is none.
 */
static bool
guard_conditions(const SnowidStatement *statement, const SnowidTarget *target)
{
	bool found = false;
	ListCell *place;
	ListCell *cell;

	foreach (place, snowid_conditions_on(target))
	{
		List **conditions = lfirst(place);
		List *guards = NIL;

		foreach (cell, *conditions)
		{
			List *joined = NIL;
			const Var *judged =
				judged_column(statement, target, lfirst(cell), &joined);

			if (judged != NULL)
				guards = list_concat_unique(guards,
											guards_for(statement, target->table,
													   judged, joined));
		}
		*conditions = list_concat(*conditions, guards);
		found |= guards != NIL;
	}
	return found;
}

void
snowid_guard_table(const SnowidStatement *statement, const SnowidTarget *target)
{
	Query *query = target->root->parse;
	List *guards = guards_at(statement, query, (int) target->index);
	bool is_result = (Index) query->resultRelation == target->index;

	if (guards == NIL)
		return;
	if (is_result)
		guard_result(target->root, guards);

	/* A foreign server that is sent the whole change computes no target list. */
	if (is_result && !snowid_describe_column(target->table, 1)->foreign)
		return;

	/* A subquery may pass the time on, to a condition further out. */
	if (!guard_conditions(statement, target) &&
		target->root->parent_root != NULL &&
		!list_member_oid(statement->changed_tables, target->table))
		*(List **) linitial(snowid_conditions_on(target)) =
			list_concat(*(List **) linitial(snowid_conditions_on(target)),
						guards);
}

/*
 * The planner builds no scan for an insert's table.  The guards go round the
 * first new value, which is computed for just the rows that will change.
 */
void
snowid_guard_upsert(const SnowidStatement *statement, const Query *query)
{
	const OnConflictExpr *conflict = query->onConflict;
	List *guards = conflict != NULL && conflict->onConflictSet != NIL
					   ? guards_at(statement, query, query->resultRelation)
					   : NIL;
	TargetEntry *first;
	CaseWhen *when;
	CaseExpr *guarded;

	if (guards == NIL)
		return;
	first = linitial(conflict->onConflictSet);
	when = makeNode(CaseWhen);
	when->expr = make_ands_explicit(guards);
	if (IsA(first->expr, CaseExpr) &&
		equal(linitial_node(CaseWhen, ((CaseExpr *) first->expr)->args)->expr,
			  when->expr))
		return;
	when->result = first->expr;
	guarded = makeNode(CaseExpr);
	guarded->casetype = exprType((Node *) first->expr);
	guarded->casecollid = exprCollation((Node *) first->expr);
	guarded->args = list_make1(when);
	guarded->defresult =
		(Expr *) makeNullConst(guarded->casetype,
							   exprTypmod((Node *) first->expr),
							   guarded->casecollid);
	first->expr = (Expr *) guarded;
}

/* An UPDATE or DELETE as it was written, with guards in its WHERE; or NULL. */
Query *
snowid_guarded_copy(const SnowidStatement *statement, const Query *query)
{
	List *guards =
		query->commandType == CMD_UPDATE || query->commandType == CMD_DELETE
			? guards_at(statement, query, query->resultRelation)
			: NIL;
	Query *copy = guards != NIL ? copyObjectImpl(query) : NULL;

	if (copy != NULL)
		copy->jointree->quals =
			make_and_qual(copy->jointree->quals,
						  (Node *) make_ands_explicit(guards));
	return copy;
}

/* For guards and is_steady(): other conditions decide how many rows to expect. */
PG_FUNCTION_INFO_V1(snowid_is_steady_support);
Datum
snowid_is_steady_support(PG_FUNCTION_ARGS)
{
	SupportRequestSelectivity *request =
		(SupportRequestSelectivity *) PG_GETARG_POINTER(0);

	if (!IsA(request, SupportRequestSelectivity))
		PG_RETURN_POINTER(NULL);
	request->selectivity = 1;
	PG_RETURN_POINTER(request);
}
