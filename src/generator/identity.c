/*
 * identity.c
 *		The worker ID that this server may use, from a setting or a lease.
 */
#include "postgres.h"

#include "access/xlog.h"

#include "generator/identity.h"
#include "mark/resets.h"
#include "mark/server.h"
#include "registry/lease.h"
#include "state/settings.h"

/* Refuse unless this server is meant to issue IDs. */
void
snowid_require_generation(void)
{
	const char *rejected = snowid_rejected_setting();
	bool has_worker_id = snowid_settings.worker_id != SNOWID_UNSET;

	if (RecoveryInProgress())
		ereport(ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
				errmsg("cannot generate IDs during recovery"),
				errhint("Generate IDs on the primary, or promote this standby."));
	if (rejected != NULL)
		ereport(ERROR, errcode(ERRCODE_CONFIG_FILE_ERROR),
				errmsg("the value given for %s was rejected", rejected),
				errhint("Give it a valid value in the server's configuration and reload. If SET, PGOPTIONS, ALTER ROLE or ALTER DATABASE sets it, remove that and reconnect."));
	if (has_worker_id && snowid_uses_registry())
		ereport(ERROR, errcode(ERRCODE_CONFIG_FILE_ERROR),
				errmsg("snowid.worker_id and snowid.registry are both set"),
				errhint("Remove snowid.worker_id and reload, or remove snowid.registry and restart."));
	if (!has_worker_id && !snowid_uses_registry())
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("snowid.worker_id is not set"),
				errdetail("Each server that generates IDs needs a number of its own."),
				errhint("As a superuser, run these one by one: LOAD 'snowid'; ALTER SYSTEM SET snowid.worker_id = 1; SELECT pg_reload_conf();"));
}

/* snowid.worker_id, or its successor if a reset has retired it. */
int
snowid_configured_worker_id(void)
{
	snowid_server_load_resets();
	return snowid_resets_successor(snowid_settings.worker_id);
}

/* A worker ID that is good until after "needed_ms".  May wait for a lease. */
SnowidWorkerRange
snowid_require_worker_range(int64 needed_ms)
{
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
