/* profd's command line. */
#pragma once

#include "config/config.h"

#define EXIT_USAGE 2

struct arguments {
	struct config_source source; /* Points into `flags` and argv. */
	VECTOR(struct config_flag) flags;
	bool check_config;
};

/* Returns true if the program should go on. Otherwise it has printed help or an error, and set *ret_status. */
bool arguments_parse(struct arguments *a, int argc, char *argv[], int *ret_status);

/* Usable as _cleanup_(arguments_free). */
void arguments_free(struct arguments *a);
