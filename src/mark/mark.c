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

#include "access/relation.h"

#include "base/compat.h"
#include "layout/parser.h"
#include "mark/file.h"
#include "mark/mark.h"
#include "mark/sequence.h"
#include "state/core.h"
#include "state/settings.h"
#include "state/shared.h"

static void
raise_floor(SnowidShared *shared, int64 floor_ms)
{
	SnowidExpected current = pg_atomic_read_u64(&shared->floor_ms);

	while ((int64) current < floor_ms &&
		   !pg_atomic_compare_exchange_u64(&shared->floor_ms, &current,
										   floor_ms))
		;
}

static void
load_mark(SnowidShared *shared)
{
	LWLockAcquire(&shared->mark_lock, LW_EXCLUSIVE);
	if (!pg_atomic_read_u32(&shared->mark_loaded))
	{
		int64 mark_ms = snowid_mark_file_read(&shared->mark_slot);

		raise_floor(shared, mark_ms);
		pg_atomic_write_u64(&shared->mark_ms, mark_ms);
		pg_write_barrier();
		pg_atomic_write_u32(&shared->mark_loaded, true);
	}
	LWLockRelease(&shared->mark_lock);
}

int64
snowid_server_mark_ms(void)
{
	SnowidShared *shared = snowid_shared();

	if (unlikely(!pg_atomic_read_u32(&shared->mark_loaded)))
		load_mark(shared);
	pg_read_barrier();
	return snowid_atomic_read(&shared->mark_ms);
}

SnowidMarks
snowid_marks_read(void)
{
	SnowidShared *shared = snowid_shared();
	SnowidDatabaseMark database = snowid_mark_sequence_read();
	int64 floor_ms;

	/*
	 * Read the floor last.  A backend raises it before it replaces another
	 * run's mark, so if we missed that mark, we see the floor that it left.
	 */
	(void) snowid_server_mark_ms();
	floor_ms = snowid_atomic_read(&shared->floor_ms);

	if (database.run_id == shared->run_id)
		return (SnowidMarks){floor_ms, database.mark_ms};
	return (SnowidMarks){Max(floor_ms, database.mark_ms), 0};
}

/* The floor is shared, so one bad dump could drag every database ahead. */
void
snowid_marks_check_skew(SnowidMarks marks, int64 clock_ms)
{
	if (marks.floor_ms - clock_ms >
			snowid_settings.max_clock_skew_s * MSECS_PER_SECOND &&
		marks.floor_ms > snowid_server_mark_ms())
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("this database's snowid mark is too far ahead of the clock"),
				errdetail("The mark is at %s and the clock at %s.",
						  snowid_format_time(marks.floor_ms),
						  snowid_format_time(clock_ms)),
				errhint("If the clock is wrong, correct it. Otherwise raise snowid.max_clock_skew to continue from the mark, or follow \"Recovering from a bad clock\" in snowid's docs/operations.md."));
}

static bool
file_is_due(int64 needed_ms, int64 target_ms)
{
	return snowid_core_write_due(snowid_server_mark_ms(), needed_ms, target_ms);
}

/* While the old mark still covers us, one backend at the disk is enough. */
static void
advance_file(SnowidShared *shared, int64 needed_ms, int64 target_ms)
{
	if (!file_is_due(needed_ms, target_ms))
		return;
	if (snowid_server_mark_ms() <= needed_ms)
		LWLockAcquire(&shared->mark_lock, LW_EXCLUSIVE);
	else if (!LWLockConditionalAcquire(&shared->mark_lock, LW_EXCLUSIVE))
		return;

	if (file_is_due(needed_ms, target_ms))
	{
		snowid_mark_file_write(target_ms, &shared->mark_slot);
		pg_atomic_write_u64(&shared->mark_ms, target_ms);
		pg_atomic_fetch_add_u64(&shared->mark_writes, 1);
	}
	LWLockRelease(&shared->mark_lock);
}

/* False if a restore has just put a mark above "floor_ms" there. */
static bool
advance_database(SnowidShared *shared, Relation sequence, int64 floor_ms)
{
	SnowidDatabaseMark ours = {snowid_server_mark_ms(), shared->run_id};
	SnowidDatabaseMark found;

	do
	{
		found = snowid_mark_sequence_read();
		if (found.run_id != ours.run_id)
		{
			if (found.mark_ms > floor_ms)
				return false;
			raise_floor(shared, found.mark_ms);
		}
		else if (found.mark_ms >= ours.mark_ms)
			break;
	} while (!snowid_mark_sequence_replace(sequence, found, ours));
	return true;
}

/*
 * Put both marks beyond "needed_ms", which is not below the floor.  False
 * means that "marks" is out of date, and the caller must start again.
 */
bool
snowid_marks_cover(SnowidMarks marks, int64 needed_ms, int64 clock_ms)
{
	int64 target_ms = snowid_core_target_ms(needed_ms, clock_ms, marks.floor_ms,
											SNOWID_HEADROOM_MS);
	Relation sequence;
	bool covered;

	if (!snowid_core_write_due(marks.covered_ms, needed_ms, target_ms))
		return true;

	/* Opening can fail, and an error must not leave the file moved. */
	sequence = snowid_mark_sequence_open(RowExclusiveLock);
	advance_file(snowid_shared(), needed_ms, target_ms);
	covered = advance_database(snowid_shared(), sequence, marks.floor_ms);
	relation_close(sequence, RowExclusiveLock);
	return covered;
}
