/*
 * identity.c
 *		Who this server is, and how that fits into a layout.
 */
#include "postgres.h"

#include "access/xlog.h"

#include "identity.h"
#include "layout_type.h"
#include "lease.h"
#include "settings.h"

/* Twitter's split, for a layout with no datacenter field. */
#define WORKERS_PER_DATACENTER 32

/* Refuse unless this server is meant to issue IDs. */
void
snowid_require_generation(void)
{
	const char *rejected = snowid_rejected_setting();
	bool has_worker_id = snowid_settings.worker_id != SNOWID_UNSET;

	if (RecoveryInProgress())
		ereport(
			ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
			errmsg("cannot generate IDs during recovery"),
			errhint("Generate IDs on the primary, or promote this standby."));
	if (rejected != NULL)
		ereport(
			ERROR, errcode(ERRCODE_CONFIG_FILE_ERROR),
			errmsg("the value given for %s was rejected", rejected),
			errhint(
				"Give it a valid value in the server's configuration and reload. If SET, PGOPTIONS, ALTER ROLE or ALTER DATABASE sets it, remove that and reconnect."));
	if (has_worker_id && snowid_uses_registry())
		ereport(
			ERROR, errcode(ERRCODE_CONFIG_FILE_ERROR),
			errmsg("snowid.worker_id and snowid.registry are both set"),
			errhint(
				"Remove snowid.worker_id and reload, or remove snowid.registry and restart."));
	if (!has_worker_id && !snowid_uses_registry())
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("snowid.worker_id is not set"),
			errdetail(
				"Each server that generates IDs needs a number of its own."),
			errhint(
				"As a superuser, run these one by one: LOAD 'snowid'; ALTER SYSTEM SET snowid.worker_id = 1; SELECT pg_reload_conf();"));
}

/* A worker ID that is good until after "needed_ms".  May wait for a lease. */
SnowidGrant
snowid_require_grant(int64 needed_ms)
{
	if (snowid_uses_registry())
		return snowid_lease_await(needed_ms);
	return (SnowidGrant){.worker_id = snowid_settings.worker_id,
						 .until_ms = PG_INT64_MAX};
}

/* False if the lease has been released or lost since "grant" was read. */
bool
snowid_grant_stands(SnowidGrant grant)
{
	SnowidGrant current;

	if (!snowid_uses_registry())
		return true;
	current = snowid_lease_grant();
	return current.worker_id == grant.worker_id &&
		   current.from_ms == grant.from_ms &&
		   current.until_ms >= grant.until_ms;
}

/*
 * The datacenter and worker fields of an ID.  Errors call the two numbers
 * "worker_id" and "datacenter_id", after "prefix".
 */
int64
snowid_identity_bits(const SnowidLayout *layout, int worker_id,
					 int datacenter_id, const char *prefix)
{
	int64 workers = snowid_field_size(layout->worker);
	int64 datacenters = snowid_field_size(layout->datacenter);
	int64 datacenter_unit = INT64CONST(1) << layout->datacenter.shift;

	if (datacenter_id == SNOWID_UNSET)
	{
		if (layout->datacenter.bits > 0)
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("layout \"%s\" needs %sdatacenter_id",
					   snowid_layout_name(layout), prefix),
				errhint(
					"Give it a value from 0 to %d, or use a layout with no datacenter field.",
					(int) datacenters - 1));
		datacenter_id = 0;
	}
	else if (layout->datacenter.bits == 0)
	{
		datacenters = Max(workers / WORKERS_PER_DATACENTER, 1);
		workers = Min(workers, WORKERS_PER_DATACENTER);
		datacenter_unit = (int64) WORKERS_PER_DATACENTER
						  << layout->worker.shift;
	}

	snowid_require_fit(layout, prefix, "worker_id", worker_id, workers);
	snowid_require_fit(layout, prefix, "datacenter_id", datacenter_id,
					   datacenters);
	return datacenter_id * datacenter_unit +
		   ((int64) worker_id << layout->worker.shift);
}
