/*
 * text_forms.c
 *		IDs in base32 and base62: fixed-width, and sorting as the IDs do.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "common/int.h"
#include "fmgr.h"
#include "mb/pg_wchar.h"

#include "base/compat.h"
#include "codec/digits.h"

/* Room for hyphens and spaces; anything longer is refused unread. */
#define MAX_INPUT_LENGTH 64

#define IGNORED (NOT_A_DIGIT - 1)

/* Constant, so that the compiler turns division by the radix into products. */
typedef struct TextForm
{
	const char *name;
	const char *digits;
	uint32 radix;
	int width;
	bool crockford; /* reads either case, hyphens, and I, L and O */
	const char *hint;
} TextForm;

static const TextForm base32 = {
	"base32",
	"0123456789ABCDEFGHJKMNPQRSTVWXYZ",
	32,
	13,
	true,
	"A base32 ID has up to 13 digits and letters other than U, and is at most 7ZZZZZZZZZZZZ."};

static const TextForm base62 = {
	"base62",
	BASE62_DIGITS,
	62,
	11,
	false,
	"A base62 ID has up to 11 digits and letters, and is at most AzL8n0Y58m7."};

static pg_attribute_always_inline text *
encode(const TextForm *form, int64 id)
{
	text *result;

	if (id < 0)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("cannot write %lld as a %s ID", (long long) id,
					   form->name),
				errhint("IDs are never negative."));

	result = palloc(VARHDRSZ + form->width);
	SET_VARSIZE(result, VARHDRSZ + form->width);
	snowid_write_digits(form->digits, form->radix, id, VARDATA(result),
						form->width);
	return result;
}

static void
fill_digit_values(const TextForm *form, DigitValues values)
{
	snowid_fill_digit_values(form->digits, values);

	if (form->crockford)
	{
		values['-'] = values[' '] = IGNORED;
		values['O'] = 0;
		values['I'] = values['L'] = 1;
		for (int letter = 'A'; letter <= 'Z'; letter++)
			values[pg_ascii_tolower(letter)] = values[letter];
	}
}

static void
reject(const TextForm *form, const text *input, int sqlstate,
	   const char *detail)
{
	ereport(ERROR, errcode(sqlstate),
			errmsg("invalid %s ID: \"%.*s\"", form->name,
				   (int) VARSIZE_ANY_EXHDR(input), VARDATA_ANY(input)),
			errdetail_internal("%s", detail), errhint("%s", form->hint));
}

static pg_attribute_always_inline const text *
fetch_input(const TextForm *form, Datum datum)
{
	const text *input = (const text *) DatumGetPointer(datum);
	bool toasted = VARATT_IS_EXTERNAL(input) || VARATT_IS_COMPRESSED(input);

	if ((toasted ? toast_raw_datum_size(datum) - VARHDRSZ
				 : VARSIZE_ANY_EXHDR(input)) > MAX_INPUT_LENGTH)
		ereport(ERROR, errcode(ERRCODE_STRING_DATA_RIGHT_TRUNCATION),
				errmsg("text is too long for a %s ID", form->name),
				errhint("%s", form->hint));
	return toasted ? DatumGetTextPP(datum) : input;
}

/* "values" is the form's table of digits, zeroed until its first use. */
static pg_attribute_always_inline int64
decode(const TextForm *form, DigitValues values, Datum datum)
{
	const text *input = fetch_input(form, datum);
	const char *cursor = VARDATA_ANY(input);
	const char *end = cursor + VARSIZE_ANY_EXHDR(input);
	bool has_digit = false;
	int64 id = 0;

	if (unlikely(values[0] == 0))
		fill_digit_values(form, values);

	snowid_trim(&cursor, &end);
	for (; cursor < end; cursor++)
	{
		uint8 value = values[(uint8) *cursor];

		if (unlikely(value >= IGNORED))
		{
			if (value == NOT_A_DIGIT)
				reject(form, input, ERRCODE_INVALID_TEXT_REPRESENTATION,
					   psprintf("\"%.*s\" is not a digit.",
								pg_encoding_mblen(GetDatabaseEncoding(),
												  cursor),
								cursor));
			continue;
		}
		if (unlikely(pg_mul_s64_overflow(id, form->radix, &id) ||
					 pg_add_s64_overflow(id, value, &id)))
			reject(form, input, ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
				   "It does not fit a bigint.");
		has_digit = true;
	}
	if (!has_digit)
		reject(form, input, ERRCODE_INVALID_TEXT_REPRESENTATION,
			   "It has no digits.");
	return id;
}

PG_FUNCTION_INFO_V1(snowid_to_base32);
Datum
snowid_to_base32(PG_FUNCTION_ARGS)
{
	PG_RETURN_TEXT_P(encode(&base32, PG_GETARG_INT64(0)));
}

PG_FUNCTION_INFO_V1(snowid_to_base62);
Datum
snowid_to_base62(PG_FUNCTION_ARGS)
{
	PG_RETURN_TEXT_P(encode(&base62, PG_GETARG_INT64(0)));
}

PG_FUNCTION_INFO_V1(snowid_from_base32);
Datum
snowid_from_base32(PG_FUNCTION_ARGS)
{
	static DigitValues values;

	PG_RETURN_INT64(decode(&base32, values, PG_GETARG_DATUM(0)));
}

PG_FUNCTION_INFO_V1(snowid_from_base62);
Datum
snowid_from_base62(PG_FUNCTION_ARGS)
{
	static DigitValues values;

	PG_RETURN_INT64(decode(&base62, values, PG_GETARG_DATUM(0)));
}
