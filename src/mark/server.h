/*
 * server.h
 *		The server's mark and floor, as its backends share them.
 *
 * Once a run has started, both only rise.
 *
 * Locking: the file's lock is held across a sync, so nothing else may need it,
 * nobody queues on it, and no relation is opened under it.  The writers and the
 * mark change under both that lock and the spinlock, and the floor under the
 * spinlock.  The resets do not change once the run has started.
 */
#ifndef SNOWID_MARK_SERVER_H
#define SNOWID_MARK_SERVER_H

#include "storage/lwlock.h"
#include "storage/spin.h"

#include "mark/resets.h"
#include "state/shared.h"

typedef struct SnowidServer
{
	uint32 run_id; /* random: tells this run's database marks from others */
	pg_atomic_uint32 stage;
	bool was_ahead;	   /* the file's mark, when it was read */
	bool reset_called; /* so the record may have more than "resets" */

	pg_atomic_uint64 floor_ms; /* no new ID is earlier than this */
	pg_atomic_uint64 mark_ms;  /* the file's mark, which no ID has reached */
	pg_atomic_uint64 sync_ms;  /* how long a write has taken of late */
	pg_atomic_uint64 writes;

	LWLock file_lock;
	slock_t mutex;
	SnowidWriters writers;
	SnowidResets resets;
} SnowidServer;

/* A time that IDs are about to use, and what was known when it was chosen. */
typedef struct SnowidNeed
{
	int worker_id;
	int64 floor_ms;
	int64 clock_ms;
	int64 needed_ms;
	SnowidDatabaseMark inherited; /* another run's, which is being followed */
} SnowidNeed;

/* How soon to move a mark that still covers the needed time. */
typedef enum SnowidWriteTiming
{
	SNOWID_WRITE_IF_UNCOVERED,
	SNOWID_WRITE_LATE, /* with time left for one sync */
	SNOWID_WRITE_EARLY /* for two */
} SnowidWriteTiming;

extern SnowidPart snowid_server_part;

extern void snowid_server_start(void);
extern bool snowid_server_may_be_lowered(void);
extern int64 snowid_server_mark_ms(void);
extern int64 snowid_server_mark_for(int worker_id);
extern SnowidWriters snowid_server_writers(void);
extern void snowid_server_raise_floor(int64 floor_ms);
extern bool snowid_server_write_due(int64 mark_ms, const SnowidNeed *need,
									SnowidWriteTiming timing);
extern void snowid_server_advance(const SnowidNeed *need,
								  SnowidWriteTiming timing);
extern void snowid_server_end_generation(void);

static inline SnowidServer *
snowid_server(void)
{
	return snowid_shared(&snowid_server_part);
}

#endif
