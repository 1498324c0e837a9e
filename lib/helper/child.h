/* One helper process. All zeroes is none. */
#pragma once

#include <sys/types.h>

#include "base/macro.h"

struct child {
	pid_t pid;
};

/* Starts this executable under that name, with only these two descriptors. */
int child_start(struct child *c, const char *name, int daemon_fd, int descriptors_fd);

/* Never waits. Returns true once it has gone, and then adds its CPU time to *cpu_ns. */
bool child_reap(struct child *c, uint64_t *cpu_ns);

uint64_t child_cpu_ns(const struct child *c);
uint64_t child_memory_bytes(const struct child *c);
