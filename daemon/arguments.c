#include "daemon/arguments.h"

#include <getopt.h>
#include <stdio.h>

#include "base/log.h"
#include "config/option.h"

#define HELP_COLUMN 28

enum {
	ARGUMENT_CONFIG = 0x100,
	ARGUMENT_CHECK_CONFIG,
	ARGUMENT_VERSION,
	ARGUMENT_FIRST_SETTING,
};

static const struct option own_options[] = {
	{ "config", required_argument, NULL, ARGUMENT_CONFIG },
	{ "check-config", no_argument, NULL, ARGUMENT_CHECK_CONFIG },
	{ "version", no_argument, NULL, ARGUMENT_VERSION },
	{ "help", no_argument, NULL, 'h' },
	{},
};

static void print_help(void)
{
	puts("Usage: profd [OPTION]...\n\n"
	     "Sample what the CPUs run, on the whole host unless --pid or --cgroup is given.\n\n"
	     "Settings, each also a 'name = value' line of " CONFIG_FILE ":");

	for (const struct config_option *option = config_options; option < config_options + N_CONFIG_OPTIONS;
	     option++) {
		int used = printf("  --%s %s", option->name, option->placeholder);

		printf("%*s %s", HELP_COLUMN - used, "", option->help);
		if (option->default_value)
			printf(" [%s]", option->default_value);
		putchar('\n');
	}

	puts("\nOther options:\n"
	     "  --config FILE              Read FILE and FILE.d/*.conf instead\n"
	     "  --check-config             Print the effective settings and exit\n"
	     "  --version                  Show the version\n"
	     "  -h, --help                 Show this help");
}

static void log_bad_option(int option, const char *typed)
{
	char name[64];

	snprintf(name, sizeof(name), "%s", typed + strspn(typed, "-"));
	name[strcspn(name, "=")] = 0;

	if (option == ':')
		log_error("%s needs a value. Try 'profd --help'.", typed);
	else if (optopt > 0 && optopt < ARGUMENT_CONFIG)
		log_error("Unknown option -%c. Try 'profd --help'.", optopt);
	else
		log_error("Unknown option '%s'. Did you mean --%s? Try 'profd --help'.", typed,
			  config_option_nearest(name)->name);
}

/* Returns -1 to go on, or an exit status. */
static int take_option(struct arguments *a, int option, const char *typed)
{
	switch (option) {
	case 'h':
		print_help();
		return EXIT_SUCCESS;
	case ARGUMENT_VERSION:
		puts("profd " PROFD_VERSION);
		return EXIT_SUCCESS;
	case ARGUMENT_CONFIG:
		a->source.file = optarg;
		return -1;
	case ARGUMENT_CHECK_CONFIG:
		a->check_config = true;
		return -1;
	case ':':
	case '?':
		log_bad_option(option, typed);
		return EXIT_USAGE;
	default:
		if (vector_push(&a->flags, (struct config_flag){ config_options[option - ARGUMENT_FIRST_SETTING].name,
								 optarg }) == 0)
			return -1;

		log_oom();
		return EXIT_FAILURE;
	}
}

bool arguments_parse(struct arguments *a, int argc, char *argv[], int *ret_status)
{
	struct option options[N_CONFIG_OPTIONS + ELEMENTSOF(own_options)];

	for (size_t i = 0; i < N_CONFIG_OPTIONS; i++)
		options[i] =
			(struct option){ config_options[i].name, required_argument, NULL, ARGUMENT_FIRST_SETTING + i };
	memcpy(options + N_CONFIG_OPTIONS, own_options, sizeof(own_options));

	for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) >= 0;) {
		*ret_status = take_option(a, option, argv[optind - 1]);
		if (*ret_status >= 0)
			return false;
	}

	if (optind < argc) {
		log_error("Unexpected argument '%s'. To profile a command, use 'profctl record'.", argv[optind]);
		*ret_status = EXIT_USAGE;
		return false;
	}

	a->source.flags = a->flags.items;
	a->source.n_flags = a->flags.n;
	return true;
}

void arguments_free(struct arguments *a)
{
	vector_free(&a->flags);
}
