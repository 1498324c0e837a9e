/* The jobs of jobs.h, as they run in the helpers. What they return and append to `reply` goes to the daemon. */
#pragma once

#include "base/cursor.h"
#include "helper/descriptors.h"
#include "helper/jobs.h"

/* Where a helper finds its two sockets. */
#define WORKER_DAEMON_FD 3
#define WORKER_DESCRIPTORS_FD 4

#define OPENER_NAME "profd-opener"
#define READER_NAME "profd-reader"

struct worker {
	struct descriptors descriptors;
	struct map objects; /* The reader's, by handle. */
};

int opener_open(struct worker *w, struct cursor request, struct buffer *reply);
int opener_open_debug(struct worker *w, struct cursor request, struct buffer *reply);
int opener_open_kernel(struct worker *w, struct cursor request, struct buffer *reply);
int opener_list_kernel_code(struct worker *w, struct cursor request, struct buffer *reply);
int opener_scan(struct worker *w, struct cursor request, struct buffer *reply);
int opener_list(struct worker *w, struct cursor request, struct buffer *reply);
int opener_find_cgroup(struct worker *w, struct cursor request, struct buffer *reply);

int reader_identify(struct worker *w, struct cursor request, struct buffer *reply);
int reader_add_debug(struct worker *w, struct cursor request, struct buffer *reply);
int reader_chunk(struct worker *w, struct cursor request, struct buffer *reply);
int reader_step(struct worker *w, struct cursor request, struct buffer *reply);
int reader_close(struct worker *w, struct cursor request, struct buffer *reply);
int reader_trim(struct worker *w, struct cursor request, struct buffer *reply);
