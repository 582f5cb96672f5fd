/*
 * worker.c
 *		The background worker that claims, renews and releases this server's
 *		worker ID.  It starts when recovery ends, so a standby holds none.
 */
#include "postgres.h"

#include <unistd.h>

#include "fmgr.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "postmaster/postmaster.h"
#include "storage/latch.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "mark/server.h"
#include "registry/client.h"
#include "registry/lease.h"
#include "registry/worker.h"
#include "state/clock.h"
#include "state/settings.h"

#define RENEWALS_PER_LEASE 10
#define MAX_RETRY_MS 500
#define CLAIM_TIMEOUT_MS 10000
#define RELEASE_TIMEOUT_MS 1000

/* A smart shutdown of the registry waits for our next visit. */
#define MAX_SLEEP_MS 6000

/* A backend that borrows further than this asks for more. */
#define MAX_DRIFT_COVERED_MS 60000

/*
 * Times travel as Unix milliseconds, which no DateStyle can garble.  A registry
 * of 1.0 lets client_min_messages hide the warning that a grant may be lost.
 */
static const char *const claim_query =
	"SELECT worker_id,"
	" pg_catalog.numeric_mul(EXTRACT(epoch FROM ids_from), 1000)::bigint,"
	" pg_catalog.numeric_mul(EXTRACT(epoch FROM ids_until), 1000)::bigint,"
	" pg_catalog.set_config('client_min_messages', 'warning', true)"
	" FROM snowid_registry.claim($1, $2, $3, $4, $5,"
	" pg_catalog.to_timestamp(pg_catalog.float8div($6, 1000)), $7)";
static const char *const release_query =
	"SELECT snowid_registry.release($1,"
	" pg_catalog.to_timestamp(pg_catalog.float8div($2, 1000)))";

/*
 * A token proves to the registry that a lease is ours.  It is this secret mixed
 * with the mark file's generation.  The postmaster draws the secret and never
 * stores it, so no clone has it, while the server keeps its lease if a backend
 * crashes.  The generation keeps it from going back to a lease that it has
 * released, or whose IDs the mark no longer covers after a reset.
 */
static uint64 secret[2];
static char token[2 * sizeof(secret) + 1]; /* empty until the first claim */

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

	if (!pg_strong_random(secret, sizeof(secret)))
		elog(ERROR, "could not generate a random number");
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

PG_FUNCTION_INFO_V1(snowid_own_holder_name);
Datum
snowid_own_holder_name(PG_FUNCTION_ARGS)
{
	PG_RETURN_TEXT_P(cstring_to_text(holder_name()));
}

static int64
renewal_interval_ms(void)
{
	return snowid_settings.registry_lease_s * MSECS_PER_SECOND /
		   RENEWALS_PER_LEASE;
}

static void
make_token(void)
{
	uint64 mixed[] = {secret[0],
					  secret[1] + snowid_server_writers().generation};

	hex_encode((const char *) mixed, sizeof(mixed), token);
}

/* Where the IDs of the next while may start, if a burst borrows all it may. */
static int64
id_time_ms(SnowidWorkerRange held)
{
	int64 wanted_ms = snowid_lease_take_wanted_ms();
	int64 mark_ms = snowid_server_mark_ms();
	int64 borrowed_ms = snowid_believed_us() / USECS_PER_MS +
						Min(snowid_settings.max_drift_ms, MAX_DRIFT_COVERED_MS);

	return Max(Max(mark_ms, wanted_ms), Max(held.from_ms, borrowed_ms));
}

/* Claim a lease, or renew our token's.  Returns any failure. */
static const char *
claim(void)
{
	/* An outage may begin just before a renewal, and end just after a retry. */
	int64 duration_ms = renewal_interval_ms() * (RENEWALS_PER_LEASE + 2);
	int64 start_us = snowid_monotonic_us();
	SnowidWorkerRange held = snowid_lease_range();
	bool first_claim = held.expires_us == 0;
	const char *parameters[] = {holder_name(),
								psprintf(INT64_FORMAT " ms", duration_ms),
								number(snowid_settings.registry_min_worker_id),
								number(snowid_settings.registry_max_worker_id),
								token,
								number(id_time_ms(held) + duration_ms),
								first_claim ? "true" : "false"};
	int64 reply[3];
	const char *failure =
		snowid_registry_call(claim_query, lengthof(parameters), parameters,
							 lengthof(reply), reply, CLAIM_TIMEOUT_MS);
	SnowidWorkerRange range;

	if (failure != NULL)
		return failure;

	range = (SnowidWorkerRange){(int) reply[0], reply[1], reply[2],
								start_us + duration_ms * USECS_PER_MS};
	snowid_lease_publish(range);
	if (first_claim || range.worker_id != held.worker_id)
		ereport(LOG, errmsg("snowid leased worker ID %d", range.worker_id));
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

static void
release(int64 used_until_ms)
{
	const char *parameters[] = {token, number(used_until_ms)};
	const char *failure;

	if (token[0] == '\0')
		return;

	/* The release may arrive late, and must not end our next lease. */
	snowid_server_end_generation();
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
	const char *failure;

	/* A claim for a mark that is about to go would spoil another worker ID. */
	if (snowid_server_may_be_lowered())
		return MAX_RETRY_MS;
	if (token[0] == '\0')
		make_token();

	if (snowid_settings.worker_id == SNOWID_UNSET)
		failure = claim();
	else
	{
		failure = "snowid.worker_id and snowid.registry are both set";
		snowid_registry_hang_up();
	}
	if (failure == NULL)
		return Min(renewal_interval_ms(), MAX_SLEEP_MS);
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
	snowid_lease_attach_worker();

	while (!ShutdownRequestPending)
	{
		int64 sleep_ms = keep_lease();

		MemoryContextReset(scratch);

		/* Waiting for the registry may have swallowed a signal's wake-up. */
		if (!ShutdownRequestPending && !ConfigReloadPending)
			snowid_registry_sleep(sleep_ms);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
		if (ConfigReloadPending)
		{
			ConfigReloadPending = false;
			ProcessConfigFile(PGC_SIGHUP);
		}
	}
	release(snowid_lease_detach_worker());
	snowid_registry_hang_up();

	/* Not 0, so that the postmaster restarts us after a stray SIGTERM. */
	proc_exit(1);
}
