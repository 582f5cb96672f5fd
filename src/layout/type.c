/*
 * type.c
 *		The type snowid_layout.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "utils/builtins.h"

#include "base/compat.h"
#include "layout/parser.h"
#include "layout/type.h"

StaticAssertDecl(sizeof(SnowidLayout) == 32,
				 "snowid_layout's INTERNALLENGTH must match");

static SnowidLayout *
layout_from_text(const char *input)
{
	char *normal = snowid_normalize_layout_text(input);
	const SnowidLayout *preset = snowid_find_preset(normal);
	SnowidLayout *layout = palloc(sizeof(SnowidLayout));

	*layout = preset != NULL ? *preset : snowid_parse_definition(normal);
	return layout;
}

PG_FUNCTION_INFO_V1(snowid_layout_in);
Datum
snowid_layout_in(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(layout_from_text(PG_GETARG_CSTRING(0)));
}

PG_FUNCTION_INFO_V1(snowid_layout_out);
Datum
snowid_layout_out(PG_FUNCTION_ARGS)
{
	PG_RETURN_CSTRING(snowid_layout_name(PG_GETARG_LAYOUT(0)));
}

/* The binary form is the text, so that one parser guards both. */
PG_FUNCTION_INFO_V1(snowid_layout_recv);
Datum
snowid_layout_recv(PG_FUNCTION_ARGS)
{
	StringInfo message = (StringInfo) PG_GETARG_POINTER(0);
	int length;

	PG_RETURN_POINTER(layout_from_text(pq_getmsgtext(message,
													 message->len -
														 message->cursor,
													 &length)));
}

PG_FUNCTION_INFO_V1(snowid_layout_send);
Datum
snowid_layout_send(PG_FUNCTION_ARGS)
{
	PG_RETURN_BYTEA_P(cstring_to_text(snowid_layout_name(PG_GETARG_LAYOUT(0))));
}

/* The text that a call site last cast, and its layout. */
typedef struct LastCast
{
	SnowidLayout layout;
	size_t length;
	char input[SNOWID_MAX_LAYOUT_TEXT];
} LastCast;

/* A parameter or a column is cast for every row, and seldom changes. */
PG_FUNCTION_INFO_V1(snowid_layout_from_text);
Datum
snowid_layout_from_text(PG_FUNCTION_ARGS)
{
	const text *input = PG_GETARG_TEXT_PP(0);
	size_t length = VARSIZE_ANY_EXHDR(input);
	LastCast *last = fcinfo->flinfo->fn_extra;
	SnowidLayout *layout;

	if (last != NULL && last->length == length &&
		memcmp(last->input, VARDATA_ANY(input), length) == 0)
	{
		layout = palloc(sizeof(SnowidLayout));
		*layout = last->layout;
		PG_RETURN_POINTER(layout);
	}

	/* The parser refuses text that is too long to keep. */
	layout = layout_from_text(text_to_cstring(input));
	if (last == NULL)
		last = fcinfo->flinfo->fn_extra =
			MemoryContextAlloc(fcinfo->flinfo->fn_mcxt, sizeof(LastCast));
	last->layout = *layout;
	last->length = length;
	memcpy(last->input, VARDATA_ANY(input), length);
	PG_RETURN_POINTER(layout);
}
