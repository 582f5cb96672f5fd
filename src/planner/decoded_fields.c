/*
 * decoded_fields.c
 *		Reading one field of snowid_decode() without building its row.
 *
 * PostgreSQL expands (snowid_decode(id)).* into a call for each field.  A
 * support function cannot help, since the row is NULL for a NULL ID and
 * ROW(...) is not.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "base/functions.h"
#include "layout/layout.h"
#include "planner/rewrites.h"

/* In the order of snowid_decode()'s fields. */
static const char *const field_functions[] = {"snowid_time", "datacenter_of",
											  "snowid_worker", "sequence_of"};

#define DATACENTER_FIELD 2

static bool
is_decode(const void *node)
{
	return snowid_is_call(node, "snowid_decode") ||
		   snowid_is_call(node, "snowid_decode_or_null");
}

/* NULL if the selection must stay. */
static Expr *
field_call(const SnowidTarget *target, const FieldSelect *field)
{
	FuncExpr *call = (FuncExpr *) field->arg;
	Oid function;
	Var *key;

	if (!is_decode(call) || !snowid_may_execute(target->root, call->funcid))
		return NULL;
	key = snowid_target_column(target, linitial(call->args));
	if (key == NULL ||
		snowid_describe_column(target->table, key->varattno)->index_decodes)
		return NULL;

	function =
		snowid_usable_function(target->root,
							   field->fieldnum == 1 &&
									   snowid_is_call(call,
													  "snowid_decode_or_null")
								   ? "time_or_null"
								   : field_functions[field->fieldnum - 1]);
	return OidIsValid(function) ? snowid_make_call(function, call->args) : NULL;
}

static bool
selects_field(Node *node, void *unused)
{
	return node != NULL && (IsA(node, FieldSelect) ||
							expression_tree_walker(node, selects_field, NULL));
}

static Node *
replace_fields(Node *node, void *target)
{
	Expr *call;

	/* A placeholder's other copies are out of reach. */
	if (node == NULL || IsA(node, PlaceHolderVar))
		return node;

	/* The planner already has pointers to the aggregates. */
	if (IsA(node, Aggref))
	{
		Aggref *aggregate = (Aggref *) node;

		aggregate->args =
			(List *) replace_fields((Node *) aggregate->args, target);
		return node;
	}

	call = IsA(node, FieldSelect) ? field_call(target, (FieldSelect *) node)
								  : NULL;
	return call != NULL ? (Node *) call
						: expression_tree_mutator(node, replace_fields, target);
}

/*
 * Most layouts have no datacenter, and its NULL needs no call if the column
 * before it checks the same ID.
 */
static bool
is_needless(const TargetEntry *entry, const Expr *before)
{
	const FieldSelect *field = (FieldSelect *) entry->expr;
	const Const *layout;

	if (entry->ressortgroupref != 0 || !IsA(field, FieldSelect) ||
		field->fieldnum != DATACENTER_FIELD || before == NULL ||
		!IsA(before, FieldSelect) ||
		((FieldSelect *) before)->fieldnum == DATACENTER_FIELD ||
		!equal(((FieldSelect *) before)->arg, field->arg) ||
		!is_decode(field->arg))
		return false;
	layout = lsecond(((FuncExpr *) field->arg)->args);
	return IsA(layout, Const) &&
		   ((SnowidLayout *) DatumGetPointer(layout->constvalue))
				   ->datacenter.bits == 0;
}

/*
 * The target list and HAVING change together, since their expressions are
 * later matched to those of GROUP BY.  Window functions, and a path for min()
 * and max(), have kept copies that would no longer match.
 */
void
snowid_rewrite_decoded_fields(const SnowidTarget *target)
{
	PlannerInfo *root = target->root;
	Query *query = root->parse;
	void *context = unconstify(SnowidTarget *, target);
	Expr *before = NULL;
	ListCell *cell;

	if (query->commandType != CMD_SELECT || query->hasWindowFuncs ||
		root->upper_rels[UPPERREL_GROUP_AGG] != NIL ||
		!selects_field((Node *) root->processed_tlist, NULL))
		return;

	foreach (cell, root->processed_tlist)
	{
		TargetEntry *entry = lfirst_node(TargetEntry, cell);
		Expr *written = entry->expr;
		Node *replaced = replace_fields((Node *) written, context);

		if (IsA(replaced, FuncExpr) && is_needless(entry, before))
			replaced = (Node *) makeNullConst(INT4OID, -1, InvalidOid);
		entry->expr = (Expr *) replaced;
		before = written;
	}
	query->havingQual = replace_fields(query->havingQual, context);
}
