/* The daemon and its store. */
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <sys/statvfs.h>

#include "base/text.h"
#include "cli/doctor/checks.h"
#include "cli/service/common.h"
#include "control/client.h"

void check_daemon(struct examination *e)
{
	const char *scope = "", *capture = "";
	struct findings *f = &e->findings;
	json_int_t frequency = 0;
	struct error error;
	json_t *warning;
	size_t i;

	int r = control_call(e->socket, "GetStatus", NULL, &e->status, &error);
	if (r == CONTROL_NO_DAEMON) {
		findings_add(f, "daemon", SEVERITY_WARNING, "No profd listens on %s", e->socket);
		findings_set_remedy(f, "Run 'systemctl start profd'. If it fails, 'journalctl -u profd' says why.");
		return;
	}
	if (r < 0) {
		findings_add(f, "daemon", r == -EACCES ? SEVERITY_WARNING : SEVERITY_PROBLEM, "%s", error.message);
		e->daemon_is_private = r == -EACCES;
		return;
	}

	json_unpack(e->status, "{ss ss sI}", "scope", &scope, "capture", &capture, "effective_frequency", &frequency);
	if (json_is_true(json_object_get(e->status, "scope_ended"))) {
		findings_add(f, "daemon", SEVERITY_PROBLEM, "profd has nothing left to sample: %s has exited", scope);
		findings_set_remedy(f, "Restart it with another 'pid', or with a 'cgroup'.");
	} else {
		findings_add(f, "daemon", SEVERITY_OK, "profd samples %s at %lld Hz on the %s back end", scope,
			     frequency, capture);
	}

	json_array_foreach (json_object_get(e->status, "warnings"), i, warning)
		findings_add(f, "daemon", SEVERITY_WARNING, "%s", json_string_value(warning) ?: "");
}

/* Returns the space that the store's own files take. */
static uint64_t check_files(struct examination *e)
{
	const char *path = e->store;
	_cleanup_(store_listing_free) struct store_listing listing = {};
	struct error error;
	_cleanup_close_ int fd = store_open_directory(path, &error);

	int r = fd < 0 ? fd : store_list(fd, STORE_LIST_SIZES, &listing, &error);
	if (r == -ENOENT)
		findings_add(&e->findings, "store", SEVERITY_OK, "%s does not exist yet; profd will create it", path);
	else if (r < 0)
		findings_add(&e->findings, "store", r == -EACCES ? SEVERITY_WARNING : SEVERITY_PROBLEM, "%s",
			     error.message);
	else
		findings_add(&e->findings, "store", SEVERITY_OK, "%s holds windows: %zu, summaries: %zu", path,
			     listing.windows.n, listing.summaries.n);

	e->store_is_readable = r >= 0;
	return store_extent_of(&listing.windows).size + store_extent_of(&listing.summaries).size;
}

/* For a path that does not exist yet, the file system on which it would be made. */
static int file_system_of(const char *path, struct statvfs *ret)
{
	char copy[PATH_MAX], *at = copy;

	string_copy(copy, sizeof(copy), path);
	while (statvfs(at, ret) < 0) {
		if (streq(at, "/") || streq(at, "."))
			return negative_errno();
		at = dirname(at);
	}
	return 0;
}

static void check_space(struct examination *e, const char *path, uint64_t used)
{
	struct findings *f = &e->findings;
	struct statvfs fs;

	/* ramfs has no size. */
	if (file_system_of(path, &fs) < 0 || fs.f_blocks == 0)
		return;

	uint64_t available = fs.f_bavail * fs.f_frsize;
	uint64_t keep_free = config_space_bytes(e->config.keep_free, fs.f_blocks * fs.f_frsize);

	if (fs.f_flag & ST_RDONLY) {
		findings_add(f, "space", SEVERITY_PROBLEM, "%s is on a read-only file system", path);
		findings_set_remedy(f, "Remount it for writing, or set 'store' to another directory.");
	} else if (available + used <= keep_free) {
		findings_add(f, "space", SEVERITY_PROBLEM,
			     "%" PRIu64 " MiB are free and keep-free asks for %" PRIu64 ", so nothing is stored",
			     available / MIB, keep_free / MIB);
		findings_set_remedy(f, "Free some space, or lower 'keep-free'.");
	} else {
		findings_add(f, "space", SEVERITY_OK, "%" PRIu64 " MiB are free, of which keep-free reserves %" PRIu64,
			     available / MIB, keep_free / MIB);
	}
}

void check_store(struct examination *e)
{
	const json_t *reported = json_object_get(e->status, "store");
	const char *daemons_path = json_string_value(json_object_get(reported, "path"));

	e->store = e->common->store ?: daemons_path ?: e->config.store;

	_cleanup_free_ char *absolute = realpath(e->store, NULL);

	e->store_is_daemons = daemons_path && streq(absolute ?: e->store, daemons_path);

	uint64_t used = check_files(e);

	/* The daemon may have other limits than the files say, and sees the store through its sandbox. */
	if (!e->store_is_daemons)
		check_space(e, e->store, used);
	else if (json_is_false(json_object_get(reported, "writable")))
		findings_add(&e->findings, "space", SEVERITY_PROBLEM, "%s",
			     json_string_value(json_object_get(reported, "error"))
				     ?: "profd cannot write to its store");
	else if (reply_number(reported, "bytes") + reply_number(reported, "free_bytes") <
		 reply_number(reported, "keep_free_bytes"))
		findings_add(&e->findings, "space", SEVERITY_PROBLEM,
			     "There is less room than keep-free asks for. Free some space, or lower 'keep-free'");
	else
		findings_add(&e->findings, "space", SEVERITY_OK, "profd can write there, and %lld MiB are free",
			     reply_number(reported, "free_bytes") / (json_int_t)MIB);
}
