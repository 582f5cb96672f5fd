/*
 * record.c
 *		Where resets are stored.
 *
 * They are a setting of the role that initdb made, in pg_db_role_setting.  No
 * other place that an extension may write serves all databases, reaches
 * standbys, and survives pg_upgrade.  pg_dumpall moves it by the role's name,
 * which may be another role's in the next cluster, so we read every role's.
 * Only a superuser can set it.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_db_role_setting.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "base/compat.h"
#include "mark/resets.h"
#include "state/settings.h"

#define ENTRY_PREFIX SNOWID_RESETS_SETTING "="
#define FIELDS ((int) (sizeof(SnowidReset) / sizeof(int64)))
#define FIELDS_OF_1_1 5

/* Each reset is its fields with commas between them, and then a semicolon. */
static void
parse(char *text, SnowidResets *resets)
{
	while (*text != '\0')
	{
		int64 fields[FIELDS] = {0};
		int count = 0;
		char separator;

		do
		{
			fields[count++] = strtoll(text, &text, 10);
			separator = *text++;
		} while (separator == ',' && count < FIELDS);

		if (separator != ';' || count < FIELDS_OF_1_1 ||
			resets->count == SNOWID_MAX_RESETS)
			ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
					errmsg("the stored value of %s is malformed",
						   SNOWID_RESETS_SETTING),
					errhint("Undo the ALTER ROLE that changed it."));
		memcpy(&resets->list[resets->count++], fields, sizeof(fields));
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

/* From one role, or with InvalidOid from all. */
static void
read_from(Oid role, SnowidResets *resets)
{
	Relation catalog = table_open(DbRoleSettingRelationId, AccessShareLock);
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple row;

	ScanKeyInit(&keys[0], Anum_pg_db_role_setting_setdatabase,
				BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(InvalidOid));
	ScanKeyInit(&keys[1], Anum_pg_db_role_setting_setrole,
				BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(role));
	scan = systable_beginscan(catalog, DbRoleSettingDatidRolidIndexId, true,
							  NULL, OidIsValid(role) ? 2 : 1, keys);
	resets->count = 0;
	while (HeapTupleIsValid(row = systable_getnext(scan)))
	{
		bool is_null;
		Datum array = heap_getattr(row, Anum_pg_db_role_setting_setconfig,
								   RelationGetDescr(catalog), &is_null);

		if (!is_null)
			parse_settings(array, resets);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
}

void
snowid_record_read(SnowidResets *resets)
{
	read_from(InvalidOid, resets);
}

static void
format(StringInfo text, const SnowidReset *reset)
{
	int64 fields[FIELDS];

	memcpy(fields, reset, sizeof(fields));
	for (int i = 0; i < FIELDS; i++)
		appendStringInfo(text, INT64_FORMAT "%c", fields[i],
						 i + 1 < FIELDS ? ',' : ';');
}

/* Also drops the resets whose times the clock has passed. */
void
snowid_record_append(const SnowidReset *reset)
{
	VariableSetStmt *statement = makeNode(VariableSetStmt);
	A_Const *value = makeNode(A_Const);
	SnowidResets resets;
	StringInfoData text;
	int total;

	snowid_record_read(&resets);
	total = resets.count;

	initStringInfo(&text);
	read_from(BOOTSTRAP_SUPERUSERID, &resets);
	for (int i = 0; i < resets.count; i++)
	{
		if (resets.list[i].until_ms > reset->at_ms)
			format(&text, &resets.list[i]);
		else
			total--;
	}
	if (total == SNOWID_MAX_RESETS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("%d resets of the clock are in force already", total),
				errhint("If no server will use the retired worker IDs again, run ALTER ROLE %s RESET %s.",
						quote_identifier(GetUserNameFromId(BOOTSTRAP_SUPERUSERID,
														   false)),
						SNOWID_RESETS_SETTING));
	format(&text, reset);

	statement->kind = VAR_SET_VALUE;
	statement->name = SNOWID_RESETS_SETTING;
	snowid_set_string(value->val, text.data);
	statement->args = list_make1(value);
	AlterSetting(InvalidOid, BOOTSTRAP_SUPERUSERID, statement);
	CommandCounterIncrement();
}
