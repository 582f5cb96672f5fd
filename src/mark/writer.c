/*
 * writer.c
 *		The background worker that keeps the mark file ahead.
 *
 * It only saves callers a wait for the disk.  If it is late, or no worker slot
 * is free, they write the file themselves.  It starts when use recurs, and stays
 * for a few times the gap between uses, so that an idle server writes nothing.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "storage/latch.h"
#include "tcop/tcopprot.h"

#include "base/compat.h"
#include "mark/server.h"
#include "mark/writer.h"
#include "state/clock.h"
#include "state/core.h"

/* Rarer use than this pays for its own sync. */
#define MAX_GAP_US (30 * USECS_PER_SEC)

#define GAPS_TO_STAY 3
#define MIN_STAY_US (2 * USECS_PER_SEC)
#define RETRY_US USECS_PER_SEC
#define POLL_MS (SNOWID_HEADROOM_MS / 20)

static void
request_writer(void)
{
	BackgroundWorker worker = {
		.bgw_name = "snowid mark writer",
		.bgw_type = "snowid mark writer",
		.bgw_library_name = "snowid",
		.bgw_function_name = "snowid_mark_writer_main",
		.bgw_flags = BGWORKER_SHMEM_ACCESS,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = BGW_NEVER_RESTART,
	};

	(void) RegisterDynamicBackgroundWorker(&worker, NULL);
}

/* Call whenever a mark is due.  Returns whether the writer is running. */
bool
snowid_keep_mark_writer(void)
{
	SnowidMarkState *state = &snowid_shared()->mark;
	int64 now_us = snowid_monotonic_us();
	int64 gap_us;
	bool running;
	bool request = false;

	SpinLockAcquire(&state->mutex);
	gap_us = now_us - state->last_use_us;
	running = state->writer_running;
	if (state->last_use_us != 0 && gap_us < MAX_GAP_US)
	{
		state->writer_wanted_until_us =
			Max(state->writer_wanted_until_us,
				now_us + MIN_STAY_US + GAPS_TO_STAY * gap_us);
		request = !running && now_us - state->writer_requested_us > RETRY_US;
	}
	if (request)
		state->writer_requested_us = now_us;
	state->last_use_us = now_us;
	SpinLockRelease(&state->mutex);

	if (request)
		request_writer();
	return running;
}

/* Returns the old value. */
static bool
set_running(bool running)
{
	SnowidMarkState *state = &snowid_shared()->mark;
	bool was_running;

	SpinLockAcquire(&state->mutex);
	was_running = state->writer_running;
	state->writer_running = running;
	SpinLockRelease(&state->mutex);
	return was_running;
}

static void
step_down(int code, Datum unused)
{
	/* After an error we hold the file's lock, whose segment is about to go. */
	LWLockReleaseAll();
	(void) set_running(false);
}

static bool
is_wanted(void)
{
	SnowidMarkState *state = &snowid_shared()->mark;
	int64 until_us;

	SpinLockAcquire(&state->mutex);
	until_us = state->writer_wanted_until_us;
	SpinLockRelease(&state->mutex);

	/* Callers report less often when a slow disk has widened the headroom. */
	return snowid_monotonic_us() <
		   until_us + SNOWID_SYNCS_OF_HEADROOM *
						  snowid_atomic_read(&state->sync_ms) * USECS_PER_MS;
}

static void
keep_ahead(void)
{
	SnowidNeed need = {.era = snowid_era()};

	if (snowid_era_is_reset(need.era))
		return;
	need.floor_ms = snowid_atomic_read(&snowid_shared()->floor_ms);
	need.clock_ms = snowid_clock_us() / USECS_PER_MS;
	need.needed_ms = snowid_latest_tick_ms();
	need.needed_ms = Max(need.needed_ms, need.clock_ms);
	snowid_server_advance(need, SNOWID_WRITE_EARLY);
}

void
snowid_mark_writer_main(Datum unused)
{
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();

	if (set_running(true))
		return;
	before_shmem_exit(step_down, (Datum) 0);

	while (is_wanted())
	{
		keep_ahead();
		(void) WaitLatch(MyLatch,
						 WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
						 POLL_MS, PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
}
