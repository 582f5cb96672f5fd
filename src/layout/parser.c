/*
 * parser.c
 *		A layout's definition as text: fields from high bits to low, then the
 *		epoch and the tick, each written name:value.
 */
#include "postgres.h"

#include "common/string.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "utils/datetime.h"

#include "layout/parser.h"

/* White space, and the punctuation that people put between or around values. */
#define GAPS " \t\n\v\f\r,;'\""

typedef enum Part
{
	PART_TIME,
	PART_DATACENTER,
	PART_WORKER,
	PART_SEQUENCE,
	PART_EPOCH,
	PART_TICK,
	PART_SIGN,	  /* takes no room */
	PART_PROCESS, /* the worker, below what is then the datacenter */
	PART_NONE
} Part;

#define FIELD_COUNT PART_EPOCH

static const char *const part_names[] = {"time",	 "datacenter", "worker",
										 "sequence", "epoch",	   "tick"};

/* Every name of each part, between spaces, as find_part() simplifies them. */
static const char *const spellings[PART_NONE] = {
	[PART_TIME] = " time timestamp ts ",
	[PART_DATACENTER] = " datacenter datacentre dc region ",
	[PART_WORKER] = " worker node machine shard instance server generator ",
	[PART_SEQUENCE] = " sequence seq counter count increment step ",
	[PART_EPOCH] = " epoch twepoch customepoch start starttime basetime ",
	[PART_TICK] = " tick unit timeunit resolution ",
	[PART_SIGN] = " sign unused ",
	[PART_PROCESS] = " process "};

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
				errhint("Use a name from snowid_layouts, or a definition such as \"time:41 worker:10 sequence:12 epoch:2020-01-01\"."));
}

/* Name the character, since it may be invisible or look like another. */
static void
require_plain(const char *input, const char *position)
{
	unsigned char byte = *position;
	bool is_unicode = GetDatabaseEncoding() == PG_UTF8;

	if (byte > ' ' && byte <= '~')
		return;
	require(false, input,
			psprintf("Character %d is %s, which a layout cannot hold; delete it or type it again.",
					 (int) (position - input) + 1,
					 is_unicode
						 ? psprintf("U+%04X",
									utf8_to_unicode((const unsigned char *)
														position))
						 : psprintf("byte 0x%02X", byte)));
}

/* Lower case, with single spaces between words and none around a colon. */
char *
snowid_normalize_layout_text(const char *input)
{
	char *normal;
	size_t length = 0;
	bool after_gap = false;

	if (strnlen(input, SNOWID_MAX_LAYOUT_TEXT + 1) > SNOWID_MAX_LAYOUT_TEXT)
		ereport(ERROR, errcode(ERRCODE_STRING_DATA_RIGHT_TRUNCATION),
				errmsg("snowid layout is too long"),
				errhint("Write it in at most %d bytes.",
						SNOWID_MAX_LAYOUT_TEXT));

	normal = palloc0(strlen(input) + 1);
	for (const char *next = input; *next != '\0'; next++)
	{
		char letter = (char) (*next == '=' ? ':' : pg_ascii_tolower(*next));

		if (strchr(GAPS, letter) != NULL)
		{
			after_gap = true;
			continue;
		}
		require_plain(input, next);
		if (after_gap && length > 0 && normal[length - 1] != ':' &&
			letter != ':')
			normal[length++] = ' ';
		normal[length++] = letter;
		after_gap = false;
	}
	return normal;
}

/* The length of the "name" in a leading "name:", or 0. */
static size_t
name_length(const char *text)
{
	size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz_-");

	return text[length] == ':' ? length : 0;
}

/* "worker_id_bits" and "workeridbitlength" are both "worker". */
static Part
find_part(const char *name, size_t length)
{
	static const char *const endings[] = {"length", "bits", "bit", "id"};
	char *word = palloc0(length + 1);
	char *end = word;
	const char *sought;
	Part part = PART_TIME;

	for (size_t i = 0; i < length; i++)
	{
		if (name[i] != '_' && name[i] != '-')
			*end++ = name[i];
	}
	for (size_t i = 0; i < lengthof(endings); i++)
	{
		if (pg_str_endswith(word, endings[i]))
			word[strlen(word) - strlen(endings[i])] = '\0';
	}

	sought = psprintf(" %s ", word);
	while (part < PART_NONE && strstr(spellings[part], sought) == NULL)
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

/* Discord and its imitators have a process within a worker. */
static void
append_process(SnowidLayout *layout, const char *value, const char *text)
{
	if (layout->worker.bits > 0)
	{
		require(layout->datacenter.bits == 0, text,
				"A layout has two fields for its servers at most; add two of the widths together.");
		layout->datacenter = layout->worker;
		layout->worker = (SnowidField){0};
	}
	append_field(layout, PART_WORKER, value, text);
}

/* Zero for a word that is no unit of a tick. */
static int64
unit_ms(char *word)
{
	int unit;

	if (DecodeUnits(0, word, &unit) != UNITS)
		return 0;
	switch (unit)
	{
		case DTK_MILLISEC:
			return 1;
		case DTK_SECOND:
			return MSECS_PER_SECOND;
		case DTK_MINUTE:
			return SECS_PER_MINUTE * MSECS_PER_SECOND;
		case DTK_HOUR:
			return SECS_PER_HOUR * MSECS_PER_SECOND;
		case DTK_DAY:
			return MSECS_PER_DAY;
		default:
			return 0;
	}
}

static int64
parse_tick(const char *value, const char *text)
{
	char *unit;
	long count = strtol(value, &unit, 10);
	int64 ms = unit_ms(unit + (*unit == ' '));

	require(ms > 0 && count > 0 && count <= MSECS_PER_DAY / ms, text,
			"The tick must be a whole number of ms, s, min or h, from 1ms to a day.");
	return count * ms;
}

/* The generator counts its ticks from 1970, so theirs must line up with that. */
static bool
can_generate(int64 tick_ms)
{
	return tick_ms == 1 || tick_ms == 10 || tick_ms == 100 ||
		   tick_ms == MSECS_PER_SECOND;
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
			"The fields may have 64 bits in all at most.");
	require(!can_generate(layout->tick_ms) ||
				layout->epoch_ms % layout->tick_ms == 0,
			text, "The epoch must fall on a whole tick.");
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
		Part part = find_part(cursor, length);
		const char *value;

		require(part != PART_NONE, normal,
				"The parts are time, datacenter, worker, sequence, epoch and tick, each written name:value.");
		require(!seen[part] && !(part == PART_WORKER && seen[PART_PROCESS]) &&
					!(part == PART_DATACENTER && layout.datacenter.bits > 0),
				normal, "A part is given twice, perhaps under two names.");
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
		else if (part == PART_SIGN)
			require(strcmp(value, "1") == 0 && layout.time.bits == 0, normal,
					"The sign is 1 bit, and comes before the time.");
		else if (part == PART_PROCESS)
			append_process(&layout, value, normal);
		else
			append_field(&layout, part, value, normal);
	}

	/* Of 64 bits the first is bigint's sign, which no ID uses. */
	if (!seen[PART_SIGN] &&
		layout.time.bits + layout.time.shift == SNOWID_MAX_BITS + 1)
		layout.time.bits--;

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
	if (layout->tick_ms % MSECS_PER_SECOND == 0)
		appendStringInfo(&text, " tick:%ds",
						 (int) (layout->tick_ms / MSECS_PER_SECOND));
	else if (layout->tick_ms != 1)
		appendStringInfo(&text, " tick:%dms", (int) layout->tick_ms);
	return text.data;
}
