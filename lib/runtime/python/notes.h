/* Why some Python processes have no Python frames: one line for each version and reason that was seen of late. */
#pragma once

#include "base/clock.h"
#include "runtime/python/build.h"

#define PYTHON_NOTES_MAX 4

/* A note outlives its processes, so that one about short scripts can be read. */
#define PYTHON_NOTE_LIFE_NS (15 * NSEC_PER_MINUTE)

struct python_note {
	uint32_t subject;
	uint64_t seen_ns; /* 0 for a free place. */
	char text[256];
};

/* All zeroes has no notes. */
struct python_notes {
	struct python_note items[PYTHON_NOTES_MAX];
};

/* For a build that is not supported or, if it is, for want of the bpf back end. Replaces the oldest note. */
void python_notes_add(struct python_notes *notes, const struct python_build *build, uint64_t time_ns);
void python_notes_expire(struct python_notes *notes, uint64_t time_ns);
