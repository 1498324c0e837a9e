/* SIGINT and SIGTERM as a descriptor, so that the uploader stops between two profiles and sends neither twice. */
#pragma once

#include "base/macro.h"

/* Blocks the signals. The descriptor is readable for ever once one has come. */
int stop_open(void);

/* Waits for a stop, for `other_fd` (which may be -1) to be readable, or for the timeout. True if it was a stop. */
bool stop_wait(int stop_fd, int other_fd, uint64_t timeout_ns);

static inline bool stop_requested(int stop_fd)
{
	return stop_wait(stop_fd, -1, 0);
}
