#include "cli/service/common.h"

#include "config/config.h"

int service_call(const struct common_options *common, const char *method, json_t **ret, struct error *error)
{
	_cleanup_(config_free) struct config config = {};

	if (!common->socket && config_load_or_default(&config) < 0)
		return error_oom(error);

	return control_call(common->socket ?: config.socket, method, NULL, ret, error);
}

const char *service_store_path(const json_t *status)
{
	return json_string_value(json_object_get(json_object_get(status, "store"), "path"));
}

static int given_or_configured_store(const char *given, char **ret, struct error *error)
{
	_cleanup_(config_free) struct config config = {};

	if (!given && config_load_or_default(&config) < 0)
		return error_oom(error);

	*ret = strdup(given ?: config.store);
	return *ret ? 0 : error_oom(error);
}

int service_find_store(const struct common_options *common, char **ret, struct error *error)
{
	json_auto_t *status = NULL;

	int r = !common->store && common->socket ? service_call(common, "GetStatus", &status, error) : 0;
	if (r < 0)
		return r;

	return given_or_configured_store(common->store ?: service_store_path(status), ret, error);
}

int service_list_store(const char *path, char **ret_path, struct store_listing *ret, struct error *error)
{
	_cleanup_free_ char *store = NULL;

	int r = given_or_configured_store(path, &store, error);
	if (r < 0)
		return r;

	_cleanup_close_ int fd = store_open_directory(store, error);
	if (fd < 0)
		return fd;

	_cleanup_free_ char *absolute = realpath(store, NULL);
	if (!absolute)
		return error_set(error, negative_errno(), "Cannot resolve %s: %m", store);

	r = store_list(fd, STORE_LIST_SIZES, ret, error);
	if (r < 0)
		return r;

	*ret_path = TAKE_PTR(absolute);
	return 0;
}

struct size_text size_text(uint64_t bytes)
{
	const char *unit = "BKMGTPE";
	double value = bytes;
	struct size_text size;

	for (; value >= 1024; unit++)
		value /= 1024;

	snprintf(size.text, sizeof(size.text), "%.*f%c", bytes >= 1024, value, *unit);
	return size;
}
