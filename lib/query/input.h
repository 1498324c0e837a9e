#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* Reads pprof or folded stacks, gzipped or not, and tells them apart by their contents. "-" is standard input. */
int input_read(const char *path, struct profile **ret, struct error *error);
