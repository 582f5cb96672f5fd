/*
 * fuzz.c
 *		libFuzzer targets for the parsers.  scripts/fuzz builds and runs them.
 *
 * The parsers call the backend and raise errors, so libFuzzer runs inside a
 * single-user backend, from the SQL function snowid_fuzz().
 */
#include "postgres.h"

#include <signal.h>

#include "fmgr.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/uuid.h"

#include "base/compat.h"
#include "codec/digits.h"
#include "layout/layout.h"

#define CHECK(condition) check(condition, #condition, __LINE__)

extern int LLVMFuzzerRunDriver(int *argc, char ***argv,
							   int (*callback)(const uint8 *, size_t));

extern Datum snowid_layout_in(PG_FUNCTION_ARGS);
extern Datum snowid_layout_out(PG_FUNCTION_ARGS);
extern Datum snowid_from_base32(PG_FUNCTION_ARGS);
extern Datum snowid_to_base32(PG_FUNCTION_ARGS);
extern Datum snowid_from_base62(PG_FUNCTION_ARGS);
extern Datum snowid_to_base62(PG_FUNCTION_ARGS);
extern Datum snowid_from_uuid(PG_FUNCTION_ARGS);
extern Datum snowid_to_uuid(PG_FUNCTION_ARGS);
extern Datum snowid_from_public(PG_FUNCTION_ARGS);
extern Datum snowid_to_public(PG_FUNCTION_ARGS);

static void (*target)(const char *data, size_t size);

static void
check(bool holds, const char *condition, int line)
{
	if (!holds)
	{
		fprintf(stderr, "fuzz.c:%d: failed: %s\n", line, condition);
		abort();
	}
}

/* The server passes a parser nothing else. */
static bool
is_text(const char *data, size_t size)
{
	return pg_verifymbstr(data, (int) size, true);
}

/* False if the function raises an error, which must be fit for a user. */
static bool
try_call(PGFunction function, Datum first, Datum second, Datum *result)
{
	MemoryContext context = CurrentMemoryContext;
	volatile bool succeeded = true;

	PG_TRY();
	{
		*result = DirectFunctionCall2(function, first, second);
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		CHECK(error->sqlerrcode != ERRCODE_INTERNAL_ERROR);
		CHECK(is_text(error->message, strlen(error->message)));
		CHECK(!error->detail || is_text(error->detail, strlen(error->detail)));
		succeeded = false;
	}
	PG_END_TRY();
	return succeeded;
}

static bool
same_bytes(Datum a, Datum b, size_t size)
{
	return memcmp(DatumGetPointer(a), DatumGetPointer(b), size) == 0;
}

/* The copy is from malloc, because ASan cannot see where a palloc ends. */
static bool
try_layout(const char *data, size_t size, Datum *layout)
{
	char *input = strndup(data, size);
	bool parsed = is_text(data, size) &&
				  try_call(snowid_layout_in, CStringGetDatum(input), 0, layout);

	free(input);
	return parsed;
}

static void
use_session(int style, int order, const char *zone)
{
	DateStyle = style;
	DateOrder = order;
	session_timezone = pg_tzset(zone);
	CHECK(session_timezone != NULL);
}

/* A NULL "printed" means that the input must be refused. */
static void
check_layout(const char *data, size_t size, Datum expected, const char *printed)
{
	Datum layout;
	Datum output;

	CHECK(try_layout(data, size, &layout) == (printed != NULL));
	if (printed == NULL)
		return;
	CHECK(same_bytes(layout, expected, sizeof(SnowidLayout)));
	CHECK(try_call(snowid_layout_out, layout, 0, &output));
	CHECK(strcmp(DatumGetCString(output), printed) == 0);
	CHECK(try_layout(printed, strlen(printed), &layout));
	CHECK(same_bytes(layout, expected, sizeof(SnowidLayout)));
}

static void
fuzz_layout(const char *data, size_t size)
{
	Datum layout = 0;
	Datum printed = 0;

	use_session(USE_ISO_DATES, DATEORDER_MDY, "UTC");
	if (try_layout(data, size, &layout))
		CHECK(try_call(snowid_layout_out, layout, 0, &printed));

	use_session(USE_GERMAN_DATES, DATEORDER_DMY, "Asia/Kathmandu");
	check_layout(data, size, layout, DatumGetCString(printed));
	use_session(USE_SQL_DATES, DATEORDER_YMD, "America/New_York");
	check_layout(data, size, layout, DatumGetCString(printed));
}

/* From malloc, as above. */
static text *
exact_text(const char *data, size_t size)
{
	text *copy = malloc(VARHDRSZ + size);

	SET_VARSIZE(copy, VARHDRSZ + size);
	memcpy(VARDATA(copy), data, size);
	return copy;
}

static void
fuzz_text_form(PGFunction parse, PGFunction print, const char *data,
			   size_t size)
{
	text *input = exact_text(data, size);
	Datum id;
	Datum printed;
	Datum again;

	if (is_text(data, size) && try_call(parse, PointerGetDatum(input), 0, &id))
	{
		CHECK(try_call(print, id, 0, &printed));
		CHECK(try_call(parse, printed, 0, &again));
		CHECK(DatumGetInt64(again) == DatumGetInt64(id));
	}
	free(input);
}

static void
fuzz_base32(const char *data, size_t size)
{
	fuzz_text_form(snowid_from_base32, snowid_to_base32, data, size);
}

static void
fuzz_base62(const char *data, size_t size)
{
	fuzz_text_form(snowid_from_base62, snowid_to_base62, data, size);
}

