/*
 * settings.c
 *		The snowid.* settings.
 *
 * Until the library loads, a setting is a placeholder that holds any text from
 * any source.  A typo in postgresql.conf, or a value from PGOPTIONS or ALTER
 * ROLE that covers the configured one, is then dropped with a warning and
 * leaves the boot value: for datacenter_id, another server's identity.  So we
 * flag such a setting, and the generator refuses to run.  The flag is the
 * setting's source, because that reaches parallel workers and a valid value on
 * reload replaces it.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "utils/guc.h"

#include "base/compat.h"
#include "state/settings.h"

#define SOURCE_REJECTED PGC_S_DYNAMIC_DEFAULT

SnowidSettings snowid_settings;

static char *resets_at_connection;

static struct
{
	const char *name;
	const char *description;
	int *variable;
	int boot;
	int min;
	int max;
	int unit;
	const struct config_generic *record;
} integers[] = {
	{"snowid.worker_id", "Sets this server's worker ID; -1 means unset.",
	 &snowid_settings.worker_id, SNOWID_UNSET, SNOWID_UNSET,
	 SNOWID_MAX_IDENTITY},
	{"snowid.datacenter_id",
	 "Sets this server's datacenter ID; -1 means unset.",
	 &snowid_settings.datacenter_id, SNOWID_UNSET, SNOWID_UNSET,
	 SNOWID_MAX_IDENTITY},
	{"snowid.max_drift", "Sets how far a burst may borrow future ticks.",
	 &snowid_settings.max_drift_ms, 5000, 0, PG_INT32_MAX, GUC_UNIT_MS},
	{"snowid.max_clock_skew",
	 "Sets how far ahead of the clock a database's mark may be.",
	 &snowid_settings.max_clock_skew_s, 7 * SECS_PER_DAY, 0, PG_INT32_MAX,
	 GUC_UNIT_S},
	{"snowid.registry_lease",
	 "Sets how long a leased worker ID outlasts the registry.",
	 &snowid_settings.registry_lease_s, 60, 1, SECS_PER_DAY, GUC_UNIT_S},
	{"snowid.registry_min_worker_id", "Sets the lowest worker ID to claim.",
	 &snowid_settings.registry_min_worker_id, 0, 0, SNOWID_MAX_IDENTITY},
	{"snowid.registry_max_worker_id", "Sets the highest worker ID to claim.",
	 &snowid_settings.registry_max_worker_id, 1023, 0, SNOWID_MAX_IDENTITY},
};

/*
 * A SET leaves the configured value beneath it, as the reset value.  But a
 * parallel worker gets only the value on top.
 */
static bool
placeholder_was_set(const char *name)
{
	const struct config_generic *placeholder = snowid_find_setting(name);

	return placeholder != NULL &&
		   (placeholder->reset_source != PGC_S_DEFAULT ||
			(IsParallelWorker() && placeholder->source != PGC_S_DEFAULT));
}

void
snowid_define_settings(void)
{
	/* GUC_ALLOW_IN_PARALLEL: a parallel query may be what loads the library. */
	for (size_t i = 0; i < lengthof(integers); i++)
	{
		const char *name = integers[i].name;
		bool was_set = placeholder_was_set(name);

		DefineCustomIntVariable(name, integers[i].description, NULL,
								integers[i].variable, integers[i].boot,
								integers[i].min, integers[i].max, PGC_SIGHUP,
								integers[i].unit | GUC_ALLOW_IN_PARALLEL, NULL,
								NULL, NULL);
		integers[i].record = snowid_find_setting(name);
		if (was_set && integers[i].record->source == PGC_S_DEFAULT)
			SetConfigOption(name, psprintf("%d", integers[i].boot), PGC_SIGHUP,
							SOURCE_REJECTED);
	}

	/* It needs a restart, because a reload would log the password. */
	DefineCustomStringVariable("snowid.registry",
							   "Sets the connection string of the database that leases worker IDs.",
							   NULL, &snowid_settings.registry, "",
							   process_shared_preload_libraries_in_progress
								   ? PGC_POSTMASTER
								   : PGC_SIGHUP,
							   GUC_SUPERUSER_ONLY | GUC_ALLOW_IN_PARALLEL, NULL,
							   NULL, NULL);

	DefineCustomStringVariable(SNOWID_RESETS_SETTING,
							   "Holds the record of snowid_reset_clock().",
							   NULL, &resets_at_connection, "", PGC_SUSET,
							   GUC_NO_SHOW_ALL | GUC_NOT_IN_SAMPLE |
								   GUC_DISALLOW_IN_FILE | GUC_ALLOW_IN_PARALLEL,
							   NULL, NULL, NULL);

	MarkGUCPrefixReserved("snowid");
}

/* The name of a setting whose configured value was lost, or NULL. */
const char *
snowid_rejected_setting(void)
{
	for (size_t i = 0; i < lengthof(integers); i++)
	{
		if (integers[i].record->source == SOURCE_REJECTED)
			return integers[i].name;
	}
	return NULL;
}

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
