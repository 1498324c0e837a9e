/* The JIT names of one process image: its own files, and those of the images that it was forked from. */
#pragma once

#include "runtime/jit/log.h"
#include "runtime/jit/open.h"
#include "runtime/runtime.h"

#define JIT_NOTE_SIZE 256

/* What the processes have in common. */
struct jit_shared {
	const struct runtime_host *host;
	struct jit_pool pool;
	struct list processes;
	size_t n_processes;

	/* Files are looked at in rounds, so that many take one exchange with each helper. */
	struct list wanted;
	size_t n_handles;

	uint64_t n_unreadable;
	uint64_t n_refused;
	char unreadable_note[JIT_NOTE_SIZE];
	char refusal_note[JIT_NOTE_SIZE];
};

enum jit_presence {
	JIT_UNSEEN,
	JIT_ABSENT,
	JIT_PRESENT,
	JIT_FINISHED, /* It will not be looked at again. */
};

/* One file. While it is wanted or being looked at, it holds a reference to its process. */
struct jit_source {
	struct jit_process *process;
	struct jit_source *next;
	enum jit_format format;
	struct mapping_id mapping;
	char *path; /* Of a jitdump. */
	struct jit_log log;

	enum jit_presence presence;
	bool is_busy;
	bool was_refused;
	struct list node;    /* In jit_shared.wanted. */
	uint64_t handle;     /* Held, so that the last lines can be read once the process and its /tmp have gone. */
	uint64_t new_handle; /* The opener is at work on it. */
	uint64_t asked_ns;   /* When the last look began. */
	uint64_t covered_ns; /* What was written before this has been read. */
	uint64_t lost_ns;    /* If the file can no longer be read, the time up to which its names hold. Else 0. */
};

struct jit_process {
	size_t n_refs;
	struct jit_shared *shared;
	struct list node;
	struct process_id id;
	struct jit_owner owner;

	uint64_t born_ns;
	uint64_t sampled_ns;
	uint64_t watch_until_ns;
	uint64_t ended_ns;
	uint64_t until_ns; /* What is written after this is another program's. */

	struct jit_process *parent;
	unsigned n_ancestors;

	struct jit_source *sources; /* The perf map, and then any jitdumps. */
	struct list late_frames;
	struct map latest_frames; /* Of those, the last for each address and window. */
};

/* `parent` may be NULL. */
struct jit_process *jit_process_new(struct jit_shared *shared, const struct image *image, struct jit_process *parent);
struct jit_process *jit_process_ref(struct jit_process *p);
void jit_process_unref(struct jit_process *p);

/* Does nothing if the process has that file already, or too many. */
void jit_process_add_jitdump(struct jit_process *p, const struct region *region);

/* Whether it, or an ancestor, is known to have a file. */
bool jit_process_has_files(const struct jit_process *p);

/* Whether it has only jitdumps, and one has been cut by a buffer: what it says of an address may be out of date. */
bool jit_process_lags(const struct jit_process *p);

/* *ret is valid until the event loop next runs. */
enum jit_verdict jit_process_find(struct jit_process *p, struct jit_query query, const struct jit_code **ret);
