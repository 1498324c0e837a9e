#pragma once

#include "base/buffer.h"
#include "base/error.h"

bool gzip_detect(const void *data, size_t size);

/* Appends to `into`. */
int gzip_compress(const void *data, size_t size, struct buffer *into);

/* Appends to `into`. -EBADMSG if the data is cut short or damaged, -EFBIG if it inflates past `max_size`. */
int gzip_inflate(const void *data, size_t size, size_t max_size, struct buffer *into, struct error *error);
