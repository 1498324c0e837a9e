/*
 * The stacks of a profile as they are shown. Frames with the same name and style are one frame, whatever their address
 * or build, so two profiles can share a table and be compared.
 */
#pragma once

#include "export/style.h"
#include "profile/intern.h"

struct shown_frame {
	const char *name; /* Printable UTF-8. */
	enum style style;
	uint32_t file; /* 0, which is "", if it is not known or if functions in several files have this name. */
};

struct shown_stack {
	const uint32_t *frames; /* Outermost first. */
	uint32_t depth;
	uint32_t shared; /* How many frames it starts with that the previous stack starts with too. */
};

struct stack_table_options {
	bool source_lines;
	bool programs; /* A sample's comm, if it has one, becomes its outermost frame. */
};

/* All zeroes is an empty table. */
struct stack_table {
	VECTOR(struct shown_frame) frames; /* Sorted by name. */
	VECTOR(struct shown_stack) stacks; /* Sorted by frames. Each comes after those that it is the start of. */
	VECTOR(uint32_t) of_sample;        /* The stack of each sample, of one profile after the other. */
	struct intern_table files;

	struct intern_table frame_keys; /* These two own what the vectors point to. */
	struct intern_table sequences;
};

/* Needs stack_table_free() even if it fails. */
int stack_table_init(struct stack_table *t, const struct profile *const *profiles, size_t n_profiles,
		     struct stack_table_options options);
void stack_table_free(struct stack_table *t);

static inline const char *stack_table_file(const struct stack_table *t, uint32_t file)
{
	return intern_item(&t->files, file);
}
