/*
 * writer.h
 *		The background worker that keeps the mark file ahead.
 */
#ifndef SNOWID_MARK_WRITER_H
#define SNOWID_MARK_WRITER_H

#include "state/shared.h"

extern SnowidPart snowid_writer_part;

extern bool snowid_keep_mark_writer(int worker_id);
extern PGDLLEXPORT void snowid_mark_writer_main(Datum unused);

#endif
