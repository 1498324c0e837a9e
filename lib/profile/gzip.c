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

static size_t declared_size(const uint8_t *data, size_t size)
{
	uint32_t declared = 0;

	if (size >= sizeof(declared))
		memcpy(&declared, data + size - sizeof(declared), sizeof(declared));
	return declared;
}

/* -EFBIG if `room` is too little. */
static int inflate_within(struct cursor input, size_t room, struct buffer *into)
{
	_cleanup_(libdeflate_free_decompressorp) struct libdeflate_decompressor *decompressor =
		libdeflate_alloc_decompressor();
	size_t size = 0;

	room = MIN(room, input.left * DEFLATE_RATIO_MAX);
	if (!decompressor || !buffer_reserve(into, room + 1))
		return -ENOMEM;

	do {
		size_t n_read, n_written;
		enum libdeflate_result result =
			libdeflate_gzip_decompress_ex(decompressor, input.at, input.left,
						      into->data + into->size + size, room - size, &n_read, &n_written);

		if (result != LIBDEFLATE_SUCCESS)
			return result == LIBDEFLATE_INSUFFICIENT_SPACE ? -EFBIG : -EBADMSG;

		cursor_skip(&input, n_read);
		size += n_written;
	} while (input.left > 0);

	into->size += size;
	return 0;
}

int gzip_inflate(const void *data, size_t size, size_t max_size, struct buffer *into, struct error *error)
{
	size_t declared = declared_size(data, size), undeclared = MIN(UNDECLARED_MAX, max_size);

	/* The trailer is trusted only within the limit, so that refusing a bomb takes little time and memory. */
	int r = declared <= max_size ? inflate_within(cursor_over(data, size), declared, into) : -EFBIG;
	if (r == -EFBIG && (declared < undeclared || declared > max_size))
		r = inflate_within(cursor_over(data, size), undeclared, into);

	if (r == -EFBIG)
		return error_set(error, r, "it inflates past the limit of %zu MiB, or past the size that it declares",
				 (size_t)(max_size / MIB));
	if (r == -EBADMSG)
		return error_set(error, r, "its gzip data is truncated or damaged");
	return r < 0 ? error_oom(error) : 0;
}
