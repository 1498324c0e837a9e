/* Confines a process that is about to parse untrusted files. */
#pragma once

#include <stddef.h>

/*
 * Drops all capabilities, caps the heap, forbids core dumps and installs a seccomp filter, all for good. What is left
 * is memory, and I/O on the descriptors that the process has or is sent. Any other system call fails with EPERM.
 */
int sandbox_enter(size_t memory_max);
