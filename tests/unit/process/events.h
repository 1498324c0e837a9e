/* Synthetic events for the model. */
#pragma once

#include "../unit.h"
#include "base/text.h"
#include "process/model.h"

static inline void feed(struct model *m, struct event e)
{
	e.tid = e.tid ?: e.pid;
	model_apply(m, &e);
}

static inline void feed_fork(struct model *m, uint64_t time_ns, pid_t parent, pid_t pid, pid_t tid)
{
	feed(m, (struct event){ time_ns, EVENT_FORK, pid, tid, .parent = { parent, parent } });
}

static inline void feed_exec(struct model *m, uint64_t time_ns, pid_t pid, const char *name)
{
	struct event e = { time_ns, EVENT_EXEC, pid };

	string_copy(e.name, COMM_SIZE, name);
	feed(m, e);
}

static inline void feed_mmap(struct model *m, uint64_t time_ns, pid_t pid, uint64_t start, uint64_t end,
			     struct mapped_file *file)
{
	feed(m, (struct event){ time_ns, EVENT_MMAP, pid, .region = { start, end, .file = file } });
}

/* A scan that took from `begin_ns` to `time_ns`, and saw one thread and one mapping. */
static inline void feed_scan(struct model *m, uint64_t begin_ns, uint64_t time_ns, pid_t pid, uint64_t start,
			     struct mapped_file *file)
{
	struct scanned_thread thread = { pid, "scanned" };
	struct region region = { start, start + 0x1000, .file = file };

	feed(m, (struct event){ time_ns, EVENT_SCAN, pid,
				.scan = { begin_ns, 1, "scanned", { &thread, 1 }, { &region, 1 } } });
}

static inline struct mapped_file *file_at(const struct model *m, pid_t pid, uint64_t address)
{
	const struct mapping *mapping = space_find(model_find(m, pid)->space, address);

	return mapping ? mapping->file : NULL;
}
