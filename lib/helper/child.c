#include "helper/child.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/io.h"
#include "helper/workers.h"

/* These return a positive errno, as posix_spawn() does. */
static int arrange_descriptors(posix_spawn_file_actions_t *actions, int daemon_fd, int descriptors_fd)
{
	int r = posix_spawn_file_actions_adddup2(actions, daemon_fd, WORKER_DAEMON_FD);

	if (r == 0)
		r = posix_spawn_file_actions_adddup2(actions, descriptors_fd, WORKER_DESCRIPTORS_FD);
	for (int fd = STDIN_FILENO; r == 0 && fd <= STDERR_FILENO; fd++)
		r = posix_spawn_file_actions_addopen(actions, fd, "/dev/null", O_RDWR, 0);
	return r;
}

static int spawn(pid_t *ret, const char *name, const posix_spawn_file_actions_t *actions)
{
	char *argv[] = { (char *)name, NULL }, *no_environment[] = { NULL };
	posix_spawnattr_t attributes;

	int r = posix_spawnattr_init(&attributes);
	if (r != 0)
		return r;

	/* In a session of its own it has no terminal to reach, and gets no signals from one. */
	r = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	if (r == 0)
		r = posix_spawn(ret, "/proc/self/exe", actions, &attributes, argv, no_environment);
	posix_spawnattr_destroy(&attributes);
	return r;
}

int child_start(struct child *c, const char *name, int daemon_fd, int descriptors_fd)
{
	/* Moved up, so that putting one in its place cannot close the other. */
	_cleanup_close_ int high_fd = fcntl(descriptors_fd, F_DUPFD_CLOEXEC, WORKER_DESCRIPTORS_FD + 1);
	posix_spawn_file_actions_t actions;

	if (high_fd < 0)
		return negative_errno();

	int r = posix_spawn_file_actions_init(&actions);
	if (r != 0)
		return -r;

	r = arrange_descriptors(&actions, daemon_fd, high_fd);
	if (r == 0)
		r = spawn(&c->pid, name, &actions);
	posix_spawn_file_actions_destroy(&actions);
	return -r;
}

static uint64_t timeval_ns(struct timeval t)
{
	return (uint64_t)t.tv_sec * NSEC_PER_SEC + (uint64_t)t.tv_usec * NSEC_PER_USEC;
}

bool child_reap(struct child *c, uint64_t *cpu_ns)
{
	struct rusage usage = {};

	if (c->pid > 0 && wait4(c->pid, NULL, WNOHANG, &usage) == 0)
		return false;

	*cpu_ns += timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime);
	c->pid = 0;
	return true;
}

uint64_t child_cpu_ns(const struct child *c)
{
	clockid_t clock;

	return c->pid > 0 && clock_getcpuclockid(c->pid, &clock) == 0 ? now_ns(clock) : 0;
}

uint64_t child_memory_bytes(const struct child *c)
{
	_cleanup_(buffer_free) struct buffer text = {};
	char path[32];

	/* Unlike smaps_rollup, this takes no lock that a stalled helper could hold. */
	snprintf(path, sizeof(path), "/proc/%d/statm", c->pid);
	if (c->pid <= 0 || read_file_at(AT_FDCWD, path, KIB, &text) < 0)
		return 0;

	const char *resident = strchr((char *)text.data, ' ');

	return resident ? strtoull(resident, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}
