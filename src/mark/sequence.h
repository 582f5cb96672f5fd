/*
 * sequence.h
 *		A database's mark, in the sequence snowid_internal.mark.
 */
#ifndef SNOWID_MARK_SEQUENCE_H
#define SNOWID_MARK_SEQUENCE_H

#include "access/xlogdefs.h"
#include "storage/lockdefs.h"
#include "utils/relcache.h"

#include "layout/layout.h"

typedef struct SnowidDatabaseMark
{
	int64 mark_ms;	/* last_value */
	int64 tag;		/* log_cnt, which a restore's setval() zeroes */
	XLogRecPtr lsn; /* where it was written, or 0 if it has not been logged */
} SnowidDatabaseMark;

/*
 * A tag says who wrote a mark.  From high bits to low, the generator's has
 * SNOWID_TAG_SIGNED, 31 bits of the run's ID and the worker ID.  Any other from
 * SNOWID_TAG_VOUCHED up, as 1.0 wrote them, says only that snowid did.
 */
#define SNOWID_TAG_SIGNED (INT64CONST(1) << 62)
#define SNOWID_TAG_VOUCHED (INT64CONST(1) << 61)
#define SNOWID_TAG_WORKER_MASK ((INT64CONST(1) << SNOWID_MAX_IDENTITY_BITS) - 1)

static inline int64
snowid_make_tag(uint32 run_id, int worker_id)
{
	return SNOWID_TAG_SIGNED |
		   (int64) (run_id & PG_INT32_MAX) << SNOWID_MAX_IDENTITY_BITS |
		   worker_id;
}

static inline bool
snowid_tag_has_run(int64 tag, uint32 run_id)
{
	return (tag & ~SNOWID_TAG_WORKER_MASK) == snowid_make_tag(run_id, 0);
}

static inline int
snowid_tag_worker_id(int64 tag)
{
	return tag >= SNOWID_TAG_SIGNED ? (int) (tag & SNOWID_TAG_WORKER_MASK)
									: SNOWID_UNSET;
}

extern Relation snowid_mark_sequence_open(LOCKMODE lock);
extern SnowidDatabaseMark snowid_mark_sequence_read(void);
extern bool snowid_mark_sequence_replace(Relation sequence,
										 SnowidDatabaseMark expected,
										 SnowidDatabaseMark replacement);

#endif
