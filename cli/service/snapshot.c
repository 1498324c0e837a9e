#include "base/log.h"
#include "cli/service/common.h"
#include "cli/verbs.h"
#include "query/timestamp.h"

static int print_window(json_t *window, bool json)
{
	if (json)
		return service_print_json(window);

	int64_t start_ns = json_integer_value(json_object_get(window, "start_ns"));
	int64_t duration_ns = json_integer_value(json_object_get(window, "duration_ns"));

	fprintf(stderr, "%s (%s)\n", timestamp_range((struct span){ start_ns, start_ns + duration_ns }).text,
		duration_text(duration_ns).text);
	puts(json_string_value(json_object_get(window, "path")) ?: "");
	return EXIT_SUCCESS;
}

int verb_snapshot(int argc, char *argv[])
{
	static const struct option long_options[] = { COMMON_LONG_OPTIONS, {} };
	static const struct verb_syntax syntax = {
		.short_options = "h",
		.long_options = long_options,
		.help = "Usage: profctl snapshot [OPTION]...\n\n"
			"Close the open window now, wait until it is stored, and print its path.\n",
	};
	struct common_options common = {};
	json_auto_t *window = NULL;
	struct error error;
	int status;

	if (!options_parse(argc, argv, &syntax, &common, NULL, &status))
		return status;

	if (service_call(&common, "Snapshot", &window, &error) < 0) {
		log_error("%s", error.message);
		return EXIT_FAILURE;
	}
	return print_window(window, common.json);
}
