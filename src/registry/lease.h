/*
 * lease.h
 *		The leased worker ID, as backends and the lease worker share it.
 */
#ifndef SNOWID_LEASE_H
#define SNOWID_LEASE_H

#include "state/shared.h"

/* What the worker's next visit to the registry is for. */
typedef struct SnowidLeaseRequest
{
	SnowidRelease release;
	SnowidToken token;
	SnowidWorkerRange held;
	int64 wanted_ms;
	bool afresh;
} SnowidLeaseRequest;

/* For backends. */
extern SnowidWorkerRange snowid_lease_range(void);
extern SnowidWorkerRange snowid_lease_await(int64 needed_ms);
extern char *snowid_lease_failure(void);
extern void snowid_lease_start_afresh(int64 used_until_ms);

/* For the postmaster and the lease worker. */
extern void snowid_lease_expect_worker(void);
extern void snowid_lease_attach_worker(void);
extern SnowidLeaseRequest snowid_lease_take_request(void);
extern bool snowid_lease_publish(SnowidToken token, SnowidWorkerRange range);
extern void snowid_lease_publish_failure(const char *failure);
extern void snowid_lease_give_up(int64 used_until_ms);
extern SnowidRelease snowid_lease_detach_worker(void);

#endif
