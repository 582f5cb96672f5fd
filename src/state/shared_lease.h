/*
 * shared_lease.h
 *		The part of shared memory that registry/lease.c manages.
 */
#ifndef SNOWID_SHARED_LEASE_H
#define SNOWID_SHARED_LEASE_H

#include "storage/latch.h"
#include "storage/spin.h"

/* The right to use a worker ID for IDs with times in [from_ms, until_ms). */
typedef struct SnowidWorkerRange
{
	int worker_id;
	int64 from_ms;
	int64 until_ms;
	int64 expires_us; /* by the monotonic clock */
} SnowidWorkerRange;

/* Proves to the registry that a lease is ours.  Empty means none. */
typedef struct SnowidToken
{
	char hex[33];
} SnowidToken;

/* A lease that this server has given up, and the registry has yet to hear of. */
typedef struct SnowidRelease
{
	SnowidToken token;
	int64 used_until_ms;
} SnowidRelease;

#define SNOWID_FAILURE_SIZE 512

typedef struct SnowidLease
{
	slock_t mutex;
	SnowidWorkerRange range; /* all zero when there is none */
	int64 wanted_ms;		 /* a time that a backend waits to have granted */
	int64 patient_until_us;	 /* before this, backends wait out failures too */
	bool afresh;			 /* the next range must not start in the future */
	SnowidRelease release;
	Latch *worker_latch;
	char failure[SNOWID_FAILURE_SIZE]; /* of the last attempt, or empty */
} SnowidLease;

#endif
