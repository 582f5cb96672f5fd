/*
 * mark.h
 *		The mark: a durable time that no issued ID has reached.
 */
#ifndef SNOWID_MARK_H
#define SNOWID_MARK_H

#include "mark/sequence.h"
#include "mark/server.h"

/* What the marks say to a backend of this database, at one moment. */
typedef struct SnowidMarks
{
	uint32 era;
	int64 floor_ms;	   /* earlier writers may have used any time before this */
	int64 covered_ms;  /* times before this are safe to use without a write */
	int64 database_ms; /* the database's mark, whoever wrote it */
	SnowidDatabaseMark inherited; /* the floor, if the database alone has it */
} SnowidMarks;

extern SnowidMarks snowid_marks_read(void);
extern bool snowid_mark_is_ours(SnowidDatabaseMark mark);
extern void snowid_marks_check_lead(SnowidDatabaseMark mark, int64 clock_ms);
extern void snowid_marks_check_inherited(SnowidMarks marks, int worker_id,
										 int64 clock_ms);
extern bool snowid_marks_cover(SnowidMarks marks, int worker_id,
							   int64 needed_ms, int64 clock_ms);

#endif
