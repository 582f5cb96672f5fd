/*
 * identity.c
 *		The worker ID that this server may use, from a setting or a lease.
 */
#include "postgres.h"

#include "generator/identity.h"
#include "mark/mark.h"
#include "state/settings.h"

/* A worker ID that is good until after "needed_ms".  May wait for a lease. */
SnowidWorkerRange
snowid_require_worker_range(int64 needed_ms)
{
	snowid_server_start();
	if (snowid_uses_registry())
		return snowid_lease_await(needed_ms);
	return (SnowidWorkerRange){.worker_id = snowid_configured_worker_id(),
							   .until_ms = PG_INT64_MAX};
}

/* False if the lease has been released or lost since "range" was read. */
bool
snowid_worker_range_stands(SnowidWorkerRange range)
{
	SnowidWorkerRange current;

	if (!snowid_uses_registry())
		return true;
	current = snowid_lease_range();
	return current.worker_id == range.worker_id &&
		   current.from_ms == range.from_ms &&
		   current.until_ms >= range.until_ms;
}
