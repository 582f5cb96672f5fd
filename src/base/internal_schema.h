/*
 * internal_schema.h
 *		Finding snowid's own objects, whatever the search_path.
 */
#ifndef SNOWID_INTERNAL_SCHEMA_H
#define SNOWID_INTERNAL_SCHEMA_H

#include "storage/lockdefs.h"
#include "utils/relcache.h"

#define SNOWID_INTERNAL_SCHEMA "snowid_internal"

extern Relation snowid_open_internal(const char *name, char relkind,
									 LOCKMODE lock);
extern Oid snowid_internal_function(const char *name, const Oid *types,
									int count);

#endif
