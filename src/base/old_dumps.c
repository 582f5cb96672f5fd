/*
 * old_dumps.c
 *		Restoring the privileges in dumps of earlier releases.
 *
 * After GRANT ON ALL FUNCTIONS, or the like, a dump names each of snowid's
 * objects as it was then.  One that has changed since would end the restore.
 */
#include "postgres.h"

#include "commands/event_trigger.h"
#include "fmgr.h"
#include "utils/guc.h"

#include "base/internal_schema.h"

/* These have gained arguments.  Each name has one function. */
static const char *const grown_functions[] = {
	"snowid_convert", "snowid_convert_plan", "snowid_convert_schema",
	"snowid_maintain_partitions", "snowid_reset_clock"};

static void
redirect_function(ObjectWithArgs *function)
{
	for (size_t i = 0; i < lengthof(grown_functions); i++)
	{
		if (strcmp(strVal(llast(function->objname)), grown_functions[i]) == 0)
			*function = (ObjectWithArgs){T_ObjectWithArgs, function->objname,
										 .args_unspecified = true};
	}
}

static void
redirect_table(RangeVar *table)
{
	if (table->schemaname != NULL &&
		strcmp(table->schemaname, SNOWID_INTERNAL_SCHEMA) == 0 &&
		strcmp(table->relname, "holders") == 0)
		table->relname = "leases";
}

/* A dump turns check_function_bodies off, and names one object at a time. */
PG_FUNCTION_INFO_V1(snowid_redirect_grant);
Datum
snowid_redirect_grant(PG_FUNCTION_ARGS)
{
	GrantStmt *grant =
		CALLED_AS_EVENT_TRIGGER(fcinfo)
			? (GrantStmt *) ((EventTriggerData *) fcinfo->context)->parsetree
			: NULL;

	if (check_function_bodies || grant == NULL || !IsA(grant, GrantStmt))
		PG_RETURN_VOID();
	if (IsA(linitial(grant->objects), ObjectWithArgs))
		redirect_function(linitial(grant->objects));
	else if (IsA(linitial(grant->objects), RangeVar))
		redirect_table(linitial(grant->objects));
	PG_RETURN_VOID();
}
