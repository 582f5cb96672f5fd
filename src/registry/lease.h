/*
 * lease.h
 *		The leased worker ID, as backends and the lease worker share it.
 */
#ifndef SNOWID_LEASE_H
#define SNOWID_LEASE_H

#include "state/shared.h"

/* For backends. */
extern SnowidWorkerRange snowid_lease_range(void);
extern SnowidWorkerRange snowid_lease_await(int64 needed_ms);
extern char *snowid_lease_failure(void);

/* For the lease worker. */
extern void snowid_lease_expect_worker(void);
extern bool snowid_lease_attach_worker(void);
extern int64 snowid_lease_take_wanted_ms(void);
extern void snowid_lease_publish(SnowidWorkerRange range);
extern void snowid_lease_publish_failure(const char *failure);
extern void snowid_lease_withdraw(void);

#endif
