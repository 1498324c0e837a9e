/*
 * Writes JSON straight into a buffer, since a tree of jansson values for millions of numbers would take gigabytes. The
 * caller appends the outermost '{' and each closing bracket itself; commas follow from the last byte written.
 *
 * `key` is a literal that needs no escapes, or NULL inside an array.
 */
#pragma once

#include "base/buffer.h"

/* `bracket` is '{' or '['. */
void emit_open(struct buffer *b, const char *key, char bracket);

/* Takes any bytes. The result is printable UTF-8 with no '<', so it is safe on a terminal and in a script element. */
void emit_string(struct buffer *b, const char *key, const char *value);

void emit_integer(struct buffer *b, const char *key, int64_t value);

/* `value` is finite. */
void emit_real(struct buffer *b, const char *key, double value);

/* Exact to the nanosecond. */
void emit_milliseconds(struct buffer *b, const char *key, uint64_t ns);

void emit_bool(struct buffer *b, const char *key, bool value);

/* With a NULL key, `json` may also be several members of an object. */
void emit_literal(struct buffer *b, const char *key, const char *json);

/* An array of `n` times the same literal. */
void emit_repeated(struct buffer *b, const char *key, const char *json, size_t n);

/* Runs the statement that follows for each `i` below `n`, between the brackets of an array. */
#define EMIT_EACH(b, key, i, n)                                                                                   \
	for (bool _open = (emit_open((b), (key), '['), true); _open; buffer_append_byte((b), ']'), _open = false) \
		for (size_t i = 0; i < (n); i++)