/*
 * Random bytes are almost never a UUID of ours.  So the input is an ID, the
 * bits to flip in its UUID, and a layout as text.
 */
static void
fuzz_uuid(const char *data, size_t size)
{
	const size_t layout_start = sizeof(int64) + UUID_LEN;
	pg_uuid_t uuid = {0};
	int64 id;
	Datum layout;
	Datum printed;
	Datum parsed;

	if (size < layout_start ||
		!try_layout(data + layout_start, size - layout_start, &layout))
		return;

	memcpy(&id, data, sizeof(id));
	if (try_call(snowid_to_uuid, Int64GetDatum(id), layout, &printed))
	{
		CHECK(try_call(snowid_from_uuid, printed, layout, &parsed));
		CHECK(DatumGetInt64(parsed) == id);
		uuid = *DatumGetUUIDP(printed);
	}

	for (int i = 0; i < UUID_LEN; i++)
		uuid.data[i] ^= data[sizeof(id) + i];
	if (try_call(snowid_from_uuid, UUIDPGetDatum(&uuid), layout, &parsed))
	{
		CHECK(try_call(snowid_to_uuid, parsed, layout, &printed));
		CHECK(same_bytes(printed, UUIDPGetDatum(&uuid), UUID_LEN));
	}
}

/* Decoding gives the ID if the text is its token, and otherwise NULL. */
static void
check_token(const char *data, size_t size, Datum key, Datum prefix, int64 id,
			const text *token)
{
	LOCAL_FCINFO(call, 3);
	text *input = exact_text(data, size);
	const char *end = data + size;
	Datum decoded;

	InitFunctionCallInfoData(*call, NULL, 3, InvalidOid, NULL, NULL);
	call->args[0] = (NullableDatum){PointerGetDatum(input)};
	call->args[1] = (NullableDatum){key};
	call->args[2] = (NullableDatum){prefix};
	decoded = snowid_from_public(call);
	free(input);

	snowid_trim(&data, &end);
	if (end - data == VARSIZE_ANY_EXHDR(token) &&
		memcmp(data, VARDATA_ANY(token), end - data) == 0)
		CHECK(!call->isnull && DatumGetInt64(decoded) == id);
	else
		CHECK(call->isnull);
}

/*
 * Random text is never a token.  So the input is an ID, a key, the length of a
 * prefix, and text.  That is tried as it is, as bits to flip in the token, and
 * around the token.
 */
static void
fuzz_public(const char *data, size_t size)
{
	static const char prefixes[] = "ord_0123456789_abcdefghijklmwxyz";
	const size_t text_start = sizeof(int64) + UUID_LEN + 1;
	Datum key = PointerGetDatum(data + sizeof(int64));
	Datum prefix;
	text *token;
	char *changed;
	int64 id;

	if (size < text_start)
		return;
	memcpy(&id, data, sizeof(id));
	id &= PG_INT64_MAX;
	prefix =
		PointerGetDatum(cstring_to_text_with_len(prefixes,
												 (uint8) data[text_start - 1] %
													 (int) sizeof(prefixes)));
	token = DatumGetTextPP(DirectFunctionCall3(snowid_to_public,
											   Int64GetDatum(id), key, prefix));
	data += text_start;
	size -= text_start;

	check_token(data, size, key, prefix, id, token);

	changed =
		psprintf("%.*s%s%.*s", (int) size / 2, data, text_to_cstring(token),
				 (int) (size - size / 2), data + size / 2);
	check_token(changed, strlen(changed), key, prefix, id, token);

	changed = text_to_cstring(token);
	for (size_t i = 0; i < Min(size, VARSIZE_ANY_EXHDR(token)); i++)
		changed[i] = (char) (changed[i] ^ data[i]);
	check_token(changed, VARSIZE_ANY_EXHDR(token), key, prefix, id, token);
}

static int
run_one(const uint8 *data, size_t size)
{
	target((const char *) data, size);
	MemoryContextReset(CurrentMemoryContext);
	return 0;
}

/* snowid_fuzz(target, libFuzzer's arguments) ends the process. */
PG_FUNCTION_INFO_V1(snowid_fuzz);
Datum
snowid_fuzz(PG_FUNCTION_ARGS)
{
	char *name = PG_GETARG_CSTRING(0);
	char *arguments[16] = {name};
	char **argv = arguments;
	int argc = 1;

	target = strcmp(name, "layout") == 0   ? fuzz_layout
			 : strcmp(name, "base32") == 0 ? fuzz_base32
			 : strcmp(name, "base62") == 0 ? fuzz_base62
			 : strcmp(name, "uuid") == 0   ? fuzz_uuid
			 : strcmp(name, "public") == 0 ? fuzz_public
										   : NULL;
	CHECK(target != NULL);
	for (char *word = strtok(PG_GETARG_CSTRING(1), " "); word != NULL;
		 word = strtok(NULL, " "))
	{
		CHECK(argc < lengthof(arguments) - 1);
		arguments[argc++] = word;
	}

	/* libFuzzer leaves alone a signal that already has a handler. */
	signal(SIGALRM, SIG_DFL);
	signal(SIGINT, SIG_DFL);
	signal(SIGTERM, SIG_DFL);

	/* NOLINTNEXTLINE(bugprone-implicit-widening-of-multiplication-result) */
	MemoryContextSwitchTo(AllocSetContextCreate(CurrentMemoryContext, "fuzz",
												ALLOCSET_DEFAULT_SIZES));
	exit(LLVMFuzzerRunDriver(&argc, &argv, run_one));
}
