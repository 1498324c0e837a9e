/*
 * The opener and the reader, as the daemon sees them: two queues of jobs, each answered in order. A helper that dies or
 * stalls is never waited for. Both are then replaced, and every handle is void.
 */
#pragma once

#include <systemd/sd-event.h>

#include "base/cursor.h"
#include "base/error.h"
#include "helper/jobs.h"

/* Results that come from the supervisor, not from the job. */
#define HELPER_STALLED (-ETIME)       /* This job did not finish. Set its file aside. */
#define HELPER_DIED (-EOWNERDEAD)     /* The helper died in this job, perhaps because of it. */
#define HELPER_REPLACED (-ECONNRESET) /* Another job was to blame, or we are shutting down. Ask again. */

struct helpers;

/* Called once, from the event loop. The reader's replies are as untrusted as the files that it parses. */
typedef void (*helper_handler)(int result, struct cursor reply, void *userdata);

/* A request is a struct, and then perhaps more bytes. Both are copied. */
struct helper_call {
	unsigned job;
	const void *request;
	size_t request_size;
	const void *tail;
	size_t tail_size;
	helper_handler done; /* May be NULL. */
	void *userdata;
};

/* `on_progress` is called after each batch of handlers. */
int helpers_new(sd_event *event, void (*on_progress)(void *userdata), void *userdata, struct helpers **ret,
		struct error *error);

/* Fails the jobs that are left with HELPER_REPLACED, and takes no more. */
void helpers_stop(struct helpers *h);
void helpers_free(struct helpers *h);

/* -EAGAIN, and no call of the handler, while the queue is full or no helper can be started. */
int helpers_call(struct helpers *h, const struct helper_call *call);

/* No handler is called with that `userdata` any more. */
void helpers_cancel(struct helpers *h, const void *userdata);

/* A new name for a descriptor that goes from the opener to the reader, and for what the reader makes of it. */
uint64_t helpers_new_handle(struct helpers *h);

/* False for 0, and for the handles of helpers that have been replaced. */
bool helpers_know_handle(const struct helpers *h, uint64_t handle);

/* Makes the reader close what it holds under that handle. */
void helpers_close_handle(struct helpers *h, uint64_t handle);

/* Enforces the deadline and reaps. To be called every second or two. */
void helpers_tick(struct helpers *h, uint64_t time_ns);

/* False from a failure until the next call that can start them. */
bool helpers_are_running(const struct helpers *h);

/* Helpers that were killed, and have yet to die. */
size_t helpers_n_stuck(const struct helpers *h);
bool helpers_is_stuck(const struct helpers *h, pid_t pid);

/* The helper that last stalled or died. */
pid_t helpers_last_culprit(const struct helpers *h);

struct helpers_status {
	uint64_t cpu_ns;
	uint64_t n_jobs;
	uint64_t n_replacements;
	size_t n_queued;
};

struct helpers_status helpers_status(const struct helpers *h);
uint64_t helpers_memory_bytes(const struct helpers *h);
