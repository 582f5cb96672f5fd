/*
 * mark.h
 *		The mark: a durable time that no issued ID has reached.
 */
#ifndef SNOWID_MARK_H
#define SNOWID_MARK_H

/* What the marks say to a backend of this database, at one moment. */
typedef struct SnowidMarks
{
	int64 floor_ms;	  /* earlier writers may have used any time before this */
	int64 covered_ms; /* times before this are safe to use without a write */
} SnowidMarks;

extern int64 snowid_server_mark_ms(void);
extern SnowidMarks snowid_marks_read(void);
extern void snowid_marks_check_skew(SnowidMarks marks, int64 clock_ms);
extern bool snowid_marks_cover(SnowidMarks marks, int64 needed_ms,
							   int64 clock_ms);

#endif
