/*
 * new_columns.c
 *		What happens when a table gets a generated column of a key's time.
 *
 * A query on such a column calls nothing of ours, so it would not load the
 * library.  The statement that defines the column does, and we take that chance
 * to refuse a forgotten layout, and to add a statistics object whose expression
 * loads the library whenever the table is planned.
 *
 * Both wait for the commit, when the table is whole and has its last default.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "base/functions.h"
#include "base/internal_schema.h"
#include "checks/layout_check.h"
#include "checks/new_columns.h"

static object_access_hook_type previous_hook;

/* The SnowidColumnIds that got a default or an expression in this transaction. */
static List *changed_columns;

static void
add_statistics(const SnowidColumn *time)
{
	Oid types[] = {REGCLASSOID, INT2OID, INT2OID};
	Oid function =
		snowid_internal_function("add_time_statistics", types, lengthof(types));

	if (!OidIsValid(function))
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	OidFunctionCall3(function, ObjectIdGetDatum(time->id.table),
					 Int16GetDatum(time->time_of),
					 Int16GetDatum(time->id.number));
	PopActiveSnapshot();

	/* An event trigger may have queued some. */
	AfterTriggerFireDeferred();
}

static void
finish_column(SnowidColumnId changed)
{
	Relation table = RelationIdGetRelation(changed.table);
	List *generated = NIL;
	ListCell *cell;

	/* It may have been dropped since, or rolled back. */
	if (table == NULL)
		return;
	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
	{
		if (TupleDescAttr(RelationGetDescr(table), i)->attgenerated)
			generated = lappend_int(generated, i + 1);
	}
	RelationClose(table);

	/* A child follows its parent. */
	if (generated == NIL || has_superclass(changed.table))
		return;

	foreach (cell, generated)
	{
		SnowidColumn *time =
			snowid_describe_column(changed.table,
								   (AttrNumber) lfirst_int(cell));

		if (time->time_of == InvalidAttrNumber ||
			(changed.number != time->id.number &&
			 changed.number != time->time_of))
			continue;
		if (time->time_layout_omitted)
			snowid_check_generated_time(NULL, time);
		add_statistics(time);
	}
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	ListCell *cell;

	if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
	{
		foreach (cell, changed_columns)
		{
			CommandCounterIncrement();
			finish_column(*(SnowidColumnId *) lfirst(cell));
		}
	}
	changed_columns = NIL;
}

static void
note_change(Oid table, int number)
{
	static bool watching;
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
	SnowidColumnId *column = palloc(sizeof(SnowidColumnId));

	/* Registered late, since the last callback to be added runs first. */
	if (!watching)
		RegisterXactCallback(on_transaction_event, NULL);
	watching = true;

	*column = (SnowidColumnId){table, number};
	changed_columns = lappend(changed_columns, column);
	MemoryContextSwitchTo(caller);
}

/* A dump turns check_function_bodies off, and must be restored as it is. */
static void
on_object_access(ObjectAccessType access, Oid catalog, Oid object, int part,
				 void *argument)
{
	if (access == OAT_POST_CREATE && catalog == AttrDefaultRelationId &&
		check_function_bodies)
		note_change(object, part);
	if (previous_hook != NULL)
		previous_hook(access, catalog, object, part, argument);
}

void
snowid_watch_new_columns(void)
{
	previous_hook = object_access_hook;
	object_access_hook = on_object_access;
}
