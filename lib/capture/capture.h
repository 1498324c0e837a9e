/* Samples a scope with either back end, and hands on what the rings hold as events, in no particular order. */
#pragma once

#include "base/error.h"
#include "capture/settings.h"
#include "capture/sink.h"

#define CAPTURE_NOTES_MAX 8

struct capture;

/* Starts sampling. `take` gets each event as it is read, and owns it. */
int capture_new(const struct capture_settings *settings, void (*take)(struct event *e, void *userdata), void *userdata,
		struct capture **ret, struct error *error);
void capture_free(struct capture *c);
DEFINE_CLEANUP(struct capture *, capture_free)

/* Readable when a task record has come. A reader may ignore that for capture_max_delay_ns(), to read in batches. */
int capture_task_fd(const struct capture *c);
uint64_t capture_max_delay_ns(const struct capture *c);

/* Readable when a ring of samples has to be drained soon. */
int capture_pressure_fd(const struct capture *c);

/* Reads every ring once, and attaches to new threads. */
void capture_drain(struct capture *c);

/* The same, but it leaves the rings that hold only samples. */
void capture_drain_tasks(struct capture *c);

/* To be called every few seconds. */
void capture_follow_hotplug(struct capture *c);

/* To be called every second or two: a cgroup of the scope may have been made anew. */
void capture_follow_cgroups(struct capture *c);

/* Lowers the rate to what the kernel takes. */
int capture_set_frequency(struct capture *c, unsigned frequency);

int capture_set_exclusions(struct capture *c, const struct exclusions *exclusions, struct error *error);

/* Returns 1 or 0. `cgroup_path` is NULL if it could not be found out: -ENODATA if an exclusion may then apply. */
int capture_excludes(const struct capture *c, const char *cgroup_path);

bool capture_scope_has_ended(const struct capture *c);

/* Takes no more samples. */
void capture_stop(struct capture *c);

/* -EOPNOTSUPP on the perf back end. */
int capture_bpf_map_fd(const struct capture *c, const char *name);

/* Its strings are valid until the next call. */
struct capture_status {
	enum capture_backend backend;
	const char *scope;
	bool whole_host;
	char *const *cgroups; /* The directories that are sampled. */
	size_t n_cgroups;
	bool has_tasks; /* PIDs or a command are sampled. */
	bool samples_kernel;
	unsigned frequency;
	struct capture_counts counts;
	size_t n_rings;
	size_t ring_bytes;
	const char *notes[CAPTURE_NOTES_MAX];
	size_t n_notes;
};

void capture_status(struct capture *c, struct capture_status *ret);
