/*
 * lease.c
 *		The leased worker ID, as backends and the lease worker share it.
 *
 * Safety rests on the lease's range of ID time alone: the registry never gives
 * two holders overlapping ranges of one worker ID.  Expiry only stops a member
 * from using an ID that the registry shows as free.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "miscadmin.h"
#include "storage/ipc.h"
#include "utils/builtins.h"

#include "mark/mark.h"
#include "registry/lease.h"
#include "state/clock.h"

/* How long a call waits for the worker, and how often it looks. */
#define PATIENCE_US (3 * USECS_PER_SEC)
#define POLL_US USECS_PER_MS

/* Starting afresh takes a release and a claim, perhaps after a renewal. */
#define AFRESH_PATIENCE_US (15 * USECS_PER_SEC)

/*
 * The current lease's token, under the lease's spinlock.  It is never stored,
 * so no clone has it.  It has a mapping of its own, which a backend's crash
 * does not reset: the server then keeps its lease, and does not go back to one
 * that it had given up.
 */
static SnowidToken *current_token;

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

static void
require_worker(void)
{
	if (current_token == NULL)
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

/* The caller holds the spinlock. */
static void
give_up(SnowidLease *lease, int64 used_until_ms)
{
	if (current_token->hex[0] != '\0')
		lease->release = (SnowidRelease){*current_token, used_until_ms};
	current_token->hex[0] = '\0';
	lease->range = (SnowidWorkerRange){0};
	lease->wanted_ms = 0;
}

static void
report_no_fresh_lease(const char *failure)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("could not lease a worker ID for the present: %s",
				   failure ? failure : "the registry has not answered"),
			errhint("Check the registry, or widen the range of worker IDs, and try again."));
}

static void
settle_for_any_range(int code, Datum unused)
{
	SnowidLease *lease = &snowid_shared()->lease;

	SpinLockAcquire(&lease->mutex);
	lease->afresh = false;
	SpinLockRelease(&lease->mutex);
}

/*
 * Exchange the lease, whose IDs are all before "used_until_ms", for one that
 * starts no later than the present.  After an error the worker claims as usual,
 * so that the server can go on as it was.
 *
 * The caller holds generation off, and lowers the marks only afterwards.
 * A lease that outlived that, through a crash or a shutdown, would have its
 * times used or given back a second time.
 */
void
snowid_lease_start_afresh(int64 used_until_ms)
{
	SnowidLease *lease = &snowid_shared()->lease;
	int64 start_us = snowid_monotonic_us();
	char *failure = snowid_lease_failure();

	/* During an outage, the lease that we have is all that keeps us going. */
	require_worker();
	if (failure != NULL && start_us < snowid_lease_range().expires_us)
		report_no_fresh_lease(failure);

	SpinLockAcquire(&lease->mutex);
	give_up(lease, used_until_ms);
	lease->afresh = true;
	lease->failure[0] = '\0';
	SpinLockRelease(&lease->mutex);

	PG_ENSURE_ERROR_CLEANUP(settle_for_any_range, (Datum) 0);
	while (snowid_lease_range().expires_us == 0)
	{
		int64 now_us = snowid_monotonic_us();

		if (now_us - start_us > AFRESH_PATIENCE_US || !ask_worker(0, now_us))
			report_no_fresh_lease(snowid_lease_failure());
		snowid_nap(POLL_US, SNOWID_WAIT_LEASE);
	}
	PG_END_ENSURE_ERROR_CLEANUP(settle_for_any_range, (Datum) 0);
}

/*
 * The worker cannot read the record of resets, and so may have claimed for the
 * mark that is about to go.  Or the lease has outlived a backend's crash, and
 * has been used up to that mark.
 */
static void
leave_with_mark(int64 mark_ms)
{
	snowid_lease_give_up(mark_ms);
	(void) ask_worker(0, 0);
}

void
snowid_lease_expect_worker(void)
{
	snowid_obsolete_mark_hook = leave_with_mark;
	current_token = mmap(NULL, sizeof(SnowidToken), PROT_READ | PROT_WRITE,
						 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (current_token == MAP_FAILED)
		ereport(FATAL, errcode(ERRCODE_OUT_OF_MEMORY),
				errmsg("could not map memory for snowid's lease: %m"));
}

void
snowid_lease_attach_worker(void)
{
	SnowidLease *lease = &snowid_shared()->lease;
	int64 patient_until_us = snowid_monotonic_us() + PATIENCE_US;

	SpinLockAcquire(&lease->mutex);
	lease->worker_latch = MyLatch;
	lease->patient_until_us = patient_until_us;
	SpinLockRelease(&lease->mutex);
}

static SnowidToken
draw_token(void)
{
	SnowidToken token = {0};
	char bytes[sizeof(token.hex) / 2];

	if (!pg_strong_random(bytes, sizeof(bytes)))
		elog(ERROR, "could not generate a random number");
	hex_encode(bytes, sizeof(bytes), token.hex);
	return token;
}

/* A token serves one lease, so that a late release cannot end the next. */
SnowidLeaseRequest
snowid_lease_take_request(void)
{
	SnowidLease *lease = &snowid_shared()->lease;
	SnowidToken unused = draw_token();
	SnowidLeaseRequest request;

	SpinLockAcquire(&lease->mutex);
	if (current_token->hex[0] == '\0')
		*current_token = unused;
	request = (SnowidLeaseRequest){lease->release, *current_token, lease->range,
								   lease->wanted_ms, lease->afresh};
	lease->release = (SnowidRelease){0};
	lease->wanted_ms = 0;
	SpinLockRelease(&lease->mutex);
	return request;
}

/* False if the lease was given up while the registry was answering. */
bool
snowid_lease_publish(SnowidToken token, SnowidWorkerRange range)
{
	SnowidLease *lease = &snowid_shared()->lease;
	bool current;

	SpinLockAcquire(&lease->mutex);
	current = strcmp(token.hex, current_token->hex) == 0;
	if (current)
	{
		lease->range = range;
		lease->afresh = false;
		lease->failure[0] = '\0';
	}
	SpinLockRelease(&lease->mutex);
	return current;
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

/* Ends the lease, and leaves its release to the next request. */
void
snowid_lease_give_up(int64 used_until_ms)
{
	SnowidLease *lease = &snowid_shared()->lease;

	SpinLockAcquire(&lease->mutex);
	give_up(lease, used_until_ms);
	SpinLockRelease(&lease->mutex);
}

/* Gives the lease up, with all the time that no ID has reached. */
SnowidRelease
snowid_lease_detach_worker(void)
{
	SnowidLease *lease = &snowid_shared()->lease;
	SnowidRelease release;
	int64 mark_ms;

	SpinLockAcquire(&lease->mutex);
	give_up(lease, 0);
	release = lease->release;
	lease->release = (SnowidRelease){0};
	lease->worker_latch = NULL;
	SpinLockRelease(&lease->mutex);

	/* The range must be gone before we read the mark; see generator.c. */
	pg_memory_barrier();
	mark_ms = snowid_server_mark_ms();
	release.used_until_ms = Max(release.used_until_ms, mark_ms);
	return release;
}
