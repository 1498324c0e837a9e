/* Decodes a plan's pieces on other threads, a few ahead of the caller, and hands them over in order. */
#pragma once

#include <pthread.h>

#include "query/plan.h"

#define LOADER_THREADS_MAX 4

struct load {
	const struct plan *plan;
	const struct piece *piece;
	pthread_t thread;
	bool on_thread;

	int result;
	struct profile *profile;
	struct error error;
};

/* Starts as { plan }. */
struct loader {
	const struct plan *plan;
	size_t n_started;
	size_t n_taken;
	struct load loads[LOADER_THREADS_MAX];
};

/* Gives the profile of the next piece. After a failure it goes on with the piece after that. */
int loader_next(struct loader *l, struct profile **ret, struct error *error);

/* Waits for the threads. Usable as _cleanup_(loader_free). */
void loader_free(struct loader *l);
