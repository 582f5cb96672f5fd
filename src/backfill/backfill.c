/*
 * backfill.c
 *		snowid_at(): new IDs for past times, from the backfill slice.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "backfill/ledger.h"
#include "base/compat.h"
#include "base/internal_schema.h"
#include "generator/identity.h"
#include "layout/parser.h"
#include "layout/type.h"
#include "state/clock.h"
#include "state/settings.h"

/* How long a call may wait for one tick: enough for a tick of a second. */
#define MAX_WAIT_US (2 * USECS_PER_SEC)

typedef struct CallSite
{
	Oid allowed_user;
	SnowidLedger ledger;
} CallSite;

/* privileges.since_1.1.sql says why the privilege is that of another function. */
static void
require_privilege(Oid user)
{
	Oid function = snowid_internal_function("may_backfill", NULL, 0);

	if (!has_privs_of_role(user, ROLE_PG_DATABASE_OWNER) &&
		(!OidIsValid(function) ||
		 snowid_function_aclcheck(function, user, ACL_EXECUTE) != ACLCHECK_OK))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to backfill with snowid_at()"),
				errdetail("Each call stores a row, so it is for the database's owner and the roles that they choose."),
				errhint("As the database's owner, run: GRANT EXECUTE ON FUNCTION %s.may_backfill TO %s;",
						SNOWID_INTERNAL_SCHEMA,
						quote_identifier(GetUserNameFromId(user, false))));
}

static CallSite *
enter_call_site(FmgrInfo *function)
{
	CallSite *site;

	if (function->fn_extra == NULL)
		function->fn_extra =
			MemoryContextAllocZero(function->fn_mcxt, sizeof(CallSite));
	site = function->fn_extra;
	if (site->allowed_user != GetUserId())
		require_privilege(GetUserId());
	site->allowed_user = GetUserId();
	return site;
}

/*
 * now() is after the present if the clock has stepped back since, or has made
 * a leap that is not yet believed.  It then stands for the present.
 */
static TimestampTz
require_past(TimestampTz timestamp, int64 present_ms)
{
	if (snowid_timestamp_floor_ms(timestamp) <= present_ms)
		return timestamp;
	if (timestamp > GetCurrentTransactionStartTimestamp() &&
		timestamp > GetCurrentTimestamp())
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("time %s is in the future",
					   timestamptz_to_str(timestamp)),
				errhint("Pass a past time, or use snowid_next() for the present."));
	return snowid_ms_to_timestamp(present_ms);
}

/* Wait until a tick begins, if that is soon. */
static void
await_tick(const SnowidLayout *layout, int64 tick)
{
	int64 start_ms = snowid_tick_ms(layout, tick);
	int64 deadline_us = snowid_monotonic_us() + MAX_WAIT_US;
	int64 clock_us;

	while ((clock_us = snowid_clock_us()) / USECS_PER_MS < start_ms)
	{
		if (start_ms >
			(clock_us + deadline_us - snowid_monotonic_us()) / USECS_PER_MS)
			ereport(ERROR, errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
					errmsg("layout \"%s\" has no room between that time and the present",
						   snowid_layout_name(layout)),
					errdetail("The first tick with room begins at %s, and it is now %s.",
							  snowid_format_time(start_ms),
							  snowid_format_time(clock_us / USECS_PER_MS)),
					errhint("Try again then, or use snowid_next() for rows of the present."));
		snowid_nap(start_ms * USECS_PER_MS - clock_us, SNOWID_WAIT_TICK);
	}
}

PG_FUNCTION_INFO_V1(snowid_at);
Datum
snowid_at(PG_FUNCTION_ARGS)
{
	const SnowidLayout *layout = PG_GETARG_LAYOUT(1);
	CallSite *site = enter_call_site(fcinfo->flinfo);
	SnowidLedger *ledger = &site->ledger;
	int64 identity;
	int64 present_ms;
	int64 last_tick;
	int64 tick;
	int64 id;

	snowid_require_generation();
	PreventCommandIfReadOnly("snowid_at()");

	present_ms = snowid_clock_us() / USECS_PER_MS;
	last_tick = snowid_tick_at(layout, present_ms);
	tick = snowid_require_tick(layout, require_past(PG_GETARG_TIMESTAMPTZ(0),
													present_ms));
	identity =
		snowid_identity_bits(layout, snowid_require_worker_range(0).worker_id,
							 snowid_settings.datacenter_id, "snowid.");

	snowid_ledger_open(ledger, fcinfo->flinfo->fn_mcxt, layout, identity);
	while (!snowid_ledger_take(ledger, &tick, last_tick, &id))
	{
		await_tick(layout, tick);
		last_tick = tick;
	}
	snowid_ledger_close(ledger);
	snowid_clock_note_id(present_ms * USECS_PER_MS);
	PG_RETURN_INT64(id);
}
