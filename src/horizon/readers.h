/*
 * readers.h
 *		The statement that a horizon is for.
 */
#ifndef SNOWID_READERS_H
#define SNOWID_READERS_H

#include "utils/snapshot.h"

typedef struct SnowidReader
{
	Snapshot snapshot;	  /* no later than any that may meet the answer... */
	MemoryContext memory; /* lasts as long as the reader; NULL for one call */
	bool began_unseen;	  /* ...unless this is set */
} SnowidReader;

extern void snowid_watch_statements(void);
extern SnowidReader snowid_current_reader(void);
extern int64 snowid_reader_since_us(SnowidReader reader);

#endif
