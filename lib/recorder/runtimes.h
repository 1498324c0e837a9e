/* An instance of each runtime of lib/runtime, and the calls that go to all of them. */
#pragma once

#include "runtime/runtime.h"

struct active_runtime {
	const struct runtime *runtime;
	struct runtime_host host;
	void *self;
};

struct active_runtimes {
	struct active_runtime each[RUNTIMES_MAX];
	size_t n;
};

/* Starts from all zeroes. Needs runtimes_done() even if it fails. */
int runtimes_init(struct active_runtimes *all, sd_event *event, struct helpers *helpers, struct capture *capture,
		  struct model *model);
void runtimes_done(struct active_runtimes *all);

/* Tells them of the model's changes. */
struct model_observer runtimes_observer(struct active_runtimes *all);

void runtimes_suggest_rule(struct active_runtimes *all, const struct runtime_sample *sample, const struct regs *regs,
			   struct unwind_rule *rule);
void runtimes_decoded(struct active_runtimes *all, const struct event *e);
bool runtimes_find_urgent(struct active_runtimes *all, const struct event *e);
void runtimes_identified(struct mapped_file *file, pid_t pid, void *all);

/* Goes on with the runtime at *position. Returns 0, or -EAGAIN unless the sample is in a hurry. */
int runtimes_refine(struct active_runtimes *all, struct runtime_sample *sample, unsigned *position);

/* Likewise. */
int runtimes_finish_window(struct active_runtimes *all, const struct runtime_window *window, unsigned *position);

void runtimes_tick(struct active_runtimes *all, uint64_t time_ns);
void runtimes_report(struct active_runtimes *all, struct runtime_report *report);
