/*
 * paths.c
 *		Offering the planner more ways to scan a table through its key.
 *
 * An index that is sorted by the key is also sorted by its time.  And where the
 * query's conditions could not be restated in time, or should not be, an index
 * scan can still go by restated ones.  These paths compete with the planner's
 *own.
 */
#include "postgres.h"

#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/functions.h"
#include "planner/bounds.h"
#include "planner/rewrites.h"

static IndexOptInfo *
copy_index(const IndexOptInfo *index)
{
	return memcpy(palloc(sizeof(IndexOptInfo)), index, sizeof(IndexOptInfo));
}

static Oid *
with_element(const Oid *array, int position, Oid value)
{
	Oid *copy = memcpy(palloc(sizeof(Oid) * (position + 1)), array,
					   sizeof(Oid) * position);

	copy[position] = value;
	return copy;
}

/* (customer, id) is sorted by customer, time and id.  NIL if the time is of no
 * use. */
static List *
order_with_time(PlannerInfo *root, IndexOptInfo *index, int position,
				Expr *time, ScanDirection direction)
{
	IndexOptInfo by_time = *index;
	List *own = build_index_pathkeys(root, index, direction);
	List *order;

	by_time.indextlist =
		lappend(list_truncate(list_copy(index->indextlist), position),
				makeTargetEntry(time, (AttrNumber) (position + 1), NULL,
								false));
	by_time.opcintype =
		with_element(index->opcintype, position, TIMESTAMPTZOID);
	by_time.sortopfamily =
		with_element(index->sortopfamily, position,
					 lookup_type_cache(TIMESTAMPTZOID, TYPECACHE_BTREE_OPFAMILY)
						 ->btree_opf);

	order = truncate_useless_pathkeys(
		root, index->rel,
		list_concat_unique_ptr(build_index_pathkeys(root, &by_time, direction),
							   own));
	return list_difference_ptr(order, own) != NIL ? order : NIL;
}

/* The planner's own scan of an index, which it has dropped if another was
 * cheaper. */
static IndexPath *
plain_scan(PlannerInfo *root, const IndexOptInfo *index)
{
	RelOptInfo alone = *index->rel;
	IndexOptInfo only = *index;

	only.rel = &alone;
	only.amhasgetbitmap = false;
	alone.indexlist = list_make1(&only);
	alone.pathlist = alone.joininfo = NIL;
	alone.has_eclass_joins = alone.consider_parallel = false;
	create_index_paths(root, &alone);
	return alone.pathlist != NIL ? linitial_node(IndexPath, alone.pathlist)
								 : NULL;
}

static void
add_sorted_scans(PlannerInfo *root, IndexOptInfo *index, List *order,
				 ScanDirection direction)
{
	RelOptInfo *rel = index->rel;
	IndexPath *plain = plain_scan(root, index);
	bool index_only = plain != NULL && plain->path.pathtype == T_IndexOnlyScan;
	List *clauses = NIL;
	IndexPath *partial;
	ListCell *cell;

	/* Before PostgreSQL 17, a list for a later column spoils the order. */
	foreach (cell, plain != NULL ? plain->indexclauses : NIL)
	{
		IndexClause *clause = lfirst(cell);

		if (clause->indexcol == 0 ||
			!IsA(clause->rinfo->clause, ScalarArrayOpExpr))
			clauses = lappend(clauses, clause);
	}

	add_path(rel, (Path *) create_index_path(root, index, clauses, NIL, NIL,
											 order, direction, index_only,
											 rel->lateral_relids, 1, false));
	if (!index->amcanparallel || !rel->consider_parallel ||
		rel->lateral_relids != NULL)
		return;
	partial = create_index_path(root, index, clauses, NIL, NIL, order,
								direction, index_only, NULL, 1, true);
	if (partial->path.parallel_workers > 0)
		add_partial_path(rel, (Path *) partial);
}

static void
add_scans_by(const SnowidTarget *target, const RelOptInfo *rel,
			 Expr *expression)
{
	SnowidKeyTime time;
	ListCell *cell;

	if (!snowid_match_key_time(target, expression, &time) || time.may_be_null)
		return;
	foreach (cell, rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);

		if (index->sortopfamily == NULL || !index->amhasgettuple ||
			(index->indpred != NIL && !index->predOK))
			continue;
		for (int i = 0; i < index->nkeycolumns; i++)
		{
			if (index->indexkeys[i] !=
					snowid_target_column(target, time.key)->varattno ||
				index->sortopfamily[i] != INTEGER_BTREE_FAM_OID)
				continue;
			for (int back = 0; back <= 1; back++)
			{
				ScanDirection direction =
					back ? BackwardScanDirection : ForwardScanDirection;
				List *order = order_with_time(target->root, index, i,
											  expression, direction);

				if (order != NIL)
					add_sorted_scans(target->root, index, order, direction);
			}
		}
	}
}

/* An expression on a partitioned table or a UNION ALL, as one of its members
 * has it. */
static Expr *
in_member(PlannerInfo *root, Expr *expression, Index member)
{
	AppendRelInfo *link =
		root->append_rel_array != NULL ? root->append_rel_array[member] : NULL;

	return link == NULL
			   ? expression
			   : (Expr *)
					 adjust_appendrel_attrs(root,
											(Node *)
												in_member(root, expression,
														  link->parent_relid),
											1, &link);
}

