#include "cli/push/stop.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/clock.h"

int stop_open(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);

	int fd = sigprocmask(SIG_BLOCK, &signals, NULL) < 0 ? -1 : signalfd(-1, &signals, SFD_CLOEXEC);

	return fd < 0 ? negative_errno() : fd;
}

bool stop_wait(int stop_fd, int other_fd, uint64_t timeout_ns)
{
	struct pollfd fds[] = { { stop_fd, POLLIN }, { other_fd, POLLIN } };

	return poll(fds, ELEMENTSOF(fds), timeout_ns / NSEC_PER_MSEC) > 0 && fds[0].revents != 0;
}
