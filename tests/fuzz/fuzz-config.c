#include "config/option.h"
#include "fuzz.h"

/* What --check-config prints must give the same settings. */
static void check_printed(const struct config *c)
{
	_cleanup_(config_free) struct config again = {};
	_cleanup_(buffer_free) struct buffer text = {};

	for (size_t i = 0; i < N_CONFIG_OPTIONS; i++)
		config_option_print(&config_options[i], c, &text);

	check(config_init_defaults(&again) == 0);
	check(config_parse(&again, text.data, text.size, "printed", NULL) == 0);
	for (size_t i = 0; i < N_CONFIG_OPTIONS; i++)
		check(!config_option_differs(&config_options[i], c, &again));
}

bool fuzz_one(struct cursor input)
{
	_cleanup_(config_free) struct config c = {};
	struct error error = {};

	check(config_init_defaults(&c) == 0);
	if (config_parse(&c, input.at, input.left, "input", &error) < 0) {
		check(error.message[0]);
		return false;
	}

	check_printed(&c);
	return true;
}

/* As Windows saves text. */
bool fuzz_seed(unsigned index, struct buffer *into)
{
	static const uint16_t text[] = u"\ufefffrequency = 99\r\nstore = /srv/\u00e9\U0001f525\r\n";

	buffer_append(into, text, sizeof(text) - sizeof(text[0]));
	return index == 0;
}
