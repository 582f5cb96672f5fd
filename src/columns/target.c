/*
 * target.c
 *		One table of a query that is being planned.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "base/functions.h"
#include "columns/target.h"

/* Whether it is a member of a UNION ALL, or a partition of one. */
bool
snowid_is_in_union(const PlannerInfo *root, Index index)
{
	const AppendRelInfo *link =
		root->append_rel_array != NULL ? root->append_rel_array[index] : NULL;

	return link != NULL && (!OidIsValid(link->parent_reloid) ||
							snowid_is_in_union(root, link->parent_relid));
}

/* The column of the target that an expression is, or NULL. */
Var *
snowid_target_column(const SnowidTarget *target, Expr *expression)
{
	Var *column = (Var *) snowid_strip_relabel(expression);

	return IsA(column, Var) && column->varno == target->index &&
				   column->varlevelsup == 0 && column->varattno > 0
			   ? column
			   : NULL;
}

/* A key, as a bigint.  It keeps what outer joins have marked on the other Var. */
Expr *
snowid_key_beside(const Var *other, SnowidColumnId id)
{
	Var *key = copyObjectImpl(other);

	key->varnosyn = key->varno;
	key->varattno = key->varattnosyn = (AttrNumber) id.number;
	get_atttypetypmodcoll(id.table, key->varattno, &key->vartype,
						  &key->vartypmod, &key->varcollid);
	if (key->vartype == INT8OID)
		return (Expr *) key;
	if (getBaseType(key->vartype) == INT4OID)
		return snowid_make_call(F_INT8_INT4, list_make1(key));
	return (Expr *) makeRelabelType((Expr *) key, INT8OID, -1, InvalidOid,
									COERCE_IMPLICIT_CAST);
}

/*
 * Returns whether the target is in this part of the join tree.  An outer join's
 * condition cannot limit a scan of the side that it preserves.
 */
static bool
find_conditions(const SnowidTarget *target, Node *node, List **places)
{
	bool found = false;
	Node **conditions = NULL;
	ListCell *cell;

	check_stack_depth();
	if (IsA(node, RangeTblRef))
		return (Index) ((RangeTblRef *) node)->rtindex == target->index;

	if (IsA(node, FromExpr))
	{
		foreach (cell, ((FromExpr *) node)->fromlist)
			found = found || find_conditions(target, lfirst(cell), places);
		conditions = &((FromExpr *) node)->quals;
	}
	else
	{
		JoinExpr *join = castNode(JoinExpr, node);
		bool on_left = find_conditions(target, join->larg, places);

		found = on_left || find_conditions(target, join->rarg, places);
		if (!IS_OUTER_JOIN(join->jointype) ||
			(!on_left && join->jointype != JOIN_FULL))
			conditions = &join->quals;
	}

	if (found && conditions != NULL)
		*places = lappend(*places, conditions);
	return found;
}

/* Pointers to the lists of conditions that may limit it, innermost first. */
List *
snowid_conditions_on(const SnowidTarget *target)
{
	List *places = NIL;

	(void) find_conditions(target, (Node *) target->root->parse->jointree,
						   &places);
	return places;
}

/* Adds to the target list what the query computes and does not return. */
TargetEntry *
snowid_add_hidden_output(PlannerInfo *root, Expr *expression)
{
	TargetEntry *entry =
		makeTargetEntry(expression,
						(AttrNumber) (list_length(root->processed_tlist) + 1),
						NULL, true);

	if (root->parse->commandType == CMD_SELECT &&
		root->parse->targetList != root->processed_tlist)
		root->parse->targetList = lappend(root->parse->targetList, entry);
	root->processed_tlist = lappend(root->processed_tlist, entry);
	return entry;
}
