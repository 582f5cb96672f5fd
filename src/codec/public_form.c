/*
 * public_form.c
 *		IDs as tokens that are safe to show.
 *
 * A token is the prefix and "_", unless the prefix is empty, and then the
 * encrypted block in 22 digits of base62.  docs/public-ids.md has the format.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "fmgr.h"
#include "port/pg_bswap.h"
#include "utils/array.h"

#include "base/compat.h"
#include "codec/digits.h"
#include "codec/public_cipher.h"

#define BLOCK_DIGITS 22
#define MAX_TOKEN_LENGTH (MAX_PREFIX_LENGTH + 1 + BLOCK_DIGITS)

/*
 * Not every platform has 128-bit integers.  So the arithmetic is on 32-bit
 * words, four digits at a time after the first two.
 */
#define WORDS 4
#define LEADING_DIGITS 2
#define GROUP_DIGITS 4
#define PAIR_RADIX ((uint32) (62 * 62))
#define GROUP_RADIX ((uint64) PAIR_RADIX * PAIR_RADIX)

/* For short loops, whose steps then overlap; -O2 alone leaves them rolled. */
#define UNROLLED _Pragma("GCC unroll 16")

/* Digits come from a table in pairs, which halves the time. */
static void
write_block(const CipherBlock *block, char *out)
{
	static char pairs[PAIR_RADIX][2];
	uint32 number[WORDS];

	if (unlikely(pairs[0][0] == '\0'))
	{
		for (uint32 i = 0; i < PAIR_RADIX; i++)
			snowid_write_digits(BASE62_DIGITS, 62, i, pairs[i], 2);
	}

	UNROLLED
	for (int i = 0; i < WORDS; i++)
		number[i] = pg_ntoh32(block->words[i]);

	UNROLLED
	for (int end = BLOCK_DIGITS; end > LEADING_DIGITS; end -= GROUP_DIGITS)
	{
		uint64 rest = 0;

		UNROLLED
		for (int i = 0; i < WORDS; i++)
		{
			rest = rest << 32 | number[i];
			number[i] = rest / GROUP_RADIX;
			rest %= GROUP_RADIX;
		}
		memcpy(out + end - 4, pairs[(uint32) rest / PAIR_RADIX], 2);
		memcpy(out + end - 2, pairs[(uint32) rest % PAIR_RADIX], 2);
	}
	memcpy(out, pairs[number[WORDS - 1]], LEADING_DIGITS);
}

static pg_attribute_always_inline bool
read_group(const DigitValues values, const char *digits, int width,
		   uint64 *group)
{
	*group = 0;
	UNROLLED
	for (int i = 0; i < width; i++)
	{
		uint8 value = values[(uint8) digits[i]];

		if (value == NOT_A_DIGIT)
			return false;
		*group = *group * 62 + value;
	}
	return true;
}

static bool
read_block(const char *digits, CipherBlock *block)
{
	static DigitValues values;
	uint32 number[WORDS] = {0};
	uint64 carry;

	if (unlikely(values[0] == 0))
		snowid_fill_digit_values(BASE62_DIGITS, values);

	if (!read_group(values, digits, LEADING_DIGITS, &carry))
		return false;
	number[WORDS - 1] = carry;

	UNROLLED
	for (int start = LEADING_DIGITS; start < BLOCK_DIGITS;
		 start += GROUP_DIGITS)
	{
		if (!read_group(values, digits + start, GROUP_DIGITS, &carry))
			return false;
		UNROLLED
		for (int i = WORDS - 1; i >= 0; i--)
		{
			carry += number[i] * GROUP_RADIX;
			number[i] = (uint32) carry;
			carry >>= 32;
		}

		/* 22 digits can exceed 2^128.  Wrapping would give an ID 8 tokens. */
		if (carry != 0)
			return false;
	}

	UNROLLED
	for (int i = 0; i < WORDS; i++)
		block->words[i] = pg_hton32(number[i]);
	return true;
}

/* The length of what comes before the digits. */
static inline size_t
head_length(const text *prefix)
{
	size_t length = VARSIZE_ANY_EXHDR(prefix);

	return length == 0 ? 0 : length + 1;
}

static inline size_t
trimmed(const text *input, const char **start)
{
	const char *end;

	*start = VARDATA_ANY(input);
	end = *start + VARSIZE_ANY_EXHDR(input);
	snowid_trim(start, &end);
	return end - *start;
}

