#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/vector.h"

uint8_t *buffer_reserve(struct buffer *b, size_t extra)
{
	if (!b->failed && (!b->data || extra > b->capacity - b->size))
		b->failed = vector_grow(&b->data, &b->capacity, b->size, extra, 1) < 0;

	return b->failed ? NULL : b->data + b->size;
}

void buffer_append(struct buffer *b, const void *data, size_t size)
{
	uint8_t *room = size > 0 ? buffer_reserve(b, size) : NULL;

	if (room) {
		memcpy(room, data, size);
		b->size += size;
	}
}

void buffer_append_byte(struct buffer *b, uint8_t byte)
{
	buffer_append(b, &byte, 1);
}

void buffer_append_string(struct buffer *b, const char *s)
{
	buffer_append(b, s, strlen(s));
}

void buffer_printf(struct buffer *b, const char *format, ...)
{
	for (size_t wanted = 128;;) {
		char *room = (char *)buffer_reserve(b, wanted);
		va_list arguments;

		if (!room)
			return;

		va_start(arguments, format);
		int length = vsnprintf(room, wanted, format, arguments);
		va_end(arguments);

		if (length < 0) {
			b->failed = true;
			return;
		}
		if ((size_t)length < wanted) {
			b->size += length;
			return;
		}
		wanted = (size_t)length + 1;
	}
}

char *buffer_string(struct buffer *b)
{
	uint8_t *room = buffer_reserve(b, 1);

	if (!room)
		return NULL;

	*room = 0;
	return (char *)b->data;
}

void buffer_consume(struct buffer *b, size_t size)
{
	vector_move_tail(b->data, &b->size, 0, size, 0, 1);
}

void buffer_clear(struct buffer *b)
{
	b->size = 0;
	b->failed = false;
}

void buffer_free(struct buffer *b)
{
	free(b->data);
	*b = (struct buffer){};
}
