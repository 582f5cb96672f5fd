/*
 * raise.c
 *		Moving the generator past a key that arrived without a mark.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/pg_authid.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/acl.h"

#include "layout/type.h"
#include "mark/mark.h"
#include "state/clock.h"

/* False if another backend got in the way. */
static bool
try_raise(Relation sequence, int64 mark_ms)
{
	SnowidMarks marks = snowid_marks_read();
	SnowidDatabaseMark found = snowid_mark_sequence_read();
	int64 found_ms = snowid_mark_to_follow(found).mark_ms;
	SnowidDatabaseMark raised = {Max(mark_ms, found_ms),
								 superuser() ? SNOWID_TAG_VOUCHED : 0};

	if (mark_ms > marks.floor_ms)
		snowid_marks_check_lead((SnowidDatabaseMark){mark_ms, raised.tag},
								snowid_clock_us() / USECS_PER_MS);

	/* The marks hold the time already, and only the counters may be behind. */
	if (mark_ms <= marks.covered_ms)
	{
		snowid_server_raise_floor(mark_ms);
		return true;
	}

	/* This is now another run's mark, so the next ID starts from it. */
	if (raised.mark_ms == found_ms && raised.tag <= found.tag &&
		!snowid_mark_is_ours(found))
		return true;
	return snowid_mark_sequence_replace(sequence, found, raised);
}

/* A superuser's call also vouches for a mark that a restore has left. */
PG_FUNCTION_INFO_V1(snowid_raise_mark_past);
Datum
snowid_raise_mark_past(PG_FUNCTION_ARGS)
{
	const SnowidLayout *layout = PG_GETARG_LAYOUT(1);
	int64 key = snowid_require_id(layout, PG_GETARG_INT64(0));
	Relation sequence;

	if (!has_privs_of_role(GetUserId(), ROLE_PG_DATABASE_OWNER))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to raise snowid's mark"),
				errhint("Call snowid_raise_mark() as the database's owner."));
	PreventCommandIfReadOnly("snowid_raise_mark()");

	/* As in setval(), so that the commit flushes the change. */
	(void) GetTopTransactionId();

	sequence = snowid_mark_sequence_open(RowExclusiveLock);
	while (!try_raise(sequence, snowid_id_ms(layout, key) + layout->tick_ms))
		CHECK_FOR_INTERRUPTS();
	relation_close(sequence, RowExclusiveLock);
	PG_RETURN_VOID();
}
