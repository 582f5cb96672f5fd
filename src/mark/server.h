/*
 * server.h
 *		The server's mark and floor, as its backends share them.
 */
#ifndef SNOWID_MARK_SERVER_H
#define SNOWID_MARK_SERVER_H

#include "state/shared.h"

/* A time that IDs are about to use, and what was known when it was chosen. */
typedef struct SnowidNeed
{
	uint32 era;
	int64 floor_ms;
	int64 clock_ms;
	int64 needed_ms;
} SnowidNeed;

/* How soon to move a mark that still covers the needed time. */
typedef enum SnowidWriteTiming
{
	SNOWID_WRITE_IF_UNCOVERED,
	SNOWID_WRITE_LATE, /* with time left for one sync */
	SNOWID_WRITE_EARLY /* for two */
} SnowidWriteTiming;

/* Called, under the file's lock, before a past reset lowers this mark. */
extern void (*snowid_obsolete_mark_hook)(int64 mark_ms);

extern int64 snowid_server_mark_ms(void);
extern void snowid_server_load_resets(void);
extern bool snowid_server_write_due(int64 mark_ms, SnowidNeed need,
									SnowidWriteTiming timing);
extern void snowid_server_advance(SnowidNeed need, SnowidWriteTiming timing);
extern bool snowid_server_raise_floor(uint32 era, int64 floor_ms);
extern int64 snowid_server_settled_mark_ms(void);
extern void snowid_server_lower(const SnowidResets *resets);

/* Ordered against the reads on either side, as in a seqlock. */
static inline uint32
snowid_era(void)
{
	uint32 era;

	pg_read_barrier();
	era = pg_atomic_read_u32(&snowid_shared()->mark.era);
	pg_read_barrier();
	return era;
}

static inline bool
snowid_era_is_reset(uint32 era)
{
	return era % 2 == 1;
}

#endif
