/*
 * worker.c
 *		The background worker that claims, renews and releases this server's
 *		worker ID.  It starts when recovery ends, so a standby holds none.
 */
#include "postgres.h"

#include <unistd.h>

#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "postmaster/postmaster.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "mark/mark.h"
#include "registry/client.h"
#include "registry/lease.h"
#include "registry/worker.h"
#include "state/clock.h"
#include "state/core.h"
#include "state/settings.h"

#define RENEWALS_PER_LEASE 10
#define MAX_RETRY_MS 500
#define CLAIM_TIMEOUT_MS 10000
#define RELEASE_TIMEOUT_MS 1000

/* A backend that borrows further than this asks for more. */
#define MAX_DRIFT_COVERED_MS 60000

/* Times travel as Unix milliseconds, which no DateStyle can garble. */
static const char *const claim_query =
	"SELECT worker_id,"
	" pg_catalog.numeric_mul(EXTRACT(epoch FROM ids_from), 1000)::bigint,"
	" pg_catalog.numeric_mul(EXTRACT(epoch FROM ids_until), 1000)::bigint"
	" FROM snowid_registry.claim($1, $2, $3, $4, $5,"
	" pg_catalog.to_timestamp(pg_catalog.float8div($6, 1000)), $7)";
static const char *const release_query =
	"SELECT snowid_registry.release($1,"
	" pg_catalog.to_timestamp(pg_catalog.float8div($2, 1000)))";

/*
 * Proves to the registry that a lease is ours.  It is drawn in the postmaster
 * and never stored, so it outlives a backend's crash but no clone has it.
 */
static char token[33];

static void
draw_token(void)
{
	char bytes[16];

	if (!pg_strong_random(bytes, sizeof(bytes)))
		elog(ERROR, "could not generate a random number");
	hex_encode(bytes, sizeof(bytes), token);
}

void
snowid_register_lease_worker(void)
{
	BackgroundWorker worker = {
		.bgw_name = "snowid lease worker",
		.bgw_type = "snowid lease worker",
		.bgw_library_name = "snowid",
		.bgw_function_name = "snowid_lease_worker_main",
		.bgw_flags = BGWORKER_SHMEM_ACCESS,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = 1,
	};

	draw_token();
	snowid_lease_expect_worker();
	RegisterBackgroundWorker(&worker);
}

static char *
number(int64 value)
{
	return psprintf(INT64_FORMAT, value);
}

static char *
holder_name(void)
{
	char host[256] = {0};

	if (gethostname(host, sizeof(host) - 1) != 0)
		elog(ERROR, "could not get the host name: %m");
	return psprintf("%s:%d", host, PostPortNumber);
}

static int64
renewal_interval_ms(void)
{
	return snowid_settings.registry_lease_s * MSECS_PER_SECOND /
		   RENEWALS_PER_LEASE;
}

/* The ID time to ask for: enough to last "duration_ms" at any load. */
static int64
wanted_until_ms(SnowidWorkerRange held, int64 duration_ms)
{
	int64 mark_ms = snowid_server_mark_ms();
	int64 wanted_ms = snowid_lease_take_wanted_ms();
	int64 floor_ms = snowid_atomic_read(&snowid_shared()->floor_ms);
	int64 clock_ms = snowid_clock_us() / USECS_PER_MS;

	return snowid_core_target_ms(Max(mark_ms, wanted_ms),
								 clock_ms + Min(snowid_settings.max_drift_ms,
												MAX_DRIFT_COVERED_MS),
								 Max(floor_ms, held.from_ms), duration_ms);
}

/* Claim a lease, or renew our token's.  Returns any failure. */
static const char *
claim(void)
{
	SnowidWorkerRange held = snowid_lease_range();
	bool first_claim = held.expires_us == 0;

	/* An outage may begin just before a renewal, and end just after a retry. */
	int64 duration_ms = renewal_interval_ms() * (RENEWALS_PER_LEASE + 2);
	int64 start_us = snowid_monotonic_us();
	const char *parameters[] = {holder_name(),
								psprintf(INT64_FORMAT " ms", duration_ms),
								number(snowid_settings.registry_min_worker_id),
								number(snowid_settings.registry_max_worker_id),
								token,
								number(wanted_until_ms(held, duration_ms)),
								first_claim ? "true" : "false"};
	int64 reply[3];
	const char *failure =
		snowid_registry_call(claim_query, lengthof(parameters), parameters,
							 lengthof(reply), reply, CLAIM_TIMEOUT_MS);

	if (failure != NULL)
		return failure;

	snowid_lease_publish((SnowidWorkerRange){(int) reply[0], reply[1], reply[2],
											 start_us +
												 duration_ms * USECS_PER_MS});
	if (first_claim || reply[0] != held.worker_id)
		ereport(LOG, errmsg("snowid leased worker ID %d", (int) reply[0]));
	return NULL;
}

/* Retries are frequent, so only a new cause is logged. */
static void
report_failure(const char *failure)
{
	const char *before = snowid_lease_failure();
	const char *after;

	snowid_lease_publish_failure(failure);
	after = snowid_lease_failure();
	if (before == NULL || strcmp(before, after) != 0)
		ereport(LOG, errmsg("snowid could not lease a worker ID: %s", after));
}

/* Give back the worker ID, with all the time that no ID has reached. */
static void
release(void)
{
	const char *parameters[2] = {token};
	const char *failure;

	snowid_lease_withdraw();
	parameters[1] = number(snowid_server_mark_ms());
	failure = snowid_registry_call(release_query, lengthof(parameters),
								   parameters, 0, NULL, RELEASE_TIMEOUT_MS);
	if (failure != NULL)
		ereport(LOG,
				errmsg("snowid could not release its worker ID: %s", failure),
				errdetail("The lease will expire by itself."));
}

/* Returns how long to sleep before the next attempt. */
static int64
keep_lease(void)
{
	const char *failure =
		snowid_settings.worker_id != SNOWID_UNSET
			? "snowid.worker_id and snowid.registry are both set"
			: claim();

	if (failure == NULL)
		return renewal_interval_ms();
	if (!ShutdownRequestPending)
		report_failure(failure);
	return Min(renewal_interval_ms(), MAX_RETRY_MS);
}

void
snowid_lease_worker_main(Datum unused)
{
	MemoryContext scratch =
		AllocSetContextCreate(TopMemoryContext, "snowid lease",
							  ALLOCSET_SMALL_SIZES);

	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
	BackgroundWorkerUnblockSignals();
	MemoryContextSwitchTo(scratch);

	/* Its release may still be on the way, and must not end our new lease. */
	if (snowid_lease_attach_worker())
		draw_token();

	while (!ShutdownRequestPending)
	{
		int64 sleep_ms = keep_lease();

		MemoryContextReset(scratch);

		/* Waiting for the registry may have swallowed a signal's wake-up. */
		if (!ShutdownRequestPending && !ConfigReloadPending)
			(void) WaitLatch(MyLatch,
							 WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
							 sleep_ms, PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
		if (ConfigReloadPending)
		{
			ConfigReloadPending = false;
			ProcessConfigFile(PGC_SIGHUP);
		}
	}
	release();

	/* Not 0, so that the postmaster restarts us after a stray SIGTERM. */
	proc_exit(1);
}
