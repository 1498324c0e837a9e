/* The samples that wait for a helper, and the count of what became of all samples. */
#pragma once

#include "recorder/walk.h"

#define WAITING_BYTES_MAX (32 * MIB)
#define WAITING_MAX_NS (8 * NSEC_PER_SEC)

struct sample_counts {
	uint64_t stored;
	uint64_t complete;
	uint64_t named;
	uint64_t excluded;
	uint64_t maybe_excluded;
	uint64_t no_memory;
	uint64_t hurried;
};

struct walks {
	struct walk_context context;
	struct list waiting; /* Oldest first. */
	size_t n_waiting;
	size_t waiting_bytes;
	struct walk *spare;
	struct sample_counts counts;
};

void walks_init(struct walks *all, struct walk_context context);
void walks_done(struct walks *all);

/* Takes a sample that has left the ordering queue. Past the cap, the oldest that wait are stored as they are. */
void walks_take(struct walks *all, struct event *e, struct window *window);

/* Advances all that wait. Those that were taken up to `hurry_until_ns` are stored as they are. */
void walks_advance(struct walks *all, uint64_t hurry_until_ns);

/* Whether a sample of that window, from up to that time, still waits. */
bool walks_hold_up(const struct walks *all, const struct window *window, uint64_t time_ns);
