/*
 * identity.h
 *		The worker ID that this server may use, from a setting or a lease.
 */
#ifndef SNOWID_IDENTITY_H
#define SNOWID_IDENTITY_H

#include "registry/lease.h"

extern SnowidWorkerRange snowid_require_worker_range(int64 needed_ms);
extern bool snowid_worker_range_stands(SnowidWorkerRange range);

#endif
