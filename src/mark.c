/*
 * mark.c
 *		When the marks are pushed ahead, and when they lift the counters.
 *
 * The server's mark is a file, durable even if no caller commits; it covers
 * restarts and crashes.  Each database copies it into a WAL-logged sequence,
 * which travels with the rows to standbys, backups and dumps.  Both are
 * written before an ID passes them, the file first.
 *
 * A database's mark carries the life of the shared memory that wrote it.  If
 * that is not ours, some other writer's IDs may reach up to it, so it becomes
 * the floor for new ones.  Our own must not, or time would leap by a lease at
 * every reading.
 */
#include "postgres.h"

#include "access/relation.h"

#include "core.h"
#include "layout_text.h"
#include "mark.h"
#include "mark_file.h"
#include "mark_sequence.h"
#include "settings.h"
#include "shared.h"

static void
raise_floor(SnowidShared *shared, int64 floor_ms)
{
	uint64 current = pg_atomic_read_u64(&shared->floor_ms);

	while (
		(int64) current < floor_ms &&
		!pg_atomic_compare_exchange_u64(&shared->floor_ms, &current, floor_ms))
		;
}

static void
load_file(SnowidShared *shared)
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
		load_file(shared);
	pg_read_barrier();
	return snowid_atomic_read(&shared->mark_ms);
}

SnowidMarks
snowid_marks_read(void)
{
	SnowidShared *shared = snowid_shared();
	SnowidDatabaseMark database = snowid_mark_sequence_read();
	int64 floor_ms;

	/* After the database's mark: whoever made it ours raised the floor first.
	 */
	(void) snowid_server_mark_ms();
	floor_ms = snowid_atomic_read(&shared->floor_ms);

	if (database.life == shared->life)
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
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("this database's snowid mark is too far ahead of the clock"),
			errdetail("The mark is at %s and the clock at %s.",
					  snowid_format_time(marks.floor_ms),
					  snowid_format_time(clock_ms)),
			errhint(
				"If the clock is wrong, correct it. Otherwise raise snowid.max_clock_skew to continue from the mark, or follow \"Recovering from a bad clock\" in snowid's docs/operations.md."));
}

static bool
file_is_due(int64 needed_ms, int64 reserve_ms)
{
	return snowid_core_renewal_due(snowid_server_mark_ms(), needed_ms,
								   reserve_ms);
}

/* While the old mark still covers us, one backend at the disk is enough. */
static void
advance_file(SnowidShared *shared, int64 needed_ms, int64 reserve_ms)
{
	if (!file_is_due(needed_ms, reserve_ms))
		return;
	if (snowid_server_mark_ms() <= needed_ms)
		LWLockAcquire(&shared->mark_lock, LW_EXCLUSIVE);
	else if (!LWLockConditionalAcquire(&shared->mark_lock, LW_EXCLUSIVE))
		return;

	if (file_is_due(needed_ms, reserve_ms))
	{
		snowid_mark_file_write(reserve_ms, &shared->mark_slot);
		pg_atomic_write_u64(&shared->mark_ms, reserve_ms);
		pg_atomic_fetch_add_u64(&shared->mark_writes, 1);
	}
	LWLockRelease(&shared->mark_lock);
}

/* False if a restore has just put a mark there that "floor_ms" does not clear.
 */
static bool
advance_database(SnowidShared *shared, Relation sequence, int64 floor_ms)
{
	SnowidDatabaseMark ours = {snowid_server_mark_ms(), shared->life};
	SnowidDatabaseMark found;

	do
	{
		found = snowid_mark_sequence_read();
		if (found.life != ours.life)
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
	int64 reserve_ms = snowid_core_reserve_ms(
		needed_ms, clock_ms, marks.floor_ms, SNOWID_MARK_LEASE_MS);
	Relation sequence;
	bool covered;

	if (!snowid_core_renewal_due(marks.covered_ms, needed_ms, reserve_ms))
		return true;

	/* Opening can fail, and an error must not leave the file moved. */
	sequence = snowid_mark_sequence_open(RowExclusiveLock);
	advance_file(snowid_shared(), needed_ms, reserve_ms);
	covered = advance_database(snowid_shared(), sequence, marks.floor_ms);
	relation_close(sequence, RowExclusiveLock);
	return covered;
}
