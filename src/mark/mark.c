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
#include "mark/history.h"
#include "mark/mark.h"
#include "mark/writer.h"
#include "state/settings.h"

/* Under a minute, with a long tick and the headroom on top. */
#define MAX_OWNERS_LEAD_MS (55 * MSECS_PER_SECOND)

bool
snowid_mark_is_ours(SnowidDatabaseMark mark)
{
	return snowid_tag_has_run(mark.tag, snowid_shared()->mark.run_id);
}

SnowidMarks
snowid_marks_read(void)
{
	SnowidMarks marks = {.era = snowid_era()};
	SnowidDatabaseMark database = snowid_mark_sequence_read();
	int64 server_mark_ms;

	snowid_server_load_resets();
	server_mark_ms = snowid_server_mark_ms();

	/*
	 * Read the floor last.  A backend raises it before it replaces another
	 * run's mark, so if we missed that mark, we see the floor that it left.
	 */
	marks.floor_ms = snowid_atomic_read(&snowid_shared()->floor_ms);

	marks.database_ms = database.mark_ms;
	if (snowid_mark_is_ours(database))
		marks.covered_ms = Min(database.mark_ms, server_mark_ms);
	else if (database.mark_ms > marks.floor_ms)
	{
		marks.floor_ms = database.mark_ms;
		marks.inherited = database;
	}
	return marks;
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

static void
refuse_lead(int64 mark_ms, int64 clock_ms, const char *remedy)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("this database's snowid mark is too far ahead of the clock"),
			errdetail("The mark would put IDs at %s, and the clock is at %s.",
					  snowid_format_time(mark_ms),
					  snowid_format_time(clock_ms)),
			errhint("If the clock is wrong, correct it. Otherwise a superuser can %s, or bring IDs back with snowid_reset_clock().",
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

	if (lead_ms > snowid_settings.max_clock_skew_s * MSECS_PER_SECOND &&
		mark.mark_ms > snowid_server_mark_ms())
		refuse_lead(mark.mark_ms, clock_ms,
					"go on from there by raising snowid.max_clock_skew");
	if (lead_ms > MAX_OWNERS_LEAD_MS && mark.tag < SNOWID_TAG_VOUCHED &&
		database_has_ordinary_owner())
		refuse_lead(mark.mark_ms, clock_ms,
					"go on from there with snowid_raise_mark()");
}

void
snowid_marks_check_inherited(SnowidMarks marks, int worker_id, int64 clock_ms)
{
	if (likely(marks.inherited.mark_ms == 0))
		return;
	if (marks.inherited.mark_ms > snowid_server_mark_ms())
		snowid_history_inherit(marks.inherited, worker_id, clock_ms);
	snowid_marks_check_lead(marks.inherited, clock_ms);
}

/* False if a restore or a reset has made "need" out of date. */
static bool
advance_database(Relation sequence, SnowidNeed need, int worker_id)
{
	SnowidDatabaseMark ours = {
		snowid_server_mark_ms(),
		snowid_make_tag(snowid_shared()->mark.run_id, worker_id)};
	SnowidDatabaseMark found;

	do
	{
		found = snowid_mark_sequence_read();
		if (snowid_mark_is_ours(found) && found.mark_ms >= ours.mark_ms)
			break;

		/* Replacing a mark that our plan has not seen would lose it. */
		if (!snowid_mark_is_ours(found) && found.mark_ms > need.floor_ms)
			return false;

		/*
		 * A reset that begins after this check changes the mark after our
		 * swap, or makes the swap fail.
		 */
		if (!snowid_server_raise_floor(need.era, snowid_mark_is_ours(found)
													 ? 0
													 : found.mark_ms))
			return false;
	} while (!snowid_mark_sequence_replace(sequence, found, ours));
	return true;
}

/*
 * Put both marks beyond "needed_ms", which is not below the floor.  False
 * means that "marks" is out of date, and the caller must start again.
 */
bool
snowid_marks_cover(SnowidMarks marks, int worker_id, int64 needed_ms,
				   int64 clock_ms)
{
	SnowidNeed need = {marks.era, marks.floor_ms, clock_ms, needed_ms};
	bool covered = true;

	snowid_history_note(worker_id, needed_ms, clock_ms);
	if (snowid_server_write_due(marks.covered_ms, need, SNOWID_WRITE_EARLY) ||
		snowid_history_unsaved())
	{
		bool has_writer = snowid_keep_mark_writer();

		/* Opening can fail, and an error must not leave the file moved. */
		Relation sequence = snowid_mark_sequence_open(RowExclusiveLock);

		snowid_server_advance(need, has_writer ? SNOWID_WRITE_IF_UNCOVERED
											   : SNOWID_WRITE_LATE);
		covered = advance_database(sequence, need, worker_id);
		relation_close(sequence, RowExclusiveLock);
	}
	return covered && snowid_era() == marks.era;
}
