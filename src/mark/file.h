/*
 * file.h
 *		The server's mark, in the data directory.
 *
 * Callers hold mark_lock, and keep *next_slot between calls.
 */
#ifndef SNOWID_MARK_FILE_H
#define SNOWID_MARK_FILE_H

extern int64 snowid_mark_file_read(int *next_slot);
extern void snowid_mark_file_write(int64 mark_ms, int *next_slot);

#endif
