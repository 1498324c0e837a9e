/* CPU time by function, or by who ran. */
#pragma once

#include "profile/intern.h"
#include "profile/profile.h"

enum top_key {
	TOP_BY_FUNCTION,
	TOP_BY_FILE,
	TOP_BY_COMM,
	TOP_BY_PID,
	TOP_BY_THREAD,
	TOP_BY_UNIT,
	TOP_BY_USER_UNIT,
	TOP_BY_CONTAINER,
	TOP_BY_POD,
	TOP_BY_CGROUP,
	N_TOP_KEYS,
};

/* "function", "user-unit" */
const char *top_key_name(enum top_key key);

/* The labels that the key groups by, as LABEL_BIT()s. 0 for a key that groups frames. */
unsigned top_key_labels(enum top_key key);

/* What is grouped under a label that is not set. */
#define TOP_NAME_NONE "[none]"

struct top_row {
	const char *name; /* Valid UTF-8, but it may hold control characters. */
	uint32_t id;      /* In top.names. */
	uint32_t origin;  /* One of the frames that the row stands for, or one of the sets of labels. */
	uint64_t self_ns;
	uint64_t total_ns; /* A stack counts once, however often the function is on it. */
	uint64_t self_samples;
	uint64_t total_samples;
};

struct top {
	struct intern_table names;
	VECTOR(struct top_row) rows; /* The greatest self time first. None is all zero. */
};

/* Needs top_free() even if it fails. */
int top_init(struct top *t, const struct profile *p, enum top_key key, bool source_lines);
void top_free(struct top *t);

void top_sort_by_total(struct top *t);
