/*
 * Files of `name = value` lines, however an editor saved them: with comments, quotes, any line ending, a byte order
 * mark, or in UTF-16. inih would cut long lines, and knows nothing of quotes.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct config_syntax {
	const char *heading; /* The one [heading] that the file may have. */

	/* `name` is in lower case, with '-' for '_'. The file's name and the line are put before the message. */
	int (*take_setting)(const char *name, const char *value, void *userdata, struct error *error);
};

/* `origin` names the file in messages. */
int config_syntax_parse(const struct config_syntax *syntax, const void *data, size_t size, const char *origin,
			void *userdata, struct error *error);

/* Appends a value, in quotes if it needs them to be read back. */
void config_syntax_quote(const char *value, struct buffer *to);