static void
add_sorted_paths(const SnowidTarget *target, const RelOptInfo *rel)
{
	Relids top = IS_OTHER_REL(rel) ? rel->top_parent_relids : rel->relids;
	ListCell *key;
	ListCell *cell;

	foreach (key, target->root->query_pathkeys)
	{
		foreach (cell, lfirst_node(PathKey, key)->pk_eclass->ec_members)
		{
			EquivalenceMember *sorted = lfirst(cell);

			/* Children's members come last, and may be thousands. */
			if (sorted->em_is_child)
				break;
			if (sorted->em_datatype == TIMESTAMPTZOID &&
				bms_equal(sorted->em_relids, top))
				add_scans_by(target, rel,
							 in_member(target->root, sorted->em_expr,
									   rel->relid));
		}
	}
}

/* The arguments of first_id() or last_id(), if an index is scanned by that. */
static List *
bound_in(const IndexClause *clause, const char *function)
{
	Expr *condition = clause->rinfo->clause;

	return is_opclause(condition) &&
				   snowid_is_call(get_rightop(condition), function)
			   ? ((FuncExpr *) get_rightop(condition))->args
			   : NIL;
}

/*
 * A join on equal times scans one tick for each outer row, where the planner
 * expects two bounds to pass a ninth of the table.  So price it as an equality.
 * NULL if the path is no such scan.
 */
static Path *
repriced(PlannerInfo *root, Path *path)
{
	IndexPath *scan = (IndexPath *) (IsA(path, BitmapHeapPath)
										 ? ((BitmapHeapPath *) path)->bitmapqual
										 : path);
	List *clauses = NIL;
	List *first = NIL;
	bool is_one_tick = false;
	IndexPath *result;
	ListCell *cell;

	if (!IsA(scan, IndexPath) || path->param_info == NULL)
		return NULL;
	foreach (cell, scan->indexclauses)
	{
		IndexClause *clause = lfirst(cell);

		if (first != NIL && equal(first, bound_in(clause, "snowid_last_id")))
		{
			Expr *bound = clause->rinfo->clause;
			IndexClause *equality = makeNode(IndexClause);

			equality->indexcol = clause->indexcol;
			equality->rinfo =
				snowid_make_restriction(root,
										snowid_equality((Expr *)
															get_leftop(bound),
														(Expr *)
															get_rightop(bound)),
										0);
			equality->indexquals = list_make1(equality->rinfo);
			llast(clauses) = equality;
			is_one_tick = true;
		}
		else
			clauses = lappend(clauses, clause);
		first = bound_in(clause, "snowid_first_id");
	}
	if (!is_one_tick)
		return NULL;
	result = create_index_path(root, scan->indexinfo, clauses, NIL, NIL, NIL,
							   ForwardScanDirection,
							   path->pathtype == T_IndexOnlyScan,
							   PATH_REQ_OUTER(path), 1, false);
	result->indexclauses = scan->indexclauses;
	return (Path *) result;
}

static void
add_repriced_paths(PlannerInfo *root, RelOptInfo *rel)
{
	List *paths = NIL;
	ListCell *cell;

	foreach (cell, rel->pathlist)
		paths = lappend(paths, repriced(root, lfirst(cell)));
	foreach (cell, paths)
	{
		if (lfirst(cell) != NULL)
			add_path(rel, lfirst(cell));
	}
}

/* The same list if nothing in it can be restated. */
static List *
restated(const SnowidTarget *target, List *restrictions)
{
	List *result = NIL;
	bool differs = false;
	ListCell *cell;
	ListCell *part;

	foreach (cell, restrictions)
	{
		RestrictInfo *own = lfirst(cell);

		foreach (part, own->pseudoconstant
						   ? list_make1(own->clause)
						   : snowid_conditions_for_paths(target, own->clause))
		{
			differs |= lfirst(part) != own->clause;
			result =
				lappend(result,
						lfirst(part) == own->clause
							? own
							: snowid_make_restriction(target->root,
													  lfirst(part),
													  own->security_level));
		}
	}
	return differs ? result : restrictions;
}

static bool
follows_key(PlannerInfo *root, RelOptInfo *rel, EquivalenceClass *class,
			EquivalenceMember *member, void *target)
{
	return snowid_follows_key(target, member->em_expr);
}

/* What follows from the joins that a scan could take part in. */
static List *
implied_by_joins(const SnowidTarget *target, RelOptInfo *rel)
{
	List *joins = NIL;
	ListCell *cell;

	if (rel->has_eclass_joins)
		joins =
			generate_implied_equalities_for_column(target->root, rel,
												   follows_key,
												   unconstify(SnowidTarget *,
															  target),
												   rel->lateral_referencers);
	foreach (cell, rel->joininfo)
	{
		if (join_clause_is_movable_to(lfirst(cell), rel))
			joins = lappend(joins, lfirst(cell));
	}
	return list_difference_ptr(restated(target, joins), joins);
}

/* An index scan takes its conditions from its IndexOptInfo, so ours have
 * copies. */
void
snowid_add_paths(const SnowidTarget *target, RelOptInfo *rel)
{
	List *restrictions = rel->baserestrictinfo;
	List *joins = rel->joininfo;
	List *indexes = rel->indexlist;
	List *implied = implied_by_joins(target, rel);
	ListCell *cell;

	rel->baserestrictinfo = restated(target, restrictions);
	rel->joininfo = list_concat_copy(joins, implied);
	if (rel->baserestrictinfo != restrictions || implied != NIL)
	{
		rel->indexlist = NIL;
		foreach (cell, indexes)
			rel->indexlist = lappend(rel->indexlist, copy_index(lfirst(cell)));
		check_index_predicates(target->root, rel);
		create_index_paths(target->root, rel);
	}
	add_sorted_paths(target, rel);
	add_repriced_paths(target->root, rel);

	rel->baserestrictinfo = restrictions;
	rel->joininfo = joins;
	rel->indexlist = indexes;
}