/* The text, or just the start of a stored one that is too long for a token. */
static inline const text *
fetch_token(Datum datum)
{
	const text *input = (const text *) DatumGetPointer(datum);
	const char *start;

	if (likely(!VARATT_IS_EXTERNAL(input) && !VARATT_IS_COMPRESSED(input)))
		return input;
	input = DatumGetTextPSlice(datum, 0, 1024);
	return trimmed(input, &start) > MAX_TOKEN_LENGTH ? input
													 : DatumGetTextPP(datum);
}

PG_FUNCTION_INFO_V1(snowid_to_public);
Datum
snowid_to_public(PG_FUNCTION_ARGS)
{
	int64 id = PG_GETARG_INT64(0);
	const text *prefix = PG_GETARG_TEXT_PP(2);
	const PublicCipher *cipher =
		snowid_public_cipher(PG_GETARG_UUID_P(1), prefix, true);
	size_t head = head_length(prefix);
	CipherBlock block;
	text *token;

	if (id < 0)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("cannot write %lld as a public ID", (long long) id),
				errhint("IDs are never negative."));
	snowid_encrypt_id(cipher, id, &block);

	token = palloc(VARHDRSZ + head + BLOCK_DIGITS);
	SET_VARSIZE(token, VARHDRSZ + head + BLOCK_DIGITS);
	if (head > 0)
	{
		memcpy(VARDATA(token), VARDATA_ANY(prefix), head - 1);
		VARDATA(token)[head - 1] = '_';
	}
	write_block(&block, VARDATA(token) + head);
	PG_RETURN_TEXT_P(token);
}

/* The call's second and third arguments are the key and the prefix. */
static pg_attribute_always_inline bool
read_token(FunctionCallInfo fcinfo, const char *token, size_t length, int64 *id)
{
	const text *prefix = PG_GETARG_TEXT_PP(2);
	const PublicCipher *cipher =
		snowid_public_cipher(PG_GETARG_UUID_P(1), prefix, false);
	size_t head = head_length(prefix);
	CipherBlock block;

	return length == head + BLOCK_DIGITS &&
		   (head == 0 || (memcmp(token, VARDATA_ANY(prefix), head - 1) == 0 &&
						  token[head - 1] == '_')) &&
		   read_block(token + head, &block) &&
		   snowid_decrypt_id(cipher, &block, id);
}

PG_FUNCTION_INFO_V1(snowid_from_public);
Datum
snowid_from_public(PG_FUNCTION_ARGS)
{
	const char *token;
	size_t length = trimmed(fetch_token(PG_GETARG_DATUM(0)), &token);
	int64 id;

	if (!read_token(fcinfo, token, length, &id))
		PG_RETURN_NULL();
	PG_RETURN_INT64(id);
}

static bool
read_untrimmed(FunctionCallInfo fcinfo, Datum datum, int64 *id)
{
	const text *token = fetch_token(datum);
	const text *prefix = PG_GETARG_TEXT_PP(2);

	return snowid_prefix_fault(VARDATA_ANY(prefix),
							   (int) VARSIZE_ANY_EXHDR(prefix)) == NULL &&
		   read_token(fcinfo, VARDATA_ANY(token), VARSIZE_ANY_EXHDR(token), id);
}

PG_FUNCTION_INFO_V1(snowid_token_id);
Datum
snowid_token_id(PG_FUNCTION_ARGS)
{
	int64 id;

	if (!read_untrimmed(fcinfo, PG_GETARG_DATUM(0), &id))
		PG_RETURN_NULL();
	PG_RETURN_INT64(id);
}

PG_FUNCTION_INFO_V1(snowid_token_ids);
Datum
snowid_token_ids(PG_FUNCTION_ARGS)
{
	ArrayIterator tokens =
		array_create_iterator(PG_GETARG_ARRAYTYPE_P(0), 0, NULL);
	ArrayBuildState *ids =
		initArrayResult(INT8OID, CurrentMemoryContext, false);
	Datum token;
	bool is_null;
	int64 id;

	while (array_iterate(tokens, &token, &is_null))
	{
		if (!is_null && read_untrimmed(fcinfo, token, &id))
			accumArrayResult(ids, Int64GetDatum(id), false, INT8OID,
							 CurrentMemoryContext);
	}
	PG_RETURN_DATUM(makeArrayResult(ids, CurrentMemoryContext));
}
