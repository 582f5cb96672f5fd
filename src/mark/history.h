/*
 * history.h
 *		Which worker IDs have been used how far ahead.
 */
#ifndef SNOWID_MARK_HISTORY_H
#define SNOWID_MARK_HISTORY_H

#include "mark/sequence.h"
#include "state/shared_mark.h"

extern void snowid_history_note(int worker_id, int64 id_ms, int64 clock_ms);
extern void snowid_history_inherit(SnowidDatabaseMark mark, int worker_id,
								   int64 clock_ms);
extern SnowidHistory snowid_history_copy(void);
extern bool snowid_history_unsaved(void);
extern void snowid_history_saved(const SnowidHistory *history);
extern void snowid_history_reflect(const SnowidResets *resets);
extern const SnowidReset *snowid_history_voided_by(const SnowidResets *resets,
												   int64 mark_ms);

#endif
