/*
 * uuid_form.c
 *		IDs as RFC 9562 version 7 UUIDs.
 *
 * From high bits to low:
 *
 *		48	the ID's time, in Unix milliseconds
 *		 4	version 7
 *		11	UUID_TAG
 *		 1	the ID's top bit
 *		 2	variant 10
 *		62	the rest of the ID
 *
 * The time is there twice, which is how we know a UUID that we did not make.
 */
#include "postgres.h"

#include "port/pg_bswap.h"
#include "utils/builtins.h"
#include "utils/uuid.h"

#include "layout/parser.h"
#include "layout/type.h"

#define UUID_TIME_BITS 48
#define UUID_VERSION UINT64CONST(0x7000)
#define UUID_TAG UINT64CONST(0x05F0)
#define UUID_VARIANT (UINT64CONST(1) << 63)
#define LOW_ID_BITS 62
#define LOW_ID_MASK ((UINT64CONST(1) << LOW_ID_BITS) - 1)

/* False if the ID's time does not fit. */
static bool
pack_uuid(const SnowidLayout *layout, int64 id, pg_uuid_t *uuid)
{
	uint64 ms = snowid_id_ms(layout, id);
	uint64 halves[2] = {pg_hton64(ms << (64 - UUID_TIME_BITS) | UUID_VERSION |
								  UUID_TAG | id >> LOW_ID_BITS),
						pg_hton64(UUID_VARIANT | (id & LOW_ID_MASK))};

	memcpy(uuid->data, halves, UUID_LEN);
	return ms >> UUID_TIME_BITS == 0;
}

PG_FUNCTION_INFO_V1(snowid_to_uuid);
Datum
snowid_to_uuid(PG_FUNCTION_ARGS)
{
	const SnowidLayout *layout = PG_GETARG_LAYOUT(1);
	int64 id = snowid_require_id(layout, PG_GETARG_INT64(0));
	pg_uuid_t *uuid = palloc(sizeof(pg_uuid_t));

	if (!pack_uuid(layout, id, uuid))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("a UUID cannot hold the time %s",
					   snowid_format_time(snowid_id_ms(layout, id))),
				errhint("Version 7 UUIDs cover the years 1970 to 10889. Use base32 or base62 for other IDs."));
	PG_RETURN_UUID_P(uuid);
}

PG_FUNCTION_INFO_V1(snowid_from_uuid);
Datum
snowid_from_uuid(PG_FUNCTION_ARGS)
{
	const pg_uuid_t *uuid = PG_GETARG_UUID_P(0);
	const SnowidLayout *layout = PG_GETARG_LAYOUT(1);
	pg_uuid_t repacked;
	uint64 halves[2];
	int64 id;

	memcpy(halves, uuid->data, UUID_LEN);
	id = (int64) ((pg_ntoh64(halves[0]) & 1) << LOW_ID_BITS |
				  (pg_ntoh64(halves[1]) & LOW_ID_MASK));

	if (id > layout->max_id || !pack_uuid(layout, id, &repacked) ||
		memcmp(repacked.data, uuid->data, UUID_LEN) != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("UUID %s does not hold an ID of layout \"%s\"",
					   DatumGetCString(DirectFunctionCall1(uuid_out,
														   PG_GETARG_DATUM(0))),
					   snowid_layout_name(layout)),
				errhint("Only a UUID from snowid_to_uuid() converts back, and only with the same layout."));
	PG_RETURN_INT64(id);
}
