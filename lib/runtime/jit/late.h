/*
 * Frames that had no name when they were sampled. Each gets an entry of its own in the window, which is filled in if
 * the name turns up before the window ends: a JVM writes its map when asked, and V8 buffers its jitdump.
 */
#pragma once

#include "runtime/jit/process.h"

struct late_frames {
	struct list all;
	size_t n;
};

void late_frames_init(struct late_frames *late);
void late_frames_free(struct late_frames *late);

/* Returns the ID to use in the frame's place: its own if there is no room. */
uint32_t late_frames_add(struct late_frames *late, struct jit_process *p, const struct runtime_sample *sample,
			 const struct user_frame *frame);

/* Settles the frames of a process that is about to be freed. */
void late_frames_detach(struct jit_process *p);

/* Fills in the names that are known by now, and forgets the frames of earlier windows. */
void late_frames_apply(struct late_frames *late, struct profile *profile, uint32_t window);

/* Returns the ID of the frame that shows the code, or a negative errno. */
int jit_intern_frame(struct profile *profile, const struct jit_code *code);
