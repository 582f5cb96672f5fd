/*
 * lease.c
 *		The leased worker ID, as backends and the lease worker share it.
 *
 * Safety rests on the lease's range of ID time alone: the registry never gives
 * two holders overlapping ranges of one worker ID.  Expiry only stops a member
 * from using an ID that the registry shows as free.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/latch.h"

#include "mark/server.h"
#include "registry/lease.h"
#include "state/clock.h"

/* How long a call waits for the worker, and how often it looks. */
#define PATIENCE_US (3 * USECS_PER_SEC)
#define POLL_US USECS_PER_MS

#define FAILURE_SIZE 512

typedef struct Lease
{
	slock_t mutex;			 /* guards the rest */
	SnowidWorkerRange range; /* all zero when there is none */
	int64 wanted_ms;		 /* a time that a backend waits to have granted */
	int64 patient_until_us;	 /* before this, backends wait out failures too */
	Latch *worker_latch;
	char failure[FAILURE_SIZE]; /* of the last attempt, or empty */
} Lease;

static bool has_worker;

static void
initialize(void *memory)
{
	SpinLockInit(&((Lease *) memory)->mutex);
}

SnowidPart snowid_lease_part = {sizeof(Lease), NULL, initialize};

SnowidWorkerRange
snowid_lease_range(void)
{
	Lease *lease = snowid_shared(&snowid_lease_part);
	SnowidWorkerRange range;

	SpinLockAcquire(&lease->mutex);
	range = lease->range;
	SpinLockRelease(&lease->mutex);
	return range;
}

/* Why the last attempt to reach the registry failed, or NULL. */
char *
snowid_lease_failure(void)
{
	Lease *lease = snowid_shared(&snowid_lease_part);
	char *failure = palloc(FAILURE_SIZE);

	SpinLockAcquire(&lease->mutex);
	memcpy(failure, lease->failure, FAILURE_SIZE);
	SpinLockRelease(&lease->mutex);
	return failure[0] != '\0' ? failure : NULL;
}

/*
 * Ask the worker for a lease that reaches "needed_ms".  False if it has tried
 * and failed; it then retries by itself, and callers need not queue for that.
 */
static bool
ask_worker(int64 needed_ms, int64 now_us)
{
	Lease *lease = snowid_shared(&snowid_lease_part);
	Latch *latch;
	bool failing;
	bool patient;

	SpinLockAcquire(&lease->mutex);
	latch = lease->worker_latch;
	failing = lease->failure[0] != '\0';
	patient = now_us < lease->patient_until_us;
	if (!failing)
		lease->wanted_ms = Max(lease->wanted_ms, needed_ms);
	SpinLockRelease(&lease->mutex);

	if (!failing && latch != NULL)
		SetLatch(latch);
	return !failing || patient;
}

static void
require_worker(void)
{
	if (!has_worker)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("snowid.registry needs snowid to be preloaded"),
				errhint("Add snowid to shared_preload_libraries and restart the server."));
}

static void
report_no_lease(void)
{
	char *failure = snowid_lease_failure();

	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("this server has no lease on a worker ID: %s",
				   failure ? failure : "the registry has not answered"),
			errhint("Check the registry, the range of worker IDs and max_worker_processes. Generation resumes as soon as a lease is granted."));
}

SnowidWorkerRange
snowid_lease_await(int64 needed_ms)
{
	int64 start_us = snowid_monotonic_us();

	require_worker();
	for (int64 now_us = start_us;; now_us = snowid_monotonic_us())
	{
		SnowidWorkerRange range = snowid_lease_range();

		if (now_us < range.expires_us && needed_ms < range.until_ms)
			return range;
		if (now_us - start_us > PATIENCE_US || !ask_worker(needed_ms, now_us))
			report_no_lease();
		snowid_nap(POLL_US, SNOWID_WAIT_LEASE);
	}
}

void
snowid_lease_expect_worker(void)
{
	has_worker = true;
}

void
snowid_lease_attach_worker(void)
{
	Lease *lease = snowid_shared(&snowid_lease_part);
	int64 patient_until_us = snowid_monotonic_us() + PATIENCE_US;

	SpinLockAcquire(&lease->mutex);
	lease->worker_latch = MyLatch;
	lease->patient_until_us = patient_until_us;
	SpinLockRelease(&lease->mutex);
}

int64
snowid_lease_take_wanted_ms(void)
{
	Lease *lease = snowid_shared(&snowid_lease_part);
	int64 wanted_ms;

	SpinLockAcquire(&lease->mutex);
	wanted_ms = lease->wanted_ms;
	lease->wanted_ms = 0;
	SpinLockRelease(&lease->mutex);
	return wanted_ms;
}

void
snowid_lease_publish(SnowidWorkerRange range)
{
	Lease *lease = snowid_shared(&snowid_lease_part);

	SpinLockAcquire(&lease->mutex);
	lease->range = range;
	lease->failure[0] = '\0';
	SpinLockRelease(&lease->mutex);
}

/* The range stays: it is good until it expires. */
void
snowid_lease_publish_failure(const char *failure)
{
	Lease *lease = snowid_shared(&snowid_lease_part);
	char line[FAILURE_SIZE] = {0};

	/* Readers' databases may have any encoding, so keep to plain ASCII. */
	for (size_t i = 0;
		 i < sizeof(line) - 1 && failure[i] != '\0' && failure[i] != '\n'; i++)
		line[i] = IS_HIGHBIT_SET(failure[i]) ? (char) '?' : failure[i];

	SpinLockAcquire(&lease->mutex);
	memcpy(lease->failure, line, sizeof(line));

	/* What was wanted may be the cause, and must not fail the retry too. */
	lease->wanted_ms = 0;
	SpinLockRelease(&lease->mutex);
}

/* Ends the lease, and returns a time that none of its IDs has reached. */
int64
snowid_lease_detach_worker(void)
{
	Lease *lease = snowid_shared(&snowid_lease_part);

	SpinLockAcquire(&lease->mutex);
	lease->range = (SnowidWorkerRange){0};
	lease->wanted_ms = 0;
	lease->worker_latch = NULL;
	SpinLockRelease(&lease->mutex);

	/* The range must be gone before we read the mark; see generator.c. */
	pg_memory_barrier();
	return snowid_server_mark_ms();
}
