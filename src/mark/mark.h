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
	int64 floor_ms;	  /* earlier writers may have used any time before this */
	int64 covered_ms; /* times before this need no write, for this worker ID: */
	int covered_worker_id;
	int64 database_ms;			  /* the database's mark, whoever wrote it */
	SnowidDatabaseMark inherited; /* the floor, if the database alone has it */
} SnowidMarks;

extern int snowid_configured_worker_id(void);
extern bool snowid_mark_is_ours(SnowidDatabaseMark mark);
extern SnowidDatabaseMark snowid_mark_to_follow(SnowidDatabaseMark mark);
extern SnowidMarks snowid_marks_read(void);
extern void snowid_marks_check_lead(SnowidDatabaseMark mark, int64 clock_ms);
extern bool snowid_marks_cover(const SnowidMarks *marks, int worker_id,
							   int64 needed_ms, int64 clock_ms);

#endif
