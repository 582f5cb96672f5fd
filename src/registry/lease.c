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

#include "registry/lease.h"
#include "state/clock.h"

/* How long a call waits for the worker, and how often it looks. */
#define PATIENCE_US (3 * USECS_PER_SEC)
#define POLL_US USECS_PER_MS

/* Set in the postmaster, and inherited. */
static bool worker_expected;

SnowidWorkerRange
snowid_lease_range(void)
{
	SnowidLease *lease = &snowid_shared()->lease;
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
	SnowidLease *lease = &snowid_shared()->lease;
	char *failure = palloc(SNOWID_FAILURE_SIZE);

	SpinLockAcquire(&lease->mutex);
	memcpy(failure, lease->failure, SNOWID_FAILURE_SIZE);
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
	SnowidLease *lease = &snowid_shared()->lease;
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

SnowidWorkerRange
snowid_lease_await(int64 needed_ms)
{
	int64 start_us = snowid_monotonic_us();
	char *failure;

	if (!worker_expected)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("snowid.registry needs snowid to be preloaded"),
				errhint("Add snowid to shared_preload_libraries and restart the server."));

	for (int64 now_us = start_us;; now_us = snowid_monotonic_us())
	{
		SnowidWorkerRange range = snowid_lease_range();

		if (now_us < range.expires_us && needed_ms < range.until_ms)
			return range;
		if (now_us - start_us > PATIENCE_US || !ask_worker(needed_ms, now_us))
			break;
		snowid_nap(POLL_US, SNOWID_WAIT_LEASE);
	}

	failure = snowid_lease_failure();
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("this server has no lease on a worker ID: %s",
				   failure ? failure : "the registry has not answered"),
			errhint("Check the registry, the clock and max_worker_processes. Generation resumes as soon as a lease is granted."));
	pg_unreachable();
}

void
snowid_lease_expect_worker(void)
{
	worker_expected = true;
}

/* Returns whether an earlier worker in this run withdrew its range. */
bool
snowid_lease_attach_worker(void)
{
	SnowidLease *lease = &snowid_shared()->lease;
	int64 patient_until_us = snowid_monotonic_us() + PATIENCE_US;
	bool released;

	SpinLockAcquire(&lease->mutex);
	lease->worker_latch = MyLatch;
	lease->patient_until_us = patient_until_us;
	released = lease->released;
	SpinLockRelease(&lease->mutex);
	return released;
}

int64
snowid_lease_take_wanted_ms(void)
{
	SnowidLease *lease = &snowid_shared()->lease;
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
	SnowidLease *lease = &snowid_shared()->lease;

	SpinLockAcquire(&lease->mutex);
	lease->range = range;
	lease->failure[0] = '\0';
	SpinLockRelease(&lease->mutex);
}

/* The range stays: it is good until it expires. */
void
snowid_lease_publish_failure(const char *failure)
{
	SnowidLease *lease = &snowid_shared()->lease;
	char line[SNOWID_FAILURE_SIZE] = {0};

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

void
snowid_lease_withdraw(void)
{
	SnowidLease *lease = &snowid_shared()->lease;

	SpinLockAcquire(&lease->mutex);
	lease->range = (SnowidWorkerRange){0};
	lease->worker_latch = NULL;
	lease->released = true;
	SpinLockRelease(&lease->mutex);

	/* The caller reads the mark next; see snowid_generate_run(). */
	pg_memory_barrier();
}
