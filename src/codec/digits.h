/*
 * digits.h
 *		Writing and reading digits, for the text forms and the public form.
 *
 * Inlining lets a constant radix turn divisions into products.
 */
#ifndef SNOWID_DIGITS_H
#define SNOWID_DIGITS_H

#define BASE62_DIGITS                                                          \
	"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

#define NOT_A_DIGIT 0xFF

/* Each byte's value as a digit.  No digit is NUL, so [0] is 0 until filled. */
typedef uint8 DigitValues[PG_UINT8_MAX + 1];

static inline void
snowid_fill_digit_values(const char *digits, DigitValues values)
{
	memset(values, NOT_A_DIGIT, sizeof(DigitValues));
	for (int i = 0; digits[i] != '\0'; i++)
		values[(uint8) digits[i]] = i;
}

/* Writes the number's last "width" digits. */
static pg_attribute_always_inline void
snowid_write_digits(const char *digits, uint32 radix, uint64 number, char *out,
					int width)
{
	for (int i = width - 1; i >= 0; i--)
	{
		out[i] = digits[number % radix];
		number /= radix;
	}
}

/* isspace() depends on the locale, and scanner_isspace() on the version. */
static inline bool
snowid_is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

/* Narrows a range to leave out the white space around it. */
static inline void
snowid_trim(const char **start, const char **end)
{
	while (*start < *end && snowid_is_space(**start))
		(*start)++;
	while (*start < *end && snowid_is_space((*end)[-1]))
		(*end)--;
}

#endif
