/*
 * visit.h
 *		What snowid_reset_clock() has a background worker do.  One at a time.
 */
#ifndef SNOWID_MARK_VISIT_H
#define SNOWID_MARK_VISIT_H

#include "mark/sequence.h"
#include "state/shared_mark.h"

/* The mark of a database that lacks the extension. */
#define SNOWID_NO_MARK (-1)

extern SnowidDatabaseMark snowid_visit_to_read(Oid database);
extern void snowid_visit_to_lower(Oid database, SnowidReset reset);
extern void snowid_visit_to_record(SnowidReset reset);
extern PGDLLEXPORT void snowid_visit_main(Datum unused);

#endif
