/* What the verbs that look after the daemon and its store share. */
#pragma once

#include "cli/options.h"
#include "control/client.h"

/* Calls the daemon at --socket, or else at the configured socket. */
int service_call(const struct common_options *common, const char *method, json_t **ret, struct error *error);

/* An integer in one of the daemon's objects, or 0 if it has none of that name. */
static inline long long reply_number(const json_t *object, const char *name)
{
	return json_integer_value(json_object_get(object, name));
}

/* The path of the store in a status object, or NULL. */
const char *service_store_path(const json_t *status);

/* The path of --store, or of the store that the daemon at --socket writes to, or else of the configured one. */
int service_find_store(const struct common_options *common, char **ret, struct error *error);

/* Lists a store with the sizes of its files. NULL means the configured one. *ret_path is absolute. */
int service_list_store(const char *path, char **ret_path, struct store_listing *ret, struct error *error);

struct size_text {
	char text[16];
};

/* "512B", "4.0K", "1.5G" */
struct size_text size_text(uint64_t bytes);
