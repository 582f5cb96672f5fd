/*
 * server.c
 *		The server's mark and floor, as its backends share them.
 */
#include "postgres.h"

#include "access/xlog.h"

#include "mark/file.h"
#include "mark/history.h"
#include "mark/resets.h"
#include "mark/server.h"
#include "state/clock.h"
#include "state/core.h"

#define POLL_US 200

void (*snowid_obsolete_mark_hook)(int64 mark_ms);

/*
 * The file's lock is held across a sync, and a wait on an LWLock would ignore
 * statement_timeout.  So waiters poll, less often the longer a sync takes.
 */
static void
pause_for_file(int64 since_us)
{
	snowid_nap(POLL_US + (snowid_monotonic_us() - since_us) / 8,
			   SNOWID_WAIT_MARK);
}

static void
lock_file(SnowidMarkState *state)
{
	int64 since_us = snowid_monotonic_us();

	while (!LWLockConditionalAcquire(&state->file_lock, LW_EXCLUSIVE))
		pause_for_file(since_us);
}

static void
set_mark_and_floor(int64 mark_ms, const SnowidHistory *history)
{
	SnowidShared *shared = snowid_shared();

	SpinLockAcquire(&shared->mark.mutex);
	pg_atomic_write_u64(&shared->floor_ms, mark_ms);
	pg_atomic_write_u64(&shared->mark.mark_ms, mark_ms);
	shared->mark.history = *history;
	SpinLockRelease(&shared->mark.mutex);
}

/* The first call in a run reads the file, whose mark is then the floor. */
int64
snowid_server_mark_ms(void)
{
	SnowidMarkState *state = &snowid_shared()->mark;

	if (unlikely(!pg_atomic_read_u32(&state->file_loaded)))
	{
		lock_file(state);
		if (!pg_atomic_read_u32(&state->file_loaded))
		{
			SnowidHistory history;
			int64 mark_ms = snowid_mark_file_read(&history);

			set_mark_and_floor(mark_ms, &history);
			pg_atomic_exchange_u32(&state->file_loaded, true);
		}
		LWLockRelease(&state->file_lock);
	}
	pg_read_barrier();
	return snowid_atomic_read(&state->mark_ms);
}

/* The file follows at the next ID.  A crash before that repeats this step. */
static void
lower_to(const SnowidReset *reset)
{
	set_mark_and_floor(reset->at_ms,
					   &(SnowidHistory){.reset_ms = reset->at_ms});
}

static void
lower_if_obsolete(const SnowidResets *resets)
{
	int64 mark_ms = snowid_server_mark_ms();
	const SnowidReset *reset = snowid_history_voided_by(resets, mark_ms);

	if (reset == NULL)
		return;
	if (snowid_obsolete_mark_hook != NULL)
		snowid_obsolete_mark_hook(mark_ms);
	lower_to(reset);
}

/*
 * Learn of past resets, before this run's first ID.  The file may be older than
 * one, as on a standby that was made while the primary was ahead.  A standby
 * must look again each time, since more may arrive.
 */
void
snowid_server_load_resets(void)
{
	SnowidMarkState *state = &snowid_shared()->mark;

	if (unlikely(!pg_atomic_read_u32(&state->resets_loaded)))
	{
		bool is_final = !RecoveryInProgress();
		SnowidResets resets = snowid_resets_read();

		(void) snowid_server_mark_ms();
		lock_file(state);
		if (!pg_atomic_read_u32(&state->resets_loaded))
		{
			snowid_resets_publish(&resets);
			lower_if_obsolete(&resets);
			if (is_final)
				snowid_history_reflect(&resets);
			pg_atomic_exchange_u32(&state->resets_loaded, is_final);
		}
		LWLockRelease(&state->file_lock);
	}
	pg_read_barrier();
}

