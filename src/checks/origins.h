/*
 * origins.h
 *		Where the IDs in an expression come from.
 */
#ifndef SNOWID_ORIGINS_H
#define SNOWID_ORIGINS_H

#include "nodes/parsenodes.h"

typedef struct SnowidOrigins
{
	List *columns; /* of SnowidColumnId */
	List *calls;   /* of FuncExpr */
} SnowidOrigins;

extern SnowidOrigins snowid_find_origins(void *expression, List *queries);

#endif
