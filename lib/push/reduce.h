/* Cuts a window down to what Pyroscope can use. */
#pragma once

#include "profile/profile.h"

/*
 * Returns a copy in which a frame is only its displayed name, and a sample has no time, PID, thread or cgroup. All its
 * text is valid UTF-8, and any one of its samples makes a profile that is within the server's limits.
 */
int push_reduce(const struct profile *window, struct profile **ret);
