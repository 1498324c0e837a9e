#include "base/parse.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/macro.h"

struct unit {
	const char *names[6];
	uint64_t factor;
};

static const struct unit duration_units[] = {
	{ { "us", "usec" }, NSEC_PER_USEC },
	{ { "ms", "msec" }, NSEC_PER_MSEC },
	{ { "", "s", "sec", "secs", "second", "seconds" }, NSEC_PER_SEC },
	{ { "m", "min", "mins", "minute", "minutes" }, NSEC_PER_MINUTE },
	{ { "h", "hr", "hrs", "hour", "hours" }, NSEC_PER_HOUR },
	{ { "d", "day", "days" }, NSEC_PER_DAY },
	{ { "w", "week", "weeks" }, 7 * NSEC_PER_DAY },
	{ { "month", "months" }, 2629800 * NSEC_PER_SEC },
	{ { "y", "year", "years" }, 31557600 * NSEC_PER_SEC },
	{},
};

static const struct unit size_units[] = {
	{ { "", "b", "byte", "bytes" }, 1 }, { { "k", "kb", "kib" }, KIB },        { { "m", "mb", "mib" }, MIB },
	{ { "g", "gb", "gib" }, GIB },       { { "t", "tb", "tib" }, 1024 * GIB }, {},
};

static const char *skip_space(const char *p)
{
	while (isspace((unsigned char)*p))
		p++;
	return p;
}

static int take_digits(const char **p, uint64_t *ret)
{
	uint64_t value = 0;

	if (!isdigit((unsigned char)**p))
		return -EINVAL;

	for (; isdigit((unsigned char)**p); (*p)++)
		if (__builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, **p - '0', &value))
			return -ERANGE;

	*ret = value;
	return 0;
}

/* Returns the unit's factor, or 0 for an unknown one. */
static uint64_t take_unit(const char **p, const struct unit *units)
{
	const char *name = skip_space(*p);
	size_t length = 0;

	while (isalpha((unsigned char)name[length]))
		length++;
	*p = skip_space(name + length);

	/* Only the last number may go without a unit: "1 30m" is a mistake. */
	if (length == 0 && **p)
		return 0;

	for (; units->factor; units++)
		for (size_t i = 0; i < ELEMENTSOF(units->names) && units->names[i]; i++)
			if (strlen(units->names[i]) == length && strncasecmp(units->names[i], name, length) == 0)
				return units->factor;
	return 0;
}

/* One number, perhaps with a fraction, and its unit. */
static int take_quantity(const char **p, const struct unit *units, uint64_t *ret)
{
	uint64_t whole, billionths = 0;

	int r = take_digits(p, &whole);
	if (r < 0)
		return r;

	if (**p == '.' && isdigit((unsigned char)(*p)[1])) {
		(*p)++;
		for (uint64_t weight = 100000000; isdigit((unsigned char)**p); (*p)++, weight /= 10)
			billionths += (**p - '0') * weight;
	}

	unsigned __int128 factor = take_unit(p, units);
	if (factor == 0)
		return -EINVAL;

	unsigned __int128 value = factor * whole + factor * billionths / 1000000000;
	if (value > INT64_MAX)
		return -ERANGE;

	*ret = value;
	return 0;
}

int parse_unsigned(const char *text, uint64_t min, uint64_t max, uint64_t *ret)
{
	const char *p = skip_space(text);
	uint64_t value;

	int r = take_digits(&p, &value);
	if (r < 0)
		return r;
	if (*skip_space(p))
		return -EINVAL;
	if (value < min || value > max)
		return -ERANGE;

	*ret = value;
	return 0;
}

int parse_duration(const char *text, uint64_t *ret_ns)
{
	const char *p = skip_space(text);
	uint64_t total = 0;

	do {
		uint64_t part;

		int r = take_quantity(&p, duration_units, &part);
		if (r < 0)
			return r;

		total += part;
		if (total > INT64_MAX)
			return -ERANGE;
	} while (*p);

	*ret_ns = total;
	return 0;
}

int parse_long_duration(const char *text, uint64_t *ret_ns)
{
	for (const char *m = text; (m = strchr(m, 'M')); m++)
		if (!isalpha((unsigned char)m[1]))
			return -EINVAL;

	return parse_duration(text, ret_ns);
}

int parse_size(const char *text, uint64_t *ret_bytes)
{
	const char *p = skip_space(text);
	uint64_t bytes;

	int r = take_quantity(&p, size_units, &bytes);
	if (r < 0)
		return r;
	if (*p)
		return -EINVAL;

	*ret_bytes = bytes;
	return 0;
}
