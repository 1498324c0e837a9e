/*
 * A checked view of untrusted bytes. Numbers are in the host's order and may be unaligned. A read past the end
 * returns -EBADMSG, and changes neither the cursor nor its output.
 */
#pragma once

#include <string.h>

#include "base/macro.h"

struct cursor {
	const uint8_t *at;
	size_t left;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
	return (struct cursor){ data, size };
}

static inline int cursor_skip(struct cursor *c, uint64_t size)
{
	if (size > c->left)
		return -EBADMSG;

	if (size > 0) {
		c->at += size;
		c->left -= size;
	}
	return 0;
}

/* Splits the next `size` bytes off as a cursor of their own. */
static inline int cursor_take(struct cursor *c, uint64_t size, struct cursor *ret)
{
	const uint8_t *start = c->at;

	if (cursor_skip(c, size) < 0)
		return -EBADMSG;

	*ret = cursor_over(start, size);
	return 0;
}

/* As cursor_take(), for `n` items whose total size may overflow. */
static inline int cursor_take_array(struct cursor *c, uint64_t n, size_t item_size, struct cursor *ret)
{
	return n > c->left / item_size ? -EBADMSG : cursor_take(c, n * item_size, ret);
}

static inline int cursor_copy(struct cursor *c, void *ret, size_t size)
{
	if (size > c->left)
		return -EBADMSG;

	if (size > 0)
		memcpy(ret, c->at, size);
	return cursor_skip(c, size);
}

/* Reads one number or plain struct, of the type that `ret` points to. */
#define cursor_read(c, ret) cursor_copy((c), (ret), sizeof(*(ret)))

/* Points *ret at a NUL-terminated string inside the bytes. */
static inline int cursor_string(struct cursor *c, const char **ret)
{
	const uint8_t *nul = c->left > 0 ? memchr(c->at, 0, c->left) : NULL;

	if (!nul)
		return -EBADMSG;

	*ret = (const char *)c->at;
	return cursor_skip(c, nul - c->at + 1);
}

/* An unsigned LEB128 number, which protobuf calls a varint. */
static inline int cursor_varint(struct cursor *c, uint64_t *ret)
{
	uint64_t value = 0;

	for (size_t i = 0; i < MIN(c->left, 10); i++) {
		value |= (uint64_t)(c->at[i] & 0x7f) << (7 * i);
		if (!(c->at[i] & 0x80)) {
			*ret = value;
			return cursor_skip(c, i + 1);
		}
	}
	return -EBADMSG;
}
