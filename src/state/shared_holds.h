/*
 * shared_holds.h
 *		The part of shared memory that generator/holds.c manages.
 */
#ifndef SNOWID_SHARED_HOLDS_H
#define SNOWID_SHARED_HOLDS_H

#include "access/transam.h"
#include "port/atomics.h"
#include "storage/lwlock.h"

/* How many transactions may end between a snapshot and its horizon. */
#define SNOWID_ENDED_HOLDS 4096

/* A counter's value, and the identity that its tick's IDs have. */
typedef struct SnowidPosition
{
	uint64 value;
	int worker_id;
	int datacenter_id;
} SnowidPosition;

/*
 * A lower bound on the IDs of one transaction: exact for the first counter and
 * identity that it drew with, and a time for all others.
 */
typedef struct SnowidHold
{
	Oid database; /* invalid in an empty slot */
	int counter;
	SnowidPosition first;
	int64 first_ms;
	int64 others_ms;
	FullTransactionId xid;		 /* where known */
	FullTransactionId later_xid; /* in the ring: the next after its end */
	int pid;					 /* 0 for a prepared transaction */
	LocalTransactionId local_xid;
	bool attended; /* its backend will report its end */
} SnowidHold;

typedef struct SnowidHolds
{
	/*
	 * Shared for a backend to change its own slot or add to the ring, so that
	 * writers never wait for each other.  Exclusive for all else.
	 */
	LWLock lock;
	pg_atomic_uint64 ended_count;

	/* Invalid until the prepared transactions of earlier runs have been found. */
	FullTransactionId recovered_before_xid;

	/* One for each backend and each prepared transaction, then the ring. */
	SnowidHold slots[FLEXIBLE_ARRAY_MEMBER];
} SnowidHolds;

#endif
