/*
 * A profile in memory: weighted stacks with labels. Strings, mappings, frames, stacks and label sets are interned, and
 * referred to by dense IDs. In every table ID 0 is the empty entry: "", no mapping, no labels.
 *
 * Functions that intern return the ID, or a negative errno. A profile belongs to one thread at a time.
 */
#pragma once

#include "base/vector.h"

enum frame_kind {
	FRAME_NATIVE, /* With no symbol, its name is "libfoo.so+0x1a20" and `unnamed` is set. */
	FRAME_KERNEL,
	FRAME_JIT,
	FRAME_PYTHON, /* `name` is "Class.method" and `file` the source's path; views join the two. */
	FRAME_INLINED,
	FRAME_UNKNOWN, /* "[unknown]" */
	FRAME_MARKER,  /* "[incomplete: reason]" or "[pruned]", as the outermost frame. */
};

/* A file that holds code. */
struct profile_mapping {
	uint32_t path;
	uint32_t build_id; /* Lower-case hexadecimal. */
};

/* Has no padding, so that it can be hashed as bytes. */
struct profile_frame {
	uint64_t offset; /* In the mapping's file, of the instruction itself: a return address less one. */
	uint32_t mapping;
	uint32_t name; /* Raw bytes: neither demangled nor repaired to UTF-8. */
	uint32_t file; /* The source file, where it is known. */
	uint32_t line;
	uint32_t kind;    /* enum frame_kind */
	uint32_t unnamed; /* 1 if `name` is only a stand-in for a missing symbol. */
};

enum label {
	LABEL_COMM,
	LABEL_THREAD,
	LABEL_CGROUP,
	LABEL_UNIT,
	LABEL_USER_UNIT,
	LABEL_CONTAINER,
	LABEL_POD,
	N_STRING_LABELS,
};

struct profile_labels {
	uint32_t strings[N_STRING_LABELS];
	uint32_t pid; /* 0 when not known. */
	uint32_t tid;
};

struct profile_sample {
	uint32_t stack;
	uint32_t labels;
	uint32_t second; /* Whole seconds of the wall clock since the one in which the profile starts. */
	uint64_t count;
	uint64_t cpu_ns;
};

struct profile_loss {
	uint32_t reason;
	uint64_t count;
};

/* What travels beside the samples. Its texts are string IDs. */
struct profile_info {
	int64_t start_ns; /* Wall clock, since the epoch. */
	uint64_t duration_ns;
	uint64_t period_ns; /* Nominal: that of the configured frequency. */
	uint32_t host;
	uint32_t kernel;
	uint32_t capture; /* "bpf" or "perf" */
	uint32_t scope;
	VECTOR(struct profile_loss) losses;
	VECTOR(uint32_t) notes; /* What was missing while recording, one sentence each. */
};

struct profile;

struct profile *profile_new(void);
void profile_free(struct profile *p);
DEFINE_CLEANUP(struct profile *, profile_free)

/* The caller may change what this points to. */
struct profile_info *profile_info(const struct profile *p);

int profile_intern_string(struct profile *p, const char *s);
int profile_intern_mapping(struct profile *p, const struct profile_mapping *mapping);
int profile_intern_frame(struct profile *p, const struct profile_frame *frame);
int profile_intern_labels(struct profile *p, const struct profile_labels *labels);

/* `frames` starts with the innermost, and is not empty. */
int profile_intern_stack(struct profile *p, const uint32_t *frames, size_t depth);

/* Gives a frame new contents in every stack that holds it, for names that arrive late. It may then equal another. */
void profile_replace_frame(struct profile *p, uint32_t id, const struct profile_frame *frame);

/* Adds to the sample with the same stack, labels and second, if there is one. */
int profile_add_sample(struct profile *p, const struct profile_sample *sample);

/* Adds to the count for that reason. */
int profile_add_loss(struct profile *p, const char *reason, uint64_t count);

/* Does nothing if the profile has that note. */
int profile_add_note(struct profile *p, const char *note);

/* What these return is valid until the profile next changes. */
const char *profile_string(const struct profile *p, uint32_t id);
const struct profile_mapping *profile_mapping(const struct profile *p, uint32_t id);
const struct profile_frame *profile_frame(const struct profile *p, uint32_t id);
const struct profile_labels *profile_labels(const struct profile *p, uint32_t id);
const uint32_t *profile_stack(const struct profile *p, uint32_t id, size_t *ret_depth);
const struct profile_sample *profile_samples(const struct profile *p, size_t *ret_n);

/* The memory that the profile takes. Cheap enough to ask after every sample. */
size_t profile_bytes(const struct profile *p);
