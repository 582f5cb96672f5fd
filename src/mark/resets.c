/*
 * resets.c
 *		The record of snowid_reset_clock(), and what it asks of later IDs.
 *
 * It is kept as a setting of the role that initdb made, in pg_db_role_setting.
 * No other place that an extension may write serves all databases, reaches
 * standbys, and survives pg_upgrade.  We read the catalog and not the setting,
 * which only that role's sessions have.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_db_role_setting.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "base/compat.h"
#include "mark/resets.h"
#include "state/clock.h"
#include "state/settings.h"
#include "state/shared.h"

#define ENTRY_PREFIX SNOWID_RESETS_SETTING "="

/* Each reset is "at,from,until,old,new;", with times in Unix milliseconds. */
static void
parse(char *text, SnowidResets *resets)
{
	while (*text != '\0')
	{
		int64 numbers[5];

		for (size_t i = 0; i < lengthof(numbers); i++)
		{
			numbers[i] = strtoll(text, &text, 10);
			if (*text++ != (i + 1 < lengthof(numbers) ? ',' : ';') ||
				resets->count == SNOWID_MAX_RESETS)
				ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
						errmsg("the stored value of %s is malformed",
							   SNOWID_RESETS_SETTING),
						errhint("Undo the ALTER ROLE that changed it."));
		}
		resets->list[resets->count++] =
			(SnowidReset){numbers[0], numbers[1], numbers[2], (int) numbers[3],
						  (int) numbers[4]};
	}
}

static void
parse_settings(Datum array, SnowidResets *resets)
{
	Datum *entries;
	int count;

	deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false,
					  TYPALIGN_INT, &entries, NULL, &count);
	for (int i = 0; i < count; i++)
	{
		char *entry = TextDatumGetCString(entries[i]);

		if (strncmp(entry, ENTRY_PREFIX, strlen(ENTRY_PREFIX)) == 0)
			parse(entry + strlen(ENTRY_PREFIX), resets);
	}
}

/* Oldest first. */
SnowidResets
snowid_resets_read(void)
{
	Relation catalog = table_open(DbRoleSettingRelationId, AccessShareLock);
	SnowidResets resets = {0};
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple row;

	ScanKeyInit(&keys[0], Anum_pg_db_role_setting_setdatabase,
				BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(InvalidOid));
	ScanKeyInit(&keys[1], Anum_pg_db_role_setting_setrole,
				BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(BOOTSTRAP_SUPERUSERID));
	scan = systable_beginscan(catalog, DbRoleSettingDatidRolidIndexId, true,
							  NULL, lengthof(keys), keys);
	row = systable_getnext(scan);
	if (HeapTupleIsValid(row))
	{
		bool is_null;
		Datum array = heap_getattr(row, Anum_pg_db_role_setting_setconfig,
								   RelationGetDescr(catalog), &is_null);

		if (!is_null)
			parse_settings(array, &resets);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return resets;
}

static void
format(StringInfo text, const SnowidReset *reset)
{
	appendStringInfo(text, "%lld,%lld,%lld,%d,%d;", (long long) reset->at_ms,
					 (long long) reset->from_ms, (long long) reset->until_ms,
					 reset->old_worker_id, reset->new_worker_id);
}

/* Also drops the resets whose times the clock has passed. */
void
snowid_resets_append(SnowidReset reset)
{
	SnowidResets resets = snowid_resets_read();
	VariableSetStmt *statement = makeNode(VariableSetStmt);
	A_Const *value = makeNode(A_Const);
	StringInfoData text;
	int kept = 0;

	initStringInfo(&text);
	for (int i = 0; i < resets.count; i++)
	{
		if (resets.list[i].until_ms <= reset.at_ms)
			continue;
		format(&text, &resets.list[i]);
		kept++;
	}
	if (kept == SNOWID_MAX_RESETS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("%d resets of the clock are in force already", kept),
				errhint("If no server will use the retired worker IDs again, run ALTER ROLE %s RESET %s.",
						quote_identifier(GetUserNameFromId(BOOTSTRAP_SUPERUSERID,
														   false)),
						SNOWID_RESETS_SETTING));
	format(&text, &reset);

	statement->kind = VAR_SET_VALUE;
	statement->name = SNOWID_RESETS_SETTING;
	snowid_set_string(value->val, text.data);
	statement->args = list_make1(value);
	AlterSetting(InvalidOid, BOOTSTRAP_SUPERUSERID, statement);
}

void
snowid_resets_publish(const SnowidResets *resets)
{
	SnowidMarkState *state = &snowid_shared()->mark;

	SpinLockAcquire(&state->mutex);
	state->resets = *resets;
	SpinLockRelease(&state->mutex);
}

/* False, at almost no cost, on a server that has never been reset. */
static bool
copy_published(SnowidResets *resets)
{
	SnowidMarkState *state = &snowid_shared()->mark;

	if (likely(state->resets.count == 0))
		return false;
	SpinLockAcquire(&state->mutex);
	*resets = state->resets;
	SpinLockRelease(&state->mutex);
	return true;
}

/*
 * The worker ID to use for a configured one.  A standby that shared a retired
 * one so follows its primary, with no change to its configuration.
 */
int
snowid_resets_successor(int worker_id)
{
	SnowidResets resets;

	if (!copy_published(&resets))
		return worker_id;
	for (int i = 0; i < resets.count; i++)
	{
		if (worker_id == resets.list[i].old_worker_id &&
			snowid_clock_us() / USECS_PER_MS < resets.list[i].until_ms)
			worker_id = resets.list[i].new_worker_id;
	}
	return worker_id;
}

/* If a worker ID used "id_ms" before a reset, the end of that use; else 0. */
int64
snowid_resets_skip(int worker_id, int64 id_ms)
{
	SnowidResets resets;

	if (!copy_published(&resets))
		return 0;
	for (int i = 0; i < resets.count; i++)
	{
		const SnowidReset *reset = &resets.list[i];

		if (id_ms < reset->until_ms &&
			(worker_id == reset->old_worker_id ||
			 (worker_id == reset->new_worker_id && id_ms >= reset->from_ms)))
			return reset->until_ms;
	}
	return 0;
}
