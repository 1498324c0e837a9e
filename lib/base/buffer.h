/*
 * Growable bytes. All zeroes is an empty buffer. A failed allocation is remembered and later appends do nothing, so a
 * writer checks once, at the end, with buffer_error().
 */
#pragma once

#include "base/macro.h"

struct buffer {
	uint8_t *data;
	size_t size;
	size_t capacity;
	bool failed;
};

/* Returns room for `extra` bytes at the end, or NULL. The caller adds what it used to b->size. */
uint8_t *buffer_reserve(struct buffer *b, size_t extra);

void buffer_append(struct buffer *b, const void *data, size_t size);
void buffer_append_byte(struct buffer *b, uint8_t byte);

/* These two do not append the terminating NUL. */
void buffer_append_string(struct buffer *b, const char *s);
void buffer_printf(struct buffer *b, const char *format, ...) _printf_(2, 3);

/* The contents with a NUL after them, valid until the next change. NULL if an allocation failed. */
char *buffer_string(struct buffer *b);

/* Drops the first `size` bytes. */
void buffer_consume(struct buffer *b, size_t size);

/* Empties the buffer and forgets a failure, but keeps the memory. */
void buffer_clear(struct buffer *b);

/* Usable as _cleanup_(buffer_free). */
void buffer_free(struct buffer *b);

static inline int buffer_error(const struct buffer *b)
{
	return b->failed ? -ENOMEM : 0;
}
