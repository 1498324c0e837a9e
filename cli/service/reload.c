#include "base/log.h"
#include "cli/query/report.h"
#include "cli/service/common.h"
#include "cli/verbs.h"

static void print_names(const char *intro, const json_t *names)
{
	size_t n = json_array_size(names);

	for (size_t i = 0; i < n; i++)
		printf("%s%s%s", i == 0 ? intro : ", ", json_string_value(json_array_get(names, i)),
		       i + 1 == n ? "\n" : "");
}

int verb_reload(int argc, char *argv[])
{
	static const struct option long_options[] = { COMMON_LONG_OPTIONS, {} };
	static const struct verb_syntax syntax = {
		.short_options = "h",
		.long_options = long_options,
		.help = "Usage: profctl reload [OPTION]...\n\n"
			"Make the daemon reread its configuration, and show what changed.\n",
	};
	struct common_options common = {};
	json_auto_t *changes = NULL;
	struct error error;
	int status;

	if (!options_parse(argc, argv, &syntax, &common, NULL, &status))
		return status;

	if (service_call(&common, "Reload", &changes, &error) < 0) {
		log_error("%s", error.message);
		return EXIT_FAILURE;
	}
	if (common.json)
		return report_print_json(json_incref(changes), false);

	const json_t *applied = json_object_get(changes, "applied"),
		     *waiting = json_object_get(changes, "needs_restart");

	print_names("Applied: ", applied);
	print_names("Needs a restart of profd: ", waiting);
	if (json_array_size(applied) + json_array_size(waiting) == 0)
		puts("Nothing has changed.");
	return EXIT_SUCCESS;
}
