/* The command that is recorded. It is forked first and held before its exec, so that sampling sees all of it. */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "base/macro.h"

/* All zeroes is no command. */
struct command {
	pid_t pid;
	int gate_fd;
	bool released;
	bool exited;
	int exit_status; /* As a shell would give it. */
	int exec_error;  /* A negative errno if it could not be run. */
	struct rusage usage;
};

/* The command gets `signal_mask`. */
int command_prepare(struct command *c, char *const argv[], const sigset_t *signal_mask);

int command_release(struct command *c);

/* Never waits. Returns c->exited. */
bool command_poll(struct command *c);

/* One that is still held exits without having run. */
void command_done(struct command *c);
