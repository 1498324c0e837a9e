#include "helper/descriptors.h"

#include <string.h>
#include <sys/socket.h>

/* The daemon never has this many on their way. */
#define RECEIVED_MAX 1024

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

int descriptors_send(struct descriptors *d, uint64_t handle, int fd)
{
	union control control = { .header = { CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &handle, sizeof(handle) },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	return sendmsg(d->socket_fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? negative_errno() : 0;
}

static int receive(struct descriptors *d, uint64_t *ret_handle)
{
	union control control = {};
	struct msghdr message = {
		.msg_iov = &(struct iovec){ ret_handle, sizeof(*ret_handle) },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	int fd;

	if (recvmsg(d->socket_fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) != sizeof(*ret_handle))
		return -EBADF;
	if (control.header.cmsg_type != SCM_RIGHTS)
		return -EMFILE;

	memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	return fd;
}

static void keep(struct descriptors *d, uint64_t handle, int fd)
{
	int *kept = d->received.n < RECEIVED_MAX && !map_get(&d->received, handle) ? malloc(sizeof(*kept)) : NULL;

	if (kept && map_put(&d->received, handle, kept) == 0) {
		*kept = fd;
		return;
	}
	free(kept);
	close(fd);
}

int descriptors_take(struct descriptors *d, uint64_t handle)
{
	_cleanup_free_ int *kept = map_remove(&d->received, handle);

	if (kept)
		return *kept;

	for (;;) {
		uint64_t received_handle;
		int fd = receive(d, &received_handle);

		if (fd < 0 || received_handle == handle)
			return fd;
		keep(d, received_handle, fd);
	}
}

int descriptors_borrow(struct descriptors *d, uint64_t handle)
{
	int fd = descriptors_take(d, handle);
	if (fd < 0)
		return fd;

	keep(d, handle, fd);
	return map_get(&d->received, handle) ? fd : -ENOMEM;
}
