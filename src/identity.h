/*
 * identity.h
 *		Who this server is, and how that fits into a layout.
 */
#ifndef SNOWID_IDENTITY_H
#define SNOWID_IDENTITY_H

#include "layout.h"
#include "shared.h"

extern void snowid_require_generation(void);
extern SnowidGrant snowid_require_grant(int64 needed_ms);
extern bool snowid_grant_stands(SnowidGrant grant);
extern int64 snowid_identity_bits(const SnowidLayout *layout, int worker_id,
								  int datacenter_id, const char *prefix);

#endif
