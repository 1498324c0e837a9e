/* The code objects that the BPF program has described, and their frames in profiles. See bpf/python.h. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/list.h"
#include "base/map.h"
#include "bpf/python.h"
#include "profile/profile.h"

#define PYTHON_CODES_BYTES_MAX (8 * MIB)

struct python_codes {
	struct map by_key;
	struct list by_use; /* The longest unused first. */
	size_t bytes;
	size_t bytes_max;
	int sent_fd; /* The map python_sent, or negative. */
	struct python_frame_id *frame_ids;
	uint64_t n_unnamed; /* Frames whose code object was not described, or had no name that could be read. */
};

void python_codes_init(struct python_codes *codes, int sent_fd, size_t bytes_max);
void python_codes_done(struct python_codes *codes);

/* Splits the next piece off a sample's runtime data. False after the last. */
bool python_next_piece(struct cursor *data, uint32_t *ret_type, struct cursor *ret_body);

/* Keeps the descriptions that are in a sample's runtime data. */
void python_codes_learn(struct python_codes *codes, struct cursor data);

/* Interns the frame. `window` tells profiles apart, and is not 0. */
int python_codes_frame(struct python_codes *codes, const struct python_frame *frame, struct profile *profile,
		       uint32_t window);
