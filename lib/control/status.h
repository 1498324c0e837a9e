/* The parts of the status object that both the daemon and, when that is down, profctl fill in. */
#pragma once

#include <jansson.h>

#include "store/listing.h"

#define STATUS_SCHEMA_VERSION 1

/* RFC 3339, in UTC. */
json_t *status_time(int64_t ns);

/* The object under "store", as far as the files tell. */
json_t *status_store(const char *path, const struct store_extent *windows, const struct store_extent *summaries);

/* A stored file as `snapshot` and `list` show it. */
json_t *status_file(const char *store_path, const struct store_file *file);
