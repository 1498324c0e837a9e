/* What each fuzz target defines. libfuzzer.c and replay.c make two programs of it. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "base/cursor.h"

/* Feeds one input to the parser and uses the result. Returns whether the parser accepted it. */
bool fuzz_one(struct cursor input);

/*
 * Optional, for binary formats: appends a valid input that is made from the product's own structs and encoders, so that
 * it follows them when they change. Returns false once `index` is past the last.
 */
bool fuzz_seed(unsigned index, struct buffer *into) __attribute__((weak));

#define check(condition)                                                                        \
	do {                                                                                    \
		if (!(condition)) {                                                             \
			fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition); \
			abort();                                                                \
		}                                                                               \
	} while (0)

#define append_value(buffer, ...)                                 \
	({                                                        \
		__typeof__(__VA_ARGS__) _value = (__VA_ARGS__);   \
		buffer_append((buffer), &_value, sizeof(_value)); \
	})

/* A copy with a NUL after it and no more, so that the sanitizer sees a read past the end. */
static inline char *text_of(struct cursor input)
{
	char *text = strndup(input.left > 0 ? (const char *)input.at : "", input.left);

	check(text);
	return text;
}

/* Reads every byte, for the sanitizer to check. Takes NULL. */
static inline void touch(const char *text)
{
	volatile size_t length _unused_ = text ? strlen(text) : 0;
}
