/*
 * lease.h
 *		The leased worker ID, as backends and the lease worker share it.
 */
#ifndef SNOWID_LEASE_H
#define SNOWID_LEASE_H

#include "state/shared.h"

/* The right to use a worker ID for IDs with times in [from_ms, until_ms). */
typedef struct SnowidWorkerRange
{
	int worker_id;
	int64 from_ms;
	int64 until_ms;
	int64 expires_us; /* by the monotonic clock */
} SnowidWorkerRange;

extern SnowidPart snowid_lease_part;

/* For backends. */
extern SnowidWorkerRange snowid_lease_range(void);
extern SnowidWorkerRange snowid_lease_await(int64 needed_ms);
extern char *snowid_lease_failure(void);

/* For the postmaster and the lease worker. */
extern void snowid_lease_expect_worker(void);
extern void snowid_lease_attach_worker(void);
extern int64 snowid_lease_take_wanted_ms(void);
extern void snowid_lease_publish(SnowidWorkerRange range);
extern void snowid_lease_publish_failure(const char *failure);
extern int64 snowid_lease_detach_worker(void);

#endif
