/*
 * resets.c
 *		What past resets ask of a run: which worker ID to use, which times to
 *		skip, and which marks not to follow.
 *
 * A mark may be passed over only if its writer will never use its times again.
 * A configured worker ID is retired for that.  A leased one needs no more than
 * the registry does anyway, and may come back as soon as its range is over.
 */
#include "postgres.h"

#include "access/xlog.h"

#include "mark/resets.h"
#include "state/clock.h"

/* Of the retirements of a worker ID that name a successor, the last to end. */
static const SnowidReset *
retirement_of(const SnowidResets *resets, int worker_id)
{
	const SnowidReset *last = NULL;

	for (int i = 0; i < resets->count; i++)
	{
		const SnowidReset *reset = &resets->list[i];

		if (reset->old_worker_id == worker_id &&
			reset->new_worker_id != SNOWID_UNSET &&
			(last == NULL || reset->until_ms >= last->until_ms))
			last = reset;
	}
	return last;
}

/*
 * The worker ID to use for a configured one.  A standby that shared a retired
 * one so follows its primary, with no change to its configuration.
 */
int
snowid_resets_successor(const SnowidResets *resets, int worker_id)
{
	for (int steps = 0; steps < resets->count; steps++)
	{
		const SnowidReset *reset = retirement_of(resets, worker_id);

		if (reset == NULL ||
			snowid_clock_us() / USECS_PER_MS >= reset->until_ms)
			break;
		worker_id = (int) reset->new_worker_id;
	}
	return worker_id;
}

/*
 * If a worker ID may have used "id_ms" before a reset, the end of that use;
 * else 0.  A lease that starts after the reset has been kept clear of it.
 */
int64
snowid_resets_skip(const SnowidResets *resets, int worker_id,
				   int64 leased_from_ms, int64 id_ms)
{
	for (int i = 0; i < resets->count; i++)
	{
		const SnowidReset *reset = &resets->list[i];

		if (id_ms < reset->until_ms &&
			(reset->new_worker_id != SNOWID_UNSET ||
			 leased_from_ms <= reset->at_ms) &&
			(worker_id == reset->old_worker_id ||
			 (worker_id == reset->new_worker_id && id_ms >= reset->from_ms)))
			return reset->until_ms;
	}
	return 0;
}

static bool
voids_writer(const SnowidReset *reset, const SnowidWriter *writer,
			 int64 generation)
{
	bool is_older = generation < reset->at_ms;

	if (reset->new_worker_id == SNOWID_UNSET)
		return writer->worker_id == reset->old_worker_id && is_older;
	return writer->until_ms <= reset->until_ms &&
		   (writer->worker_id == reset->old_worker_id ||
			(writer->worker_id == reset->new_worker_id &&
			 writer->until_ms > reset->from_ms && is_older));
}

/* The time to follow for an entry in a mark file of that generation. */
int64
snowid_resets_lower_writer(const SnowidResets *resets,
						   const SnowidWriter *writer, int64 generation)
{
	int64 until_ms = writer->until_ms;

	for (int i = 0; i < resets->count; i++)
	{
		if (voids_writer(&resets->list[i], writer, generation))
			until_ms = Min(until_ms, resets->list[i].at_ms);
	}
	return until_ms;
}

static bool
voids_mark(const SnowidReset *reset, SnowidDatabaseMark mark)
{
	int writer_id = snowid_tag_worker_id(mark.tag);

	if (mark.mark_ms > reset->until_ms)
		return false;

	/* A restored mark names nobody.  If it came later, it may be the new ID's. */
	if (writer_id == SNOWID_UNSET)
		return (uint64) reset->system_id == GetSystemIdentifier() &&
			   mark.lsn != InvalidXLogRecPtr && mark.lsn <= (uint64) reset->lsn;

	/* In the margin, a leased ID's mark may come from its next lease. */
	return writer_id == reset->old_worker_id &&
		   (reset->new_worker_id != SNOWID_UNSET ||
			mark.mark_ms <= reset->until_ms - SNOWID_RESET_MARGIN_MS ||
			snowid_tag_has_run(mark.tag, (uint32) reset->run_id));
}

/* The time to follow for a database's mark that another run wrote. */
int64
snowid_resets_lower_mark(const SnowidResets *resets, SnowidDatabaseMark mark)
{
	int64 mark_ms = mark.mark_ms;

	for (int i = 0; i < resets->count; i++)
	{
		if (voids_mark(&resets->list[i], mark))
			mark_ms = Min(mark_ms, resets->list[i].at_ms);
	}
	return mark_ms;
}
