/*
 * identity.h
 *		The worker ID that this server may use, from a setting or a lease.
 */
#ifndef SNOWID_IDENTITY_H
#define SNOWID_IDENTITY_H

#include "state/shared.h"

extern void snowid_require_generation(void);
extern int snowid_configured_worker_id(void);
extern SnowidWorkerRange snowid_require_worker_range(int64 needed_ms);
extern bool snowid_worker_range_stands(SnowidWorkerRange range);

#endif
