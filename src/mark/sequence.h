/*
 * sequence.h
 *		A database's mark, in the sequence snowid_internal.mark.
 */
#ifndef SNOWID_MARK_SEQUENCE_H
#define SNOWID_MARK_SEQUENCE_H

#include "storage/lockdefs.h"
#include "utils/relcache.h"

typedef struct SnowidDatabaseMark
{
	int64 mark_ms; /* last_value */
	int64 run_id;  /* log_cnt, which a restore's setval() zeroes */
} SnowidDatabaseMark;

extern Relation snowid_mark_sequence_open(LOCKMODE lock);
extern SnowidDatabaseMark snowid_mark_sequence_read(void);
extern bool snowid_mark_sequence_replace(Relation sequence,
										 SnowidDatabaseMark expected,
										 SnowidDatabaseMark replacement);

#endif
