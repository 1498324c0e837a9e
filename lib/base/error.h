/*
 * Functions return a negative errno. Where that cannot name the cause and the remedy, they also take a struct error
 * and leave one line for the user in it. Programs log that line once; libraries do not.
 */
#pragma once

#include "base/macro.h"

struct error {
	char message[512];
};

/* `error` may be NULL. In the format, %m stands for `code`. The arguments may include error->message. */
void error_format(struct error *error, int code, const char *format, ...) _printf_(3, 4);

/* Sets the message and yields `code`, a negative errno. */
#define error_set(error, code, ...)                      \
	({                                               \
		int _code = (code);                      \
		error_format(error, _code, __VA_ARGS__); \
		_code;                                   \
	})

#define error_oom(error) error_set(error, -ENOMEM, "Out of memory")