/* The mark, once any write or lowering that was under way has ended. */
int64
snowid_server_settled_mark_ms(void)
{
	SnowidMarkState *state = &snowid_shared()->mark;

	lock_file(state);
	LWLockRelease(&state->file_lock);
	return snowid_server_mark_ms();
}

/* For a reset, which is the last of "resets": start again from its time. */
void
snowid_server_lower(const SnowidResets *resets)
{
	snowid_resets_publish(resets);
	lower_to(&resets->list[resets->count - 1]);
	snowid_history_reflect(resets);
	snowid_restart_counters(snowid_era());
}

/* False, with no change, if a reset has begun since "era". */
bool
snowid_server_raise_floor(uint32 era, int64 floor_ms)
{
	SnowidShared *shared = snowid_shared();
	bool in_time;

	SpinLockAcquire(&shared->mark.mutex);
	in_time = pg_atomic_read_u32(&shared->mark.era) == era;
	if (in_time && floor_ms > snowid_atomic_read(&shared->floor_ms))
		pg_atomic_write_u64(&shared->floor_ms, floor_ms);
	SpinLockRelease(&shared->mark.mutex);
	return in_time;
}

/*
 * Whether it is time to move a mark, so that nobody need wait for it later.
 * A caller pays for its own sync, and so leaves it later than the writer does.
 */
bool
snowid_server_write_due(int64 mark_ms, SnowidNeed need,
						SnowidWriteTiming timing)
{
	int64 sync_ms = snowid_atomic_read(&snowid_shared()->mark.sync_ms);

	return timing != SNOWID_WRITE_IF_UNCOVERED &&
		   snowid_core_write_due(mark_ms, need.needed_ms, need.clock_ms,
								 need.floor_ms,
								 timing == SNOWID_WRITE_EARLY ? sync_ms
															  : sync_ms / 2);
}

static bool
must_write(SnowidNeed need)
{
	return snowid_server_mark_ms() <= need.needed_ms ||
		   snowid_history_unsaved();
}

static bool
should_write(SnowidNeed need, SnowidWriteTiming timing)
{
	return snowid_era() == need.era &&
		   (must_write(need) ||
			snowid_server_write_due(snowid_server_mark_ms(), need, timing));
}

static void
write_file(SnowidMarkState *state, SnowidNeed need)
{
	int64 start_us = snowid_monotonic_us();
	int64 sync_ms = snowid_atomic_read(&state->sync_ms);
	SnowidHistory history = snowid_history_copy();

	/* A fresh reading, since we may have waited long for the lock. */
	int64 mark_ms = snowid_core_mark_target_ms(need.needed_ms,
											   snowid_clock_us() / USECS_PER_MS,
											   need.floor_ms, sync_ms);

	mark_ms = Max(mark_ms, snowid_atomic_read(&state->mark_ms));
	snowid_mark_file_write(mark_ms, &history);

	pg_atomic_write_u64(&state->sync_ms,
						snowid_core_sync_ms(sync_ms,
											snowid_monotonic_us() - start_us));
	pg_atomic_exchange_u64(&state->mark_ms, mark_ms);
	snowid_history_saved(&history);
	pg_atomic_fetch_add_u64(&state->writes, 1);
}

/*
 * Put the file's mark beyond the needed time, unless a reset intervenes.
 * Also move one that still covers it but is due, if nobody else is doing so.
 */
void
snowid_server_advance(SnowidNeed need, SnowidWriteTiming timing)
{
	SnowidMarkState *state = &snowid_shared()->mark;
	int64 since_us = snowid_monotonic_us();

	while (should_write(need, timing))
	{
		if (LWLockConditionalAcquire(&state->file_lock, LW_EXCLUSIVE))
		{
			if (should_write(need, timing))
				write_file(state, need);
			LWLockRelease(&state->file_lock);
		}
		else if (must_write(need))
			pause_for_file(since_us);
		timing = SNOWID_WRITE_IF_UNCOVERED;
	}
}
