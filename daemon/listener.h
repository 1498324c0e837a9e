/* The listening control socket: the one that the service manager passed, or else our own. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct listener {
	int fd;
	char *path; /* Set if the socket's file is ours to remove. */
	ino_t inode;
};

/* `group` may connect, besides our own user. (gid_t)-1 for none. */
int listener_open(struct listener *l, const char *path, gid_t group, struct error *error);

void listener_close(struct listener *l);
