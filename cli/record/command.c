#include "cli/record/command.h"

#include <sys/socket.h>
#include <sys/wait.h>

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNAL_BASE 128

static _Noreturn void run_when_released(int gate_fd, char *const argv[], const sigset_t *signal_mask)
{
	char go;

	if (read(gate_fd, &go, 1) != 1)
		_exit(EXIT_FAILURE);

	sigprocmask(SIG_SETMASK, signal_mask, NULL);
	execvp(argv[0], argv);

	int error = -errno;

	(void)send(gate_fd, &error, sizeof(error), MSG_NOSIGNAL);
	_exit(error == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

int command_prepare(struct command *c, char *const argv[], const sigset_t *signal_mask)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return negative_errno();

	_cleanup_close_ int ours = ends[0], theirs = ends[1];

	/* Were it ignored, the kernel would throw the exit status away. */
	signal(SIGCHLD, SIG_DFL);

	pid_t pid = fork();
	if (pid < 0)
		return negative_errno();
	if (pid == 0) {
		closep(&ours);
		run_when_released(theirs, argv, signal_mask);
	}

	*c = (struct command){ .pid = pid, .gate_fd = TAKE_FD(ours) };
	return 0;
}

int command_release(struct command *c)
{
	c->released = true;

	/* A signal may have ended it at the gate, and then its exit status says so. */
	return send(c->gate_fd, "", 1, MSG_NOSIGNAL) < 0 && errno != EPIPE ? negative_errno() : 0;
}

bool command_poll(struct command *c)
{
	int status;

	if (c->exited || wait4(c->pid, &status, WNOHANG, &c->usage) != c->pid)
		return c->exited;

	c->exited = true;
	c->exit_status = WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
	(void)recv(c->gate_fd, &c->exec_error, sizeof(c->exec_error), MSG_DONTWAIT);
	return true;
}

void command_done(struct command *c)
{
	if (c->pid == 0)
		return;

	closep(&c->gate_fd);
	if (!c->released && !c->exited)
		(void)waitpid(c->pid, NULL, 0);
	c->pid = 0;
}
