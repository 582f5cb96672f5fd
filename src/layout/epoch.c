/*
 * epoch.c
 *		An epoch as text, with one meaning whatever the session's settings.
 *
 * PostgreSQL's date parser does the reading.  We keep from it whatever would
 * consult TimeZone, DateStyle or the clock.  That is every word that stands
 * alone, since it looks those up among the session's zone abbreviations first.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/datetime.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "layout/parser.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyz"

/* 0001-01-01 and 10000-01-01: the years that ISO 8601 writes in four digits. */
#define MIN_EPOCH_MS INT64CONST(-62135596800000)
#define END_EPOCH_MS INT64CONST(253402300800000)

/* 2200-01-01.  A later epoch is a slip, such as one digit too many. */
#define FAR_EPOCH_MS INT64CONST(7258118400000)

static const char *
parse_milliseconds(const char *text, int64 *epoch_ms)
{
	size_t length = strlen(text);

	/* As milliseconds these fall in January 1970, which nobody means. */
	if (length == 10 && text[0] != '-')
		return "The epoch looks like Unix seconds; write milliseconds or a date.";
	if ((length == 16 || length == 19) && text[0] != '-')
		return "The epoch looks like Unix microseconds or nanoseconds; write milliseconds or a date.";
	if ((length == 4 || length == 8) &&
		(strncmp(text, "19", 2) == 0 || strncmp(text, "20", 2) == 0))
		return "The epoch could be a date or Unix milliseconds; write it as YYYY-MM-DD.";

	*epoch_ms = strtoll(text, NULL, 10);
	return NULL;
}

/* What an epoch's words say. */
typedef struct Words
{
	bool names_month;
	int meridian;
} Words;

/*
 * Blank out all words but the month, and refuse those such as "today" or
 * "est".  UTC is the default, and a weekday adds nothing.
 */
static bool
take_words(char *text, Words *words)
{
	while (*(text += strcspn(text, LETTERS)) != '\0')
	{
		size_t length = strspn(text, LETTERS);
		char *word = pnstrdup(text, length);
		int value;
		int kind = DecodeSpecial(0, word, &value);

		if (kind == MONTH)
			words->names_month = true;
		else if (kind == AMPM && words->meridian == HR24)
			words->meridian = value;
		else if (kind != ISOTIME && kind != DOW && strcmp(word, "z") != 0 &&
				 strcmp(word, "utc") != 0 && strcmp(word, "gmt") != 0)
			return false;

		if (kind != MONTH)
			memset(text, ' ', length);
		text += length;
	}
	return true;
}

/*
 * Turn the fields of "jan 4 15:00 2020" into those of "jan-4-2020 15:00",
 * where the month can be nothing else.  Returns how many are left.
 */
static int
join_date(char **fields, int *types, int count)
{
	StringInfoData date;
	int numbers = 0;
	int others = 0;
	bool has_word = false;

	for (int i = 0; i < count; i++)
		has_word |= types[i] == DTK_STRING;
	if (!has_word)
		return count;

	initStringInfo(&date);
	for (int i = 0; i < count; i++)
	{
		if (types[i] == DTK_STRING || (types[i] == DTK_NUMBER && numbers++ < 2))
			appendStringInfo(&date, "-%s", fields[i]);
		else
		{
			fields[others] = fields[i];
			types[others++] = types[i];
		}
	}
	memmove(fields + 1, fields, others * sizeof(*fields));
	memmove(types + 1, types, others * sizeof(*types));
	fields[0] = date.data + 1;
	types[0] = DTK_DATE;
	return others + 1;
}

static bool
apply_meridian(struct pg_tm *tm, int meridian)
{
	const int noon = HOURS_PER_DAY / 2;

	if (meridian == HR24)
		return true;
	if (tm->tm_hour > noon)
		return false;
	tm->tm_hour = tm->tm_hour % noon + (meridian == PM ? noon : 0);
	return true;
}

/* With a NULL "zone", fails if the text gives an offset. */
static bool
decode(const char *text, struct pg_tm *tm, fsec_t *usecs, int *zone)
{
	char workspace[MAXDATELEN + MAXDATEFIELDS];
	char *fields[MAXDATEFIELDS];
	int types[MAXDATEFIELDS];
	int count;
	int kind;
	int session_order = DateOrder;
	volatile bool decoded = false;

	/* Even beside a month's name, the parser asks which number is the day. */
	DateOrder = DATEORDER_MDY;
	PG_TRY();
	{
		decoded = ParseDateTime(text, workspace, sizeof(workspace), fields,
								types, MAXDATEFIELDS, &count) == 0 &&
				  snowid_decode_datetime(fields, types,
										 join_date(fields, types, count), &kind,
										 tm, usecs, zone) == 0 &&
				  kind == DTK_DATE;
	}
	PG_FINALLY();
	{
		DateOrder = session_order;
	}
	PG_END_TRY();
	return decoded;
}

static const char *
parse_date(char *text, int64 *epoch_ms)
{
	Words words = {.meridian = HR24};
	struct pg_tm tm;
	fsec_t usecs;
	int zone = 0;
	TimestampTz timestamp;

	if (!take_words(text, &words))
		return "The epoch must be a date, a time or Unix milliseconds, in UTC or with a numeric offset.";
	if (!words.names_month && strspn(text, DIGITS) < 4)
		return "The order of the epoch's day, month and year is unclear; write it as YYYY-MM-DD.";
	if (!(decode(text, &tm, &usecs, NULL) ||
		  decode(text, &tm, &usecs, &zone)) ||
		!apply_meridian(&tm, words.meridian) ||
		tm2timestamp(&tm, usecs, &zone, &timestamp) != 0 ||
		strstr(text, psprintf("%04d", tm.tm_year)) == NULL)
		return "The epoch is not a valid date or time with a four-digit year.";
	if (timestamp % USECS_PER_MS != 0)
		return "The epoch must fall on a whole tick.";

	*epoch_ms = snowid_timestamp_floor_ms(timestamp);
	return NULL;
}

/* Takes lower-case text.  Returns what is wrong with it, or NULL. */
const char *
snowid_parse_epoch(const char *normal, int64 *epoch_ms)
{
	const char *digits = normal + (normal[0] == '-');
	bool is_number =
		digits[0] != '\0' && digits[strspn(digits, DIGITS)] == '\0';
	const char *problem = is_number ? parse_milliseconds(normal, epoch_ms)
									: parse_date(pstrdup(normal), epoch_ms);

	if (problem != NULL)
		return problem;
	if (*epoch_ms < MIN_EPOCH_MS || *epoch_ms >= END_EPOCH_MS)
		return "The epoch must fall in the years 1 to 9999.";

	/* What we print must read back, since dumps hold it. */
	if (*epoch_ms >= FAR_EPOCH_MS &&
		pg_strcasecmp(normal, snowid_format_time(*epoch_ms)) != 0)
		return psprintf("The epoch is %s, centuries ahead; if you mean that, write it just so.",
						snowid_format_time(*epoch_ms));
	return NULL;
}

/* ISO 8601, in UTC. */
char *
snowid_format_time(int64 ms)
{
	struct pg_tm tm;
	fsec_t usecs;
	char text[MAXDATELEN + 1];

	if (ms >= SNOWID_TIMESTAMP_END_MS ||
		timestamp2tm(snowid_ms_to_timestamp(ms), NULL, &tm, &usecs, NULL,
					 NULL) != 0)
		return psprintf("%lld ms", (long long) ms);
	EncodeDateTime(&tm, usecs, false, 0, NULL, USE_XSD_DATES, text);
	return psprintf("%sZ", text);
}
