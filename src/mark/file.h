/*
 * file.h
 *		The server's mark, in the data directory.  Callers hold its lock.
 */
#ifndef SNOWID_MARK_FILE_H
#define SNOWID_MARK_FILE_H

#define SNOWID_REMEMBERED_WRITERS 4

/* A worker ID, and a time that none of its IDs has reached. */
typedef struct SnowidWriter
{
	int64 worker_id; /* SNOWID_UNSET if an older release did not say */
	int64 until_ms;	 /* 0 in an unused entry */
	int64 unused[2];
} SnowidWriter;

/* Who made the IDs that the mark covers.  The greatest time is the mark. */
typedef struct SnowidWriters
{
	/*
	 * Rises when a reset lowers the mark and when a lease ends, and is at least
	 * the time of each reset that the file reflects.
	 */
	int64 generation;
	SnowidWriter list[SNOWID_REMEMBERED_WRITERS];
} SnowidWriters;

extern int64 snowid_mark_file_read(SnowidWriters *writers);
extern void snowid_mark_file_write(int64 mark_ms, const SnowidWriters *writers);

#endif
