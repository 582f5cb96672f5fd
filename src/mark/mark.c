/*
 * mark.c
 *		When the marks are pushed ahead, and when new IDs must start above them.
 *
 * The server's mark is a file, durable even if no caller commits; it covers
 * restarts and crashes.  Each database copies it into a WAL-logged sequence,
 * which travels with the rows to standbys, backups and dumps.  Both are
 * written before an ID passes them, the file first.
 *
 * A database's mark carries the ID of the server run that wrote it.  If that
 * is another run, its IDs may reach up to the mark, which so becomes the floor
 * for new ones.  This run's own mark must not, or ID time would leap by the
 * headroom at every reading.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "utils/syscache.h"

#include "layout/parser.h"
#include "mark/mark.h"
#include "mark/writer.h"
#include "state/clock.h"
#include "state/settings.h"

/* Under a minute, with a long tick and the headroom on top. */
#define MAX_OWNERS_LEAD_MS (55 * MSECS_PER_SECOND)

/*
 * snowid.worker_id, or its successor if a reset has retired it.  A successor
 * must make no ID in the future, so until the restart it stands for the worker
 * ID that was in use, even if it has been configured already.
 */
int
snowid_configured_worker_id(void)
{
	SnowidServer *server = snowid_server();
	int worker_id;

	snowid_server_start();
	worker_id =
		snowid_resets_successor(&server->resets, snowid_settings.worker_id);
	if (unlikely(server->reset_called))
	{
		SnowidResets recorded;

		snowid_record_read(&recorded);
		for (int i = recorded.count - 1; i >= 0; i--)
		{
			if (recorded.list[i].run_id == server->run_id &&
				recorded.list[i].new_worker_id == worker_id)
				return (int) recorded.list[i].old_worker_id;
		}
	}
	return worker_id;
}

bool
snowid_mark_is_ours(SnowidDatabaseMark mark)
{
	return snowid_tag_has_run(mark.tag, snowid_server()->run_id);
}

/* A database's mark, lowered if a reset has done away with it. */
SnowidDatabaseMark
snowid_mark_to_follow(SnowidDatabaseMark mark)
{
	if (!snowid_mark_is_ours(mark))
		mark.mark_ms = snowid_resets_lower_mark(&snowid_server()->resets, mark);
	return mark;
}

static bool
database_has_ordinary_owner(void)
{
	HeapTuple row =
		SearchSysCache1(DATABASEOID, ObjectIdGetDatum(MyDatabaseId));
	Oid owner;

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for database %u", MyDatabaseId);
	owner = ((Form_pg_database) GETSTRUCT(row))->datdba;
	ReleaseSysCache(row);
	return !superuser_arg(owner);
}

/* Whether the mark could be no more than its database's owner's word. */
static bool
is_unvouched(SnowidDatabaseMark mark)
{
	return mark.tag < SNOWID_TAG_VOUCHED && database_has_ordinary_owner();
}

static int64
max_skew_ms(void)
{
	return snowid_settings.max_clock_skew_s * MSECS_PER_SECOND;
}

SnowidMarks
snowid_marks_read(void)
{
	SnowidMarks marks = {0};
	SnowidDatabaseMark database;

	snowid_server_start();
	database = snowid_mark_to_follow(snowid_mark_sequence_read());

	/*
	 * Read the floor last.  A backend raises it before it replaces another
	 * run's mark, so if we missed that mark, we see the floor that it left.
	 */
	pg_read_barrier();
	marks.floor_ms = snowid_atomic_read(&snowid_server()->floor_ms);

	marks.database_ms = database.mark_ms;
	if (snowid_mark_is_ours(database))
	{
		marks.covered_ms = Min(database.mark_ms,
							   snowid_atomic_read(&snowid_server()->mark_ms));
		marks.covered_worker_id = snowid_tag_worker_id(database.tag);
	}
	else if (database.mark_ms > marks.floor_ms)
	{
		marks.floor_ms = database.mark_ms;
		marks.inherited = database;

		/* A correction of the clock that ends a refusal is no leap. */
		if (!is_unvouched(database))
			snowid_clock_note_mark(database.mark_ms, max_skew_ms());
	}
	return marks;
}

static void
refuse_lead(int64 mark_ms, int64 clock_ms, const char *remedy)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("this database's snowid mark is too far ahead of the clock"),
			errdetail("The mark would put IDs at %s, and the clock is at %s.",
					  snowid_format_time(mark_ms),
					  snowid_format_time(clock_ms)),
			errhint("If the clock is wrong, correct it. Otherwise a superuser can %s, or bring IDs back with snowid_reset_clock() in this database and a restart.",
					remedy));
}

/*
 * Whether a mark may become the floor.  That is shared, so one bad dump, or a
 * database's owner with setval(), could drag every database ahead.
 */
void
snowid_marks_check_lead(SnowidDatabaseMark mark, int64 clock_ms)
{
	int64 lead_ms = mark.mark_ms - clock_ms;

	if (lead_ms > max_skew_ms() && mark.mark_ms > snowid_server_mark_ms())
		refuse_lead(mark.mark_ms, clock_ms,
					"go on from there by raising snowid.max_clock_skew");
	if (lead_ms > MAX_OWNERS_LEAD_MS && is_unvouched(mark))
		refuse_lead(mark.mark_ms, clock_ms,
					"go on from there with snowid_raise_mark()");
}

/* False if a restore, or a write for another worker ID, has got in the way. */
static bool
advance_database(Relation sequence, const SnowidNeed *need)
{
	SnowidDatabaseMark ours = {
		snowid_server_mark_for(need->worker_id),
		snowid_make_tag(snowid_server()->run_id, need->worker_id)};
	SnowidDatabaseMark found;

	do
	{
		int64 found_ms;

		found = snowid_mark_sequence_read();
		found_ms = snowid_mark_to_follow(found).mark_ms;
		if (found.tag == ours.tag && found_ms >= ours.mark_ms)
			return found_ms > need->needed_ms;

		/* Replacing a mark that our plan has not seen would lose it. */
		if (ours.mark_ms == 0 ||
			found_ms >
				(snowid_mark_is_ours(found) ? ours.mark_ms : need->floor_ms))
			return false;
		if (!snowid_mark_is_ours(found))
			snowid_server_raise_floor(found_ms);
	} while (!snowid_mark_sequence_replace(sequence, found, ours));
	return true;
}

/*
 * Put both marks beyond "needed_ms", which is not below the floor, in the name
 * of that worker ID.  False means that the caller must start again.
 */
bool
snowid_marks_cover(const SnowidMarks *marks, int worker_id, int64 needed_ms,
				   int64 clock_ms)
{
	SnowidNeed need = {worker_id, marks->floor_ms, clock_ms, needed_ms,
					   marks->inherited};
	Relation sequence;
	bool has_writer;
	bool covered;

	if (likely(marks->covered_worker_id == worker_id &&
			   !snowid_server_write_due(marks->covered_ms, &need,
										SNOWID_WRITE_EARLY)))
		return true;

	/* Opening can fail, and an error must not leave the file moved. */
	sequence = snowid_mark_sequence_open(RowExclusiveLock);
	has_writer = snowid_keep_mark_writer(worker_id);
	snowid_server_advance(&need, has_writer ? SNOWID_WRITE_IF_UNCOVERED
											: SNOWID_WRITE_LATE);
	covered = advance_database(sequence, &need);
	relation_close(sequence, RowExclusiveLock);
	return covered;
}
