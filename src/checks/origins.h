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
	List *read; /* the columns that are inputs of snowid_time() and the like */

	bool all_inputs;
	List *seen_outputs;
} SnowidOrigins;

extern SnowidOrigins snowid_find_origins(void *expression, List *queries);
extern SnowidOrigins snowid_find_inputs(void *expression, List *queries);

#endif
