/*
 * resets.h
 *		The record of snowid_reset_clock(), and what it asks of later runs.
 */
#ifndef SNOWID_MARK_RESETS_H
#define SNOWID_MARK_RESETS_H

#include "mark/file.h"
#include "mark/sequence.h"

#define SNOWID_MAX_RESETS 64

/*
 * How far a retirement reaches past the marks, for the IDs made until the
 * restart.  Ahead of the clock, ID time passes only as ticks fill up.  A mark
 * that passes even this is followed as if there had been no reset.
 */
#define SNOWID_RESET_MARGIN_MS (7 * MSECS_PER_DAY)

/*
 * At "at_ms", a worker ID was retired until "until_ms", and a new one took its
 * place.  With the registry there is no new one.  The fields are stored in
 * this order, and version 1.1 wrote only the first five.
 */
typedef struct SnowidReset
{
	int64 at_ms;
	int64 from_ms; /* under 1.1, the new one made IDs from here to "until_ms" */
	int64 until_ms;
	int64 old_worker_id;
	int64 new_worker_id;

	/* Where the call was made. */
	int64 run_id;
	int64 system_id;
	int64 lsn;
} SnowidReset;

typedef struct SnowidResets
{
	int count;
	SnowidReset list[SNOWID_MAX_RESETS];
} SnowidResets;

/* record.c */
extern void snowid_record_read(SnowidResets *resets);
extern void snowid_record_append(const SnowidReset *reset);

extern int snowid_resets_successor(const SnowidResets *resets, int worker_id);
extern int64 snowid_resets_skip(const SnowidResets *resets, int worker_id,
								int64 leased_from_ms, int64 id_ms);
extern int64 snowid_resets_lower_writer(const SnowidResets *resets,
										const SnowidWriter *writer,
										int64 generation);
extern int64 snowid_resets_lower_mark(const SnowidResets *resets,
									  SnowidDatabaseMark mark);

#endif
