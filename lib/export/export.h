/*
 * Profiles in the formats of other viewers. Each function appends a whole file, with names as every view shows them.
 * With `source_lines`, each line of a function is a frame of its own.
 */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* One sampled profile in the order of time, with the program as the outermost frame. */
int export_speedscope(const struct profile *p, bool source_lines, struct buffer *into);

/* The Firefox Profiler's processed format, with a track for each thread. */
int export_firefox(const struct profile *p, bool source_lines, struct buffer *into);

/* A flame graph with no script. */
int export_svg(const struct profile *p, bool source_lines, struct buffer *into);
