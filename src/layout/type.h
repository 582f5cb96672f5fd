/*
 * type.h
 *		Layouts as SQL values, and the range errors that name them.
 */
#ifndef SNOWID_LAYOUT_TYPE_H
#define SNOWID_LAYOUT_TYPE_H

#include "fmgr.h"

#include "layout/layout.h"

#define PG_GETARG_LAYOUT(n) ((const SnowidLayout *) PG_GETARG_POINTER(n))

/* presets.c */
extern const SnowidLayout *snowid_default_layout(void);
extern const SnowidLayout *snowid_find_preset(const char *name);
extern char *snowid_layout_name(const SnowidLayout *layout);

/* checks.c */
extern int64 snowid_identity_bits(const SnowidLayout *layout, int worker_id,
								  int datacenter_id, const char *prefix);
extern int64 snowid_require_tick(const SnowidLayout *layout,
								 TimestampTz timestamp);
extern void snowid_require_fit(const SnowidLayout *layout, const char *prefix,
							   const char *name, int value, int64 size);
extern void snowid_report_bad_id(const SnowidLayout *layout, int64 id);

static inline int64
snowid_require_id(const SnowidLayout *layout, int64 id)
{
	if (unlikely((uint64) id > (uint64) layout->max_id))
	{
		snowid_report_bad_id(layout, id);
		pg_unreachable();
	}
	return id;
}

#endif
