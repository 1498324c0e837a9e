#include "profile/gzip.h"

#include <libdeflate.h>

#include "base/cursor.h"

#define COMPRESSION_LEVEL 6
#define DEFLATE_RATIO_MAX 1032

/* How far data may inflate without its trailer saying so. That of concatenated files speaks only for the last. */
#define UNDECLARED_MAX (64 * MIB)

DEFINE_CLEANUP(struct libdeflate_compressor *, libdeflate_free_compressor)
DEFINE_CLEANUP(struct libdeflate_decompressor *, libdeflate_free_decompressor)

bool gzip_detect(const void *data, size_t size)
{
	return size >= 2 && memcmp(data, "\x1f\x8b", 2) == 0;
}

int gzip_compress(const void *data, size_t size, struct buffer *into)
{
	_cleanup_(libdeflate_free_compressorp) struct libdeflate_compressor *compressor =
		libdeflate_alloc_compressor(COMPRESSION_LEVEL);
	if (!compressor)
		return -ENOMEM;

	size_t bound = libdeflate_gzip_compress_bound(compressor, size);

	uint8_t *room = buffer_reserve(into, bound);
	if (!room)
		return -ENOMEM;

	into->size += libdeflate_gzip_compress(compressor, data, size, room, bound);
	return 0;
}

/* Trusts the trailer only within the limit, so that refusing a bomb takes little time and memory. */
static size_t room_needed(const uint8_t *data, size_t size, size_t max_size)
{
	uint32_t declared = 0;

	if (size >= sizeof(declared))
		memcpy(&declared, data + size - sizeof(declared), sizeof(declared));

	size_t room = declared <= max_size ? MAX(declared, UNDECLARED_MAX) : UNDECLARED_MAX;

	return MIN(MIN(room, max_size), size * DEFLATE_RATIO_MAX);
}

int gzip_inflate(const void *data, size_t size, size_t max_size, struct buffer *into, struct error *error)
{
	_cleanup_(libdeflate_free_decompressorp) struct libdeflate_decompressor *decompressor =
		libdeflate_alloc_decompressor();
	struct cursor input = cursor_over(data, size);
	size_t room = room_needed(data, size, max_size);

	if (!decompressor || !buffer_reserve(into, room))
		return error_oom(error);

	do {
		size_t n_read, n_written;
		enum libdeflate_result result = libdeflate_gzip_decompress_ex(
			decompressor, input.at, input.left, into->data + into->size, room, &n_read, &n_written);

		if (result == LIBDEFLATE_INSUFFICIENT_SPACE)
			return error_set(error, -EFBIG,
					 "it inflates past the limit of %zu MiB, or past the size that it declares",
					 (size_t)(max_size / MIB));
		if (result != LIBDEFLATE_SUCCESS)
			return error_set(error, -EBADMSG, "its gzip data is truncated or damaged");

		cursor_skip(&input, n_read);
		into->size += n_written;
		room -= n_written;
	} while (input.left > 0);

	return 0;
}
