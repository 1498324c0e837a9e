/* The flame graph as one HTML file that needs nothing else. The profiles should have been demangled. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

int flame_page(const struct profile *p, bool source_lines, struct buffer *into);

/* Colours each frame by its change in cores from `base` to `selection`. */
int flame_page_diff(const struct profile *base, const struct profile *selection, bool source_lines,
		    struct buffer *into);
