/*
 * outputs.c
 *		Computing a query's outputs from the key more cheaply.
 *
 * PostgreSQL expands (snowid_decode(id)).* into a call for each field, so we
 * read one field without building the row.  A support function cannot help,
 * since the row is NULL for a NULL ID and ROW(...) is not.
 *
 * And we compute a generated time again, where that spares reading the table.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "base/functions.h"
#include "layout/layout.h"
#include "planner/rewrites.h"

/* In the order of snowid_decode()'s fields. */
static const char *const field_functions[] = {"snowid_time", "datacenter_of",
											  "snowid_worker", "sequence_of"};

#define DATACENTER_FIELD 2

typedef struct Outputs
{
	const SnowidTarget *target;
	AttrNumber time; /* the generated column to compute, if any */
} Outputs;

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

/* Columns in a set from pull_varattnos(). */
#define MEMBER(column) ((column) -FirstLowInvalidHeapAttributeNumber)

static Expr *
time_call(const SnowidTarget *target, Var *column)
{
	Oid function = snowid_usable_function(target->root, "snowid_time");
	SnowidKeyTime time;

	return OidIsValid(function) &&
				   snowid_match_key_time(target, (Expr *) column, &time)
			   ? snowid_make_call(function, list_make2(time.key, time.layout))
			   : NULL;
}

static bool
covers(const IndexOptInfo *index, const Bitmapset *columns)
{
	Bitmapset *held = NULL;

	for (int i = 0; i < index->ncolumns; i++)
		held = bms_add_member(held, MEMBER(index->indexkeys[i]));
	return bms_is_subset(columns, held);
}

/* A generated time that is all that an index of its key lacks; or 0. */
static AttrNumber
time_to_compute(const SnowidTarget *target, const RelOptInfo *rel)
{
	Bitmapset *shown = NULL;
	Bitmapset *needed = NULL;
	ListCell *cell;

	pull_varattnos((Node *) list_make2(target->root->processed_tlist,
									   target->root->parse->havingQual),
				   target->index, &shown);
	for (int member = MEMBER(0);
		 (member = bms_next_member(shown, member)) >= 0;)
	{
		AttrNumber number = (AttrNumber) (member - MEMBER(0));
		SnowidColumn *time = get_attgenerated(target->table, number)
								 ? snowid_describe_column(target->table, number)
								 : NULL;

		if (time == NULL || time->time_of == InvalidAttrNumber ||
			bms_is_member(MEMBER(time->time_of), shown))
			continue;
		needed = bms_copy(shown);
		pull_varattnos((Node *) target->root->parse->jointree, target->index,
					   &needed);
		needed = bms_add_member(bms_del_member(needed, member),
								MEMBER(time->time_of));
		foreach (cell, rel->indexlist)
		{
			if (covers(lfirst(cell), needed))
				return number;
		}
		if (time->has_children && bms_num_members(needed) == 1)
			return number;
	}
	return InvalidAttrNumber;
}

static Node *
replace_fields(Node *node, void *context)
{
	const Outputs *outputs = context;
	Expr *call = NULL;

	/* A placeholder's other copies are out of reach. */
	if (node == NULL || IsA(node, PlaceHolderVar))
		return node;

	/* The planner already has pointers to the aggregates. */
	if (IsA(node, Aggref))
	{
		Aggref *aggregate = (Aggref *) node;

		aggregate->args =
			(List *) replace_fields((Node *) aggregate->args, context);
		return node;
	}

	if (IsA(node, FieldSelect))
		call = field_call(outputs->target, (FieldSelect *) node);
	else if (IsA(node, Var) &&
			 snowid_target_column(outputs->target, (Expr *) node) != NULL &&
			 ((Var *) node)->varattno == outputs->time)
		call = time_call(outputs->target, (Var *) node);
	return call != NULL
			   ? (Node *) call
			   : expression_tree_mutator(node, replace_fields, context);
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
 * and max(), have kept copies that would no longer match.  Grouping sets put
 * NULL in place of the very expressions that they name.
 */
void
snowid_rewrite_outputs(const SnowidTarget *target, const RelOptInfo *rel)
{
	PlannerInfo *root = target->root;
	Query *query = root->parse;
	Outputs outputs = {target};
	Expr *before = NULL;
	ListCell *cell;

	if (query->commandType != CMD_SELECT || query->hasWindowFuncs ||
		query->groupingSets != NIL ||
		root->upper_rels[UPPERREL_GROUP_AGG] != NIL)
		return;
	if (snowid_has_generated_column(target->table))
		outputs.time = time_to_compute(target, rel);
	if (outputs.time == InvalidAttrNumber &&
		!selects_field((Node *) root->processed_tlist, NULL))
		return;

	foreach (cell, root->processed_tlist)
	{
		TargetEntry *entry = lfirst_node(TargetEntry, cell);
		Expr *written = entry->expr;
		Node *replaced = replace_fields((Node *) written, &outputs);

		if (IsA(replaced, FuncExpr) && is_needless(entry, before))
			replaced = (Node *) makeNullConst(INT4OID, -1, InvalidOid);
		entry->expr = (Expr *) replaced;
		before = written;
	}
	query->havingQual = replace_fields(query->havingQual, &outputs);
}
