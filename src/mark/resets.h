/*
 * resets.h
 *		The record of snowid_reset_clock(), and what it asks of later IDs.
 */
#ifndef SNOWID_MARK_RESETS_H
#define SNOWID_MARK_RESETS_H

#include "state/shared_mark.h"

/* In the catalog. */
extern SnowidResets snowid_resets_read(void);
extern void snowid_resets_append(SnowidReset reset);

/* In shared memory, after snowid_server_load_resets(). */
extern void snowid_resets_publish(const SnowidResets *resets);
extern int snowid_resets_successor(int worker_id);
extern int64 snowid_resets_skip(int worker_id, int64 id_ms);

#endif
