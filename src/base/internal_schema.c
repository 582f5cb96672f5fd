/*
 * internal_schema.c
 *		Finding snowid's own objects, whatever the search_path.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/internal_schema.h"

/* Checks no privilege: callers of snowid's functions need none on its state. */
Relation
snowid_open_internal(const char *name, char relkind, LOCKMODE lock)
{
	Oid relid =
		get_relname_relid(name,
						  get_namespace_oid(SNOWID_INTERNAL_SCHEMA, true));
	Relation relation =
		OidIsValid(relid) ? try_relation_open(relid, lock) : NULL;

	if (relation == NULL || relation->rd_rel->relkind != relkind ||
		!RelationIsPermanent(relation))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("snowid's relation \"%s.%s\" is missing or altered",
					   SNOWID_INTERNAL_SCHEMA, name),
				errhint("Undo any change to it or its schema, or create the extension again."));
	return relation;
}

/* InvalidOid if the extension's SQL lacks it.  Checks no privilege either. */
Oid
snowid_internal_function(const char *name, const Oid *types, int count)
{
	return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid,
						   CStringGetDatum(name),
						   PointerGetDatum(buildoidvector(types, count)),
						   ObjectIdGetDatum(get_namespace_oid(SNOWID_INTERNAL_SCHEMA,
															  true)));
}
