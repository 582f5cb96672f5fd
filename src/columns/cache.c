/*
 * cache.c
 *		A connection's cache of SnowidColumns.
 */
#include "postgres.h"

#include "optimizer/planmain.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "columns/columns.h"

typedef struct CacheEntry
{
	SnowidColumnId id;
	MemoryContext memory;
	SnowidColumn *column;
} CacheEntry;

static HTAB *cache;
static uint64 invalidations;

/* Some tables that have no generated column.  Opening one costs 1% of a plan. */
static Oid ordinary_tables[256];

static SnowidColumn *
copy_column(const SnowidColumn *column)
{
	SnowidColumn *copy = palloc(sizeof(SnowidColumn));

	*copy = *column;
	copy->time_layout = copyObjectImpl(column->time_layout);
	copy->tables = list_copy(column->tables);
	copy->domains = list_copy(column->domains);
	return copy;
}

/* Forgets what came from any domain, or from a table; InvalidOid means all. */
static void
forget(bool domains, Oid table)
{
	HASH_SEQ_STATUS scan;
	CacheEntry *entry;

	invalidations++;
	hash_seq_init(&scan, cache);
	while ((entry = hash_seq_search(&scan)) != NULL)
	{
		if (domains ? entry->column->domains != NIL
					: !OidIsValid(table) ||
						  list_member_oid(entry->column->tables, table))
		{
			MemoryContextDelete(entry->memory);
			hash_search(cache, &entry->id, HASH_REMOVE, NULL);
		}
	}
}

static void
table_changed(Datum unused, Oid table)
{
	memset(ordinary_tables, 0, sizeof(ordinary_tables));
	forget(false, table);
}

static void
type_changed(Datum unused, SysCacheIdentifier catalog_cache, uint32 hash)
{
	forget(true, InvalidOid);
}

static void
create_cache(void)
{
	HASHCTL options = {.keysize = sizeof(SnowidColumnId),
					   .entrysize = sizeof(CacheEntry)};

	cache = hash_create("snowid columns", 16, &options, HASH_ELEM | HASH_BLOBS);
	CacheRegisterRelcacheCallback(table_changed, (Datum) 0);
	CacheRegisterSyscacheCallback(TYPEOID, type_changed, (Datum) 0);
}

static void
remember(const SnowidColumn *column)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "snowid column",
							  ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	CacheEntry entry = {column->id, memory, copy_column(column)};

	MemoryContextSwitchTo(caller);
	*(CacheEntry *) hash_search(cache, &entry.id, HASH_ENTER, NULL) = entry;
	MemoryContextSetParent(memory, CacheMemoryContext);
}

/* The result is a copy, since any catalog access may invalidate the cache. */
SnowidColumn *
snowid_describe_column(Oid table, AttrNumber number)
{
	SnowidColumnId id = {table, number};
	uint64 invalidations_before = invalidations;
	CacheEntry *entry;
	SnowidColumn *column;

	if (cache == NULL)
		create_cache();
	entry = hash_search(cache, &id, HASH_FIND, NULL);
	if (entry != NULL)
		return copy_column(entry->column);

	column = palloc0(sizeof(SnowidColumn));
	column->id = id;
	snowid_read_column(column);
	if (invalidations == invalidations_before)
		remember(column);
	return column;
}

/* For a table that is locked. */
bool
snowid_has_generated_column(Oid table)
{
	Oid *slot = &ordinary_tables[table % lengthof(ordinary_tables)];
	Relation relation;
	TupleDesc row;
	bool found;

	if (*slot == table)
		return false;
	if (cache == NULL)
		create_cache();

	relation = RelationIdGetRelation(table);
	row = RelationGetDescr(relation);
	found = row->constr != NULL && row->constr->has_generated_stored;
	RelationClose(relation);
	if (!found)
		*slot = table;
	return found;
}

/* Has a cached plan made again when anything that we read changes. */
void
snowid_plan_depends_on(PlannerInfo *root, const SnowidColumn *column)
{
	ListCell *cell;

	root->glob->relationOids =
		list_concat(root->glob->relationOids, column->tables);
	foreach (cell, column->domains)
		record_plan_type_dependency(root, lfirst_oid(cell));
}
