/*
 * Support for one kind of code that ELF files do not name, such as a JIT compiler's or an interpreter's. The recorder
 * knows runtimes only through this interface. A new one needs a struct runtime, and a line in runtimes.c.
 */
#pragma once

#include "helper/descriptors.h"
#include "helper/helpers.h"
#include "process/model.h"
#include "profile/profile.h"
#include "unwind/unwind.h"

#define RUNTIMES_MAX IMAGE_RUNTIMES_MAX
#define RUNTIME_FINDINGS_MAX (4 * KIB)

struct capture;
struct object;

/* What the recorder lends to one runtime. It outlives the runtime. */
struct runtime_host {
	unsigned index; /* image->runtime[index] is this runtime's own. */
	sd_event *event;
	struct helpers *helpers;
	struct capture *capture; /* For capture_bpf_map_fd(). */
	struct model *model;

	/*
	 * What inspect() found in a file as it was when last opened: no bytes if nothing, or if it has not been opened.
	 * A file is opened when its first mmap record is decoded or, if a scan found it, when a stack first meets it.
	 */
	struct cursor (*findings)(const struct mapped_file *file, unsigned index);
};

struct user_frame {
	uint64_t address; /* Of the instruction: a return address less one. */
	uint64_t sp;      /* The frame reaches from here to the next frame's. 0 if not known. */
	uint32_t id;      /* In the profile. Code that is in no ELF file is FRAME_UNKNOWN. */
};

/* A sample whose native walk has ended. */
struct runtime_sample {
	const struct event *event;
	struct image *image;              /* It may have ended since, but its runtime[] is still there. */
	const struct space *space;        /* As it was at the sample. */
	struct profile *profile;          /* The sample's window. Two windows can take samples at the same time. */
	uint32_t window;                  /* That window's serial number, from 1: a key for caches of profile IDs. */
	VECTOR(struct user_frame) frames; /* Innermost first. A runtime may change, add and remove them. */
	enum unwind_end end;
	bool hurry; /* It cannot wait any longer. */
};

struct runtime_window {
	struct profile *profile;
	uint32_t serial;
	uint64_t until_ns;
	bool hurry;
	bool closes; /* Otherwise it is only being read, and will come again. */
};

/* Names are static strings in snake case. A note is one line, with its remedy, and valid until the loop next runs. */
struct runtime_report {
	void (*counter)(struct runtime_report *report, const char *name, uint64_t value);
	void (*gauge)(struct runtime_report *report, const char *name, uint64_t value);
	void (*note)(struct runtime_report *report, const char *note);
};

/* A job in a helper. What it returns, and appends to `reply`, goes to the handler. */
typedef int (*runtime_job)(struct descriptors *descriptors, struct cursor request, struct buffer *reply);

/* All but `create` and `destroy` may be NULL. `self` is what `create` returned. */
struct runtime {
	void *(*create)(const struct runtime_host *host); /* NULL without memory. */
	void (*destroy)(void *self);                      /* After the helpers have stopped, and every `cleared`. */

	/* Each event as it is read from a ring: at once, but in no order. An mmap record has its `file` set. */
	void (*decoded)(void *self, const struct event *e);

	/* Asked after that. Whether the model should get the event as soon as it can, and not with the next batch. */
	bool (*is_urgent)(void *self, const struct event *e);

	/* inspect() has found something in a file, which was opened through that process. */
	void (*identified)(void *self, struct mapped_file *file, pid_t pid);

	/* The model's changes, in time order: see struct model_observer. */
	void (*forked)(void *self, const struct image *parent, struct image *child);
	void (*mapped)(void *self, struct image *image, const struct region *region);
	void (*ended)(void *self, struct image *image);
	void (*cleared)(void *self, struct image *image);

	/* During the native walk, for the sample's last frame if that is in no file. May replace RULE_NONE. */
	void (*suggest_rule)(void *self, const struct runtime_sample *sample, const struct regs *regs,
			     struct unwind_rule *rule);

	/*
	 * These two return 0 when done or, unless they must hurry, -EAGAIN. They are then called again after each batch
	 * of replies from the helpers, and with each tick. Samples that waited arrive out of time order.
	 */
	int (*refine)(void *self, struct runtime_sample *sample);
	int (*finish_window)(void *self, const struct runtime_window *window);

	void (*tick)(void *self, uint64_t time_ns); /* Every second or two. */
	void (*report)(void *self, struct runtime_report *report);

	runtime_job open; /* Runs in the opener. */
	runtime_job read; /* Runs in the reader, as does the next. */

	/* Called for each ELF file that is opened, so it must be quick. Appends at most RUNTIME_FINDINGS_MAX bytes. */
	void (*inspect)(struct object *object, struct buffer *findings);
};

/* Ends with NULL. Samples are refined in this order. */
extern const struct runtime *const runtimes[RUNTIMES_MAX + 1];

/* Runs the runtime's own `open` or `read` in that helper, as helpers_call() does. */
int runtime_ask_opener(const struct runtime_host *host, struct cursor request, helper_handler done, void *userdata);
int runtime_ask_reader(const struct runtime_host *host, struct cursor request, helper_handler done, void *userdata);

static inline struct process_id image_process_id(const struct image *image)
{
	return (struct process_id){ image->pid, image_live_tid(image), image->parent_pid };
}
