/*
 * Which PIDs run Python, and where: the contents of the BPF map python_pids. Entries are made as soon as a record is
 * read, in no order, so each change carries the time of its cause and the latest wins. One that is stale for a moment
 * does no harm, since the BPF program finds no thread through it.
 */
#pragma once

#include <sys/types.h>

#include "base/map.h"
#include "runtime/python/build.h"

struct python_entry {
	pid_t pid;
	uint64_t time_ns;
	uint64_t base; /* Turns the build's positions into addresses. */
	struct python_build build;
};

struct python_registry {
	struct map entries;
	int pids_fd; /* Negative on the perf back end. */
	uint64_t secret;
	uint64_t refused_ns; /* When the cap, or want of memory, last kept an entry out. 0 for never. */
};

void python_registry_init(struct python_registry *r, int pids_fd);
void python_registry_done(struct python_registry *r);

static inline const struct python_entry *python_registry_find(const struct python_registry *r, pid_t pid)
{
	return map_get(&r->entries, pid);
}

/* Whether the BPF program walks that process's frames. */
static inline bool python_registry_walks(const struct python_registry *r, const struct python_entry *entry)
{
	return r->pids_fd >= 0 && entry->build.support == PYTHON_SUPPORTED;
}

void python_registry_put(struct python_registry *r, const struct python_entry *entry);
void python_registry_remove(struct python_registry *r, pid_t pid, uint64_t time_ns);

/* Removes each entry for which `is_gone` returns true. */
void python_registry_sweep(struct python_registry *r, bool (*is_gone)(const struct python_entry *entry, void *userdata),
			   void *userdata);
