/* Numbers that depend on the seed alone, so that a failure can be repeated. */
#pragma once

#include "base/macro.h"

struct random {
	uint64_t state;
};

/* The high half of a linear congruential generator, with Knuth's constants. */
static inline uint32_t random_below(struct random *r, uint32_t limit)
{
	r->state = r->state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (r->state >> 32) % limit;
}

#define random_item(r, array) ((array)[random_below((r), ELEMENTSOF(array))])
