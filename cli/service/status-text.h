#pragma once

#include <jansson.h>

/* Prints the object of `status --json` for people. Leaves out what the object lacks. */
void status_print_text(json_t *status);
