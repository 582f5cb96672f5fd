/*
 * history.c
 *		Which worker IDs have been used how far ahead.
 *
 * A reset must retire each configured worker ID that made IDs in the future,
 * and go on with one that is safe.  On a busy server even a new one makes some,
 * between the reload that sets it and the reset.  It is safe all the same if we
 * know from what time on, for then it can skip those times when they come.
 *
 * Leased worker IDs are left out: the registry knows their times.
 */
#include "postgres.h"

#include "mark/history.h"
#include "state/settings.h"
#include "state/shared.h"

/* The entry for a worker ID, made if need be in place of the stalest. */
static SnowidWorkerUse *
use_of(SnowidMarkState *state, int worker_id)
{
	SnowidWorkerUse *uses = state->history.uses;
	SnowidWorkerUse *stalest = uses;

	for (int i = 0; i < SNOWID_REMEMBERED_WORKERS; i++)
	{
		if (uses[i].until_ms != 0 && uses[i].worker_id == worker_id)
			return &uses[i];
		if (uses[i].until_ms < stalest->until_ms)
			stalest = &uses[i];
	}
	*stalest =
		(SnowidWorkerUse){.worker_id = worker_id, .far_from_ms = PG_INT64_MAX};
	return stalest;
}

static bool
another_reaches(const SnowidHistory *history, int worker_id, int64 ms)
{
	for (int i = 0; i < SNOWID_REMEMBERED_WORKERS; i++)
	{
		if (history->uses[i].worker_id != worker_id &&
			history->uses[i].until_ms > ms)
			return true;
	}
	return false;
}

static void
note(int worker_id, int64 id_ms, int64 clock_ms, bool seen_from_start)
{
	SnowidMarkState *state = &snowid_shared()->mark;
	int64 far_ms = clock_ms + snowid_ordinary_lead_ms();
	SnowidWorkerUse *use;

	if (snowid_uses_registry())
		return;

	SpinLockAcquire(&state->mutex);
	use = use_of(state, worker_id);
	use->until_ms = Max(use->until_ms, id_ms + 1);
	if (id_ms <= far_ms)
		use->near_until_ms = Max(use->near_until_ms, id_ms + 1);
	else
	{
		/* If no other worker ID explains the lead, this one may have made it. */
		int64 from_ms = seen_from_start && another_reaches(&state->history,
														   worker_id, far_ms)
							? id_ms
							: 0;

		state->history_unsaved |= from_ms < use->far_from_ms;
		use->far_from_ms = Min(use->far_from_ms, from_ms);
	}
	SpinLockRelease(&state->mutex);
}

/* Before this server makes an ID with that time. */
void
snowid_history_note(int worker_id, int64 id_ms, int64 clock_ms)
{
	note(worker_id, id_ms, clock_ms, true);
}

/* On meeting another run's mark.  If it names no writer, suspect "worker_id". */
void
snowid_history_inherit(SnowidDatabaseMark mark, int worker_id, int64 clock_ms)
{
	int writer_id = snowid_tag_worker_id(mark.tag);

	if (writer_id == SNOWID_UNSET)
		note(worker_id, mark.mark_ms - 1, clock_ms, true);
	else
		note(writer_id, mark.mark_ms - 1, clock_ms, false);
}

SnowidHistory
snowid_history_copy(void)
{
	SnowidMarkState *state = &snowid_shared()->mark;
	SnowidHistory history;

	SpinLockAcquire(&state->mutex);
	history = state->history;
	SpinLockRelease(&state->mutex);
	return history;
}

/*
 * Whether a far use must reach the file before its ID is made.  A caller that
 * has just noted that use sees the flag, so this needs no lock.
 */
bool
snowid_history_unsaved(void)
{
	return *(volatile bool *) &snowid_shared()->mark.history_unsaved;
}

void
snowid_history_saved(const SnowidHistory *history)
{
	SnowidMarkState *state = &snowid_shared()->mark;

	SpinLockAcquire(&state->mutex);
	state->history_unsaved = false;
	for (int i = 0; i < SNOWID_REMEMBERED_WORKERS; i++)
	{
		const SnowidWorkerUse *use = &state->history.uses[i];

		state->history_unsaved |=
			use->worker_id != history->uses[i].worker_id ||
			use->far_from_ms != history->uses[i].far_from_ms;
	}
	SpinLockRelease(&state->mutex);
}

/* The marks written from now on follow these resets, which must not void them. */
void
snowid_history_reflect(const SnowidResets *resets)
{
	SnowidMarkState *state = &snowid_shared()->mark;

	SpinLockAcquire(&state->mutex);
	for (int i = 0; i < resets->count; i++)
		state->history.reset_ms =
			Max(state->history.reset_ms, resets->list[i].at_ms);
	SpinLockRelease(&state->mutex);
}

/* Whether "resets" keep a worker ID from repeating what it made after "at_ms". */
static bool
is_guarded(const SnowidWorkerUse *use, const SnowidResets *resets, int64 at_ms)
{
	if (use->until_ms <= at_ms)
		return true;
	for (int i = 0; i < resets->count; i++)
	{
		const SnowidReset *reset = &resets->list[i];

		if (use->until_ms <= reset->until_ms &&
			(use->worker_id == reset->old_worker_id ||
			 (use->worker_id == reset->new_worker_id &&
			  use->near_until_ms <= at_ms &&
			  use->far_from_ms >= reset->from_ms)))
			return true;
	}
	return false;
}

/* The reset that has made the file's mark obsolete, or NULL. */
const SnowidReset *
snowid_history_voided_by(const SnowidResets *resets, int64 mark_ms)
{
	SnowidHistory history = snowid_history_copy();

	for (int i = resets->count - 1; i >= 0; i--)
	{
		const SnowidReset *reset = &resets->list[i];
		bool voids = history.reset_ms < reset->at_ms &&
					 reset->at_ms < mark_ms && mark_ms <= reset->until_ms;

		for (int k = 0; k < SNOWID_REMEMBERED_WORKERS; k++)
			voids = voids && is_guarded(&history.uses[k], resets, reset->at_ms);
		if (voids)
			return reset;
	}
	return NULL;
}
