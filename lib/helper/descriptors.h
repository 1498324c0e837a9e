/* The channel on which the opener passes descriptors to the reader, each under a handle that the daemon chose. */
#pragma once

#include "base/map.h"

struct descriptors {
	int socket_fd;
	struct map received;
};

/* In the opener. The caller still closes its own descriptor. */
int descriptors_send(struct descriptors *d, uint64_t handle, int fd);

/* In the reader, for a job that was asked after the opener's had finished. Gives the descriptor to the caller. */
int descriptors_take(struct descriptors *d, uint64_t handle);

/* The same, but the descriptor stays open under its handle until that is closed. */
int descriptors_borrow(struct descriptors *d, uint64_t handle);
