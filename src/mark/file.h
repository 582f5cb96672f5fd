/*
 * file.h
 *		The server's mark, in the data directory.  Callers hold file_lock.
 */
#ifndef SNOWID_MARK_FILE_H
#define SNOWID_MARK_FILE_H

#include "state/shared_mark.h"

extern int64 snowid_mark_file_read(SnowidHistory *history);
extern void snowid_mark_file_write(int64 mark_ms, const SnowidHistory *history);

#endif
