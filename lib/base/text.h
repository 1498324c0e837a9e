/* Small predicates on C strings. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool streq(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

static inline bool isempty(const char *s)
{
	return !s || !*s;
}

/* Returns what follows the prefix, or NULL. */
static inline const char *startswith(const char *s, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(s, prefix, length) == 0 ? s + length : NULL;
}

/* Returns where the suffix starts, or NULL. */
static inline const char *endswith(const char *s, const char *suffix)
{
	size_t length = strlen(s), suffix_length = strlen(suffix);

	return length >= suffix_length && streq(s + length - suffix_length, suffix) ? s + length - suffix_length : NULL;
}

static inline const char *path_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* Copies as much as fits, and always terminates. */
static inline void string_copy(char *to, size_t size, const char *from)
{
	for (; size > 1 && *from; size--)
		*to++ = *from++;
	*to = 0;
}
