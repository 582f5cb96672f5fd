/*
 * shared_mark.h
 *		The part of shared memory that mark/ manages.
 */
#ifndef SNOWID_SHARED_MARK_H
#define SNOWID_SHARED_MARK_H

#include "port/atomics.h"
#include "storage/lwlock.h"
#include "storage/spin.h"

#define SNOWID_REMEMBERED_WORKERS 4
#define SNOWID_MAX_RESETS 16

/*
 * The ID times that a configured worker ID has used.  An ID was "far" if it led
 * the clock by more than a burst or a restart explains, and otherwise "near".
 */
typedef struct SnowidWorkerUse
{
	int64 worker_id;
	int64 until_ms; /* 0 in an unused entry */
	int64 near_until_ms;
	int64 far_from_ms; /* 0 if unknown */
} SnowidWorkerUse;

/* Stored in the mark file, for snowid_reset_clock(); see mark/history.c. */
typedef struct SnowidHistory
{
	int64 reset_ms; /* the last reset that the mark reflects */
	SnowidWorkerUse uses[SNOWID_REMEMBERED_WORKERS];
} SnowidHistory;

/*
 * At "at_ms", ID time was brought back from "until_ms".  Before that time comes
 * again, the new worker ID stands in for the old, and skips from "from_ms" on.
 */
typedef struct SnowidReset
{
	int64 at_ms;
	int64 from_ms;
	int64 until_ms;
	int old_worker_id;
	int new_worker_id;
} SnowidReset;

typedef struct SnowidResets
{
	int count;
	SnowidReset list[SNOWID_MAX_RESETS];
} SnowidResets;

typedef struct SnowidMarkState
{
	uint32 run_id; /* random: tells this run's database marks from others */

	/* Held to read or write the file.  Nobody queues on it; see server.c. */
	LWLock file_lock;
	pg_atomic_uint32 file_loaded;
	pg_atomic_uint32 resets_loaded;
	pg_atomic_uint64 mark_ms; /* the file's mark, which no ID has reached */
	pg_atomic_uint64 sync_ms; /* how long a write has taken of late */
	pg_atomic_uint64 writes;

	/* Rises as a reset begins and as it ends.  While odd, no ID is made. */
	pg_atomic_uint32 era;

	/* Guards the rest, and changes to the floor. */
	slock_t mutex;
	SnowidHistory history;
	bool history_unsaved;
	SnowidResets resets;

	/* See writer.c.  The times are the monotonic clock's. */
	bool writer_running;
	int64 writer_requested_us;
	int64 writer_wanted_until_us;
	int64 last_use_us;

	/* The answer of a reset's worker; see visit.c. */
	uint64 visit_number;
	int64 visit_mark_ms;
	int64 visit_tag;
} SnowidMarkState;

#endif
