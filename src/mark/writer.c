/*
 * writer.c
 *		The background worker that keeps the mark file ahead.
 *
 * It only saves callers a wait for the disk.  If it is late or absent, they
 * write the file themselves.  It starts when use recurs, and stays for a few
 * times the gap between uses, so that an idle server writes nothing.  It never
 * keeps the last worker slot, which replication may need.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/latch.h"
#include "storage/proc.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"

#include "base/compat.h"
#include "core/steps.h"
#include "mark/server.h"
#include "mark/writer.h"
#include "state/clock.h"
#include "state/counters.h"

/* Rarer use than this pays for its own sync. */
#define MAX_GAP_US (30 * USECS_PER_SEC)

#define GAPS_TO_STAY 3
#define MIN_STAY_US (2 * USECS_PER_SEC)
#define RETRY_US USECS_PER_SEC
#define POLL_MS (SNOWID_HEADROOM_MS / 20)
#define POLLS_PER_COUNT 10

/* The times are the monotonic clock's. */
typedef struct WriterState
{
	slock_t mutex; /* guards the rest */
	bool running;
	int worker_id; /* of the last use */
	int64 last_use_us;
	int64 requested_us;
	int64 wanted_until_us;
} WriterState;

static void
initialize(void *memory)
{
	SpinLockInit(&((WriterState *) memory)->mutex);
}

SnowidPart snowid_writer_part = {sizeof(WriterState), NULL, initialize};

/* PostgreSQL keeps the slots to itself, so count the processes that have one. */
static int
free_worker_slots(void)
{
	int slots = max_worker_processes;

	for (int i = 0; i < MaxBackends; i++)
	{
		const PGPROC *process = &ProcGlobal->allProcs[i];
		int pid = process->pid;

		if (process->procgloballist == &ProcGlobal->bgworkerFreeProcs &&
			pid != 0 && GetBackgroundWorkerTypeByPid(pid) != NULL)
			slots--;
	}
	return slots;
}

/* It connects to no database.  The flag only lets pg_stat_activity show it. */
static void
request_writer(void)
{
	BackgroundWorker worker = {
		.bgw_name = "snowid mark writer",
		.bgw_type = "snowid mark writer",
		.bgw_library_name = "snowid",
		.bgw_function_name = "snowid_mark_writer_main",
		.bgw_flags =
			BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = BGW_NEVER_RESTART,
	};

	if (free_worker_slots() > 1)
		(void) RegisterDynamicBackgroundWorker(&worker, NULL);
}

/* Call whenever a mark is due.  Returns whether the writer is running. */
bool
snowid_keep_mark_writer(int worker_id)
{
	WriterState *state = snowid_shared(&snowid_writer_part);
	int64 now_us = snowid_monotonic_us();
	int64 gap_us;
	bool running;
	bool request = false;

	SpinLockAcquire(&state->mutex);
	gap_us = now_us - state->last_use_us;
	running = state->running;
	if (state->last_use_us != 0 && gap_us < MAX_GAP_US)
	{
		state->wanted_until_us =
			Max(state->wanted_until_us,
				now_us + MIN_STAY_US + GAPS_TO_STAY * gap_us);
		request = !running && now_us - state->requested_us > RETRY_US;
	}
	if (request)
		state->requested_us = now_us;
	state->last_use_us = now_us;
	state->worker_id = worker_id;
	SpinLockRelease(&state->mutex);

	if (request)
		request_writer();
	return running;
}

/* Returns the old value. */
static bool
set_running(bool running)
{
	WriterState *state = snowid_shared(&snowid_writer_part);
	bool was_running;

	SpinLockAcquire(&state->mutex);
	was_running = state->running;
	state->running = running;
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

/* False if the writer is no longer wanted. */
static bool
keep_ahead(void)
{
	WriterState *state = snowid_shared(&snowid_writer_part);
	SnowidServer *server = snowid_server();
	SnowidNeed need = {0};
	int64 until_us;

	SpinLockAcquire(&state->mutex);
	until_us = state->wanted_until_us;
	need.worker_id = state->worker_id;
	SpinLockRelease(&state->mutex);

	/* Callers report less often when a slow disk has widened the headroom. */
	until_us += SNOWID_SYNCS_OF_HEADROOM *
				snowid_atomic_read(&server->sync_ms) * USECS_PER_MS;
	if (snowid_monotonic_us() >= until_us)
		return false;

	need.floor_ms = snowid_atomic_read(&server->floor_ms);
	need.clock_ms = snowid_clock_us() / USECS_PER_MS;
	need.needed_ms = snowid_latest_tick_ms();
	need.needed_ms = Max(need.needed_ms, need.clock_ms);
	snowid_server_advance(&need, SNOWID_WRITE_EARLY);
	return true;
}

void
snowid_mark_writer_main(Datum unused)
{
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);

	if (set_running(true))
		return;
	before_shmem_exit(step_down, (Datum) 0);

	for (uint64 polls = 0; keep_ahead(); polls++)
	{
		if (polls % POLLS_PER_COUNT == 0 && free_worker_slots() <= 0)
			break;
		(void) WaitLatch(MyLatch,
						 WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
						 POLL_MS, PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
		if (ConfigReloadPending)
		{
			ConfigReloadPending = false;
			ProcessConfigFile(PGC_SIGHUP);
		}
	}
}
