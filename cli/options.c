#include "cli/options.h"

#include <stdio.h>

#include "base/log.h"

static const char common_help[] = "\n"
				  "Common options:\n"
				  "      --socket PATH      The daemon's control socket\n"
				  "      --store DIR        The directory of stored profiles\n"
				  "      --json             Print JSON\n"
				  "      --no-pager         Do not use a pager\n"
				  "  -h, --help             Show this help\n";

static bool take_common_option(int option, struct common_options *common)
{
	switch (option) {
	case OPTION_SOCKET:
		common->socket = optarg;
		return true;
	case OPTION_STORE:
		common->store = optarg;
		return true;
	case OPTION_JSON:
		common->json = true;
		return true;
	case OPTION_NO_PAGER:
		common->no_pager = true;
		return true;
	default:
		return false;
	}
}

bool options_parse(int argc, char *argv[], const struct verb_syntax *syntax, struct common_options *common,
		   void *userdata, int *ret_status)
{
	const char *verb = argv[0];
	int option;

	/* getopt starts its own messages with argv[0]. */
	argv[0] = program_invocation_short_name;
	optind = 0;
	*ret_status = EXIT_USAGE;

	while ((option = getopt_long(argc, argv, syntax->short_options, syntax->long_options, NULL)) >= 0) {
		if (option == 'h') {
			printf("%s%s", syntax->help, common_help);
			*ret_status = EXIT_SUCCESS;
			return false;
		}
		if (option == '?') {
			fprintf(stderr, "Try 'profctl %s --help'.\n", verb);
			return false;
		}
		if (!take_common_option(option, common) && syntax->take_option(option, optarg, userdata) < 0)
			return false;
	}

	if (optind < argc && !syntax->takes_arguments) {
		log_error("Unexpected argument '%s'. Try 'profctl %s --help'.", argv[optind], verb);
		return false;
	}
	return true;
}
