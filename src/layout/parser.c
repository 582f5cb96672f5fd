/*
 * parser.c
 *		A layout's definition as text: fields from high bits to low, then the
 *		epoch and the tick, each written name:value.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "parser/scansup.h"

#include "layout/parser.h"

#define MAX_TEXT_LENGTH 1000

typedef enum Part
{
	PART_TIME,
	PART_DATACENTER,
	PART_WORKER,
	PART_SEQUENCE,
	PART_EPOCH,
	PART_TICK,
	PART_NONE
} Part;

#define FIELD_COUNT PART_EPOCH

static const char *const part_names[] = {"time",	 "datacenter", "worker",
										 "sequence", "epoch",	   "tick"};

static SnowidField *
field_of(SnowidLayout *layout, Part part)
{
	SnowidField *fields[FIELD_COUNT] = {&layout->time, &layout->datacenter,
										&layout->worker, &layout->sequence};

	return fields[part];
}

static void
require(bool holds, const char *text, const char *otherwise)
{
	if (!holds)
		ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				errmsg("invalid snowid layout: \"%s\"", text),
				errdetail_internal("%s", otherwise),
				errhint("Use a name from the view snowid_layouts, or a definition such as \"time:41 worker:10 sequence:12 epoch:2020-01-01\"."));
}

/* Lower case, with single spaces between words and none around a colon. */
char *
snowid_normalize_layout_text(const char *input)
{
	char *normal;
	size_t length = 0;
	bool after_gap = false;

	if (strnlen(input, MAX_TEXT_LENGTH + 1) > MAX_TEXT_LENGTH)
		ereport(ERROR, errcode(ERRCODE_STRING_DATA_RIGHT_TRUNCATION),
				errmsg("snowid layout is too long"),
				errhint("Write it in at most %d bytes.", MAX_TEXT_LENGTH));

	normal = palloc0(strlen(input) + 1);
	for (; *input != '\0'; input++)
	{
		if (scanner_isspace(*input) || *input == ',')
		{
			after_gap = true;
			continue;
		}
		if (after_gap && length > 0 && normal[length - 1] != ':' &&
			*input != ':')
			normal[length++] = ' ';
		normal[length++] = (char) pg_ascii_tolower(*input);
		after_gap = false;
	}
	return normal;
}

/* The length of the "name" in a leading "name:", or 0. */
static size_t
name_length(const char *text)
{
	size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz_");

	return text[length] == ':' ? length : 0;
}

static Part
find_part(const char *name)
{
	Part part = PART_TIME;

	while (part < PART_NONE && strcmp(name, part_names[part]) != 0)
		part++;
	return part;
}

/* A value may hold spaces, as a time does, so it runs until the next name. */
static char *
take_value(const char **cursor)
{
	const char *start = *cursor;
	const char *end = start;

	while (*end != '\0' && !(*end == ' ' && name_length(end + 1) > 0))
		end++;
	*cursor = *end == '\0' ? end : end + 1;
	return pnstrdup(start, end - start);
}

/* Fields arrive from high bits to low, so each pushes the earlier ones up. */
static void
append_field(SnowidLayout *layout, Part part, const char *value,
			 const char *text)
{
	char *end;
	long bits = strtol(value, &end, 10);

	require(end > value && *end == '\0' && bits >= 0 && bits <= SNOWID_MAX_BITS,
			text, "A field's width must be a number of bits, 63 at most.");
	require(part == PART_TIME || layout->time.bits > 0, text,
			"The first field must be \"time\", of at least 1 bit.");

	for (Part earlier = PART_TIME; earlier < FIELD_COUNT; earlier++)
	{
		if (field_of(layout, earlier)->bits > 0)
			field_of(layout, earlier)->shift += bits;
	}
	field_of(layout, part)->bits = bits;
}

static int64
parse_tick(const char *value, const char *text)
{
	char *unit;
	long count = strtol(value, &unit, 10);

	if (*unit == ' ')
		unit++;
	if (count == 1 && strcmp(unit, "s") == 0)
		return MSECS_PER_SECOND;
	require(strcmp(unit, "ms") == 0 &&
				(count == 1 || count == 10 || count == 1000),
			text, "The tick must be 1ms, 10ms or 1s.");
	return count;
}

static void
check_limits(const SnowidLayout *layout, const char *text)
{
	require(layout->sequence.bits >= SNOWID_MIN_SEQUENCE_BITS &&
				layout->sequence.bits <= SNOWID_MAX_SEQUENCE_BITS,
			text, "A layout needs a sequence field of 3 to 21 bits.");
	require(layout->datacenter.bits + layout->worker.bits <=
				SNOWID_MAX_IDENTITY_BITS,
			text,
			"The datacenter and worker fields may have 30 bits together at most.");
	require(layout->time.bits + layout->time.shift <= SNOWID_MAX_BITS, text,
			"The fields may have 63 bits in all at most.");
	require(layout->epoch_ms % layout->tick_ms == 0, text,
			"The epoch must fall on a whole tick.");
}

/* Takes the output of snowid_normalize_layout_text(). */
SnowidLayout
snowid_parse_definition(const char *normal)
{
	SnowidLayout layout = {.tick_ms = 1};
	bool seen[PART_NONE] = {0};
	const char *cursor = normal;

	require(strchr(normal, ':') != NULL, normal, "No preset has that name.");
	while (*cursor != '\0')
	{
		size_t length = name_length(cursor);
		Part part = find_part(pnstrdup(cursor, length));
		const char *value;

		require(part != PART_NONE, normal,
				"The parts are time, datacenter, worker, sequence, epoch and tick, each written name:value.");
		require(!seen[part], normal, "A part is given twice.");
		seen[part] = true;
		cursor += length + 1;
		value = take_value(&cursor);

		if (part == PART_TICK)
			layout.tick_ms = parse_tick(value, normal);
		else if (part == PART_EPOCH)
		{
			const char *problem = snowid_parse_epoch(value, &layout.epoch_ms);

			require(problem == NULL, normal, problem);
		}
		else
			append_field(&layout, part, value, normal);
	}
	require(seen[PART_EPOCH], normal, "The epoch is missing.");
	check_limits(&layout, normal);
	layout.max_id = snowid_derive_max_id(&layout);
	return layout;
}

char *
snowid_format_definition(const SnowidLayout *layout)
{
	SnowidLayout fields = *layout;
	StringInfoData text;

	initStringInfo(&text);
	for (int shift = layout->time.shift; shift >= 0; shift--)
	{
		for (Part part = PART_TIME; part < FIELD_COUNT; part++)
		{
			const SnowidField *field = field_of(&fields, part);

			if (field->bits > 0 && field->shift == shift)
				appendStringInfo(&text, "%s:%d ", part_names[part],
								 field->bits);
		}
	}
	appendStringInfo(&text, "epoch:%s", snowid_format_time(layout->epoch_ms));
	if (layout->tick_ms == MSECS_PER_SECOND)
		appendStringInfoString(&text, " tick:1s");
	else if (layout->tick_ms != 1)
		appendStringInfo(&text, " tick:%dms", (int) layout->tick_ms);
	return text.data;
}
