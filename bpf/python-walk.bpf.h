/* The state of the walk over a Python thread's frames on this CPU, and how it reads and sends. */
#pragma once

#include "bpf/python.h"
#include "bpf/ring.bpf.h"

#define PYTHON_SEEN_SLOTS 32
#define PYTHON_CHUNK_SIZE 1024

struct piece_start {
	struct record_header header;
	struct python_piece piece;
};

struct text_piece {
	struct piece_start start;
	struct python_text text;
	__u64 words[PYTHON_TEXT_MAX / sizeof(__u64) + 1]; /* With room for padding. */
	__u64 hash;
};

enum walk_state {
	WALK_INTERPRETERS,
	WALK_THREADS,
	WALK_FRAMES,
	WALK_ENDED,
};

struct python_walk {
	struct python_process process;
	__u64 thread_id;
	__u64 seed;

	/* Where it stands. These are the target's addresses. */
	__u64 interpreter;
	__u64 thread;
	__u64 cframe;
	__u64 fallback; /* The _PyCFrame to start again from, if the chain is broken. */
	__u64 frame;
	__u64 landmark; /* A frame that was passed. Meeting it again shows a cycle. */

	__u32 state;
	__u32 n_passed;
	__u32 n_frames;
	__u32 n_chunks;
	bool at_entry; /* The last frame ended a call of the evaluation loop, so the chain may end here. */
	bool ring_full;

	/* What need not be read twice in one sample. */
	__u64 code_type;
	__u64 string_type;
	__u64 file_address;
	struct {
		__u64 address;
		__u64 key;
	} seen[PYTHON_SEEN_SLOTS];

	/* Copies of the target's structs. A field at the last offset still ends inside them. */
	__u8 frame_bytes[PYTHON_STRUCT_MAX + sizeof(__u64)];
	__u8 code_bytes[PYTHON_STRUCT_MAX + sizeof(__u64)];
	__u8 string_bytes[PYTHON_STRUCT_MAX + sizeof(__u64)];

	struct text_piece name;
	struct text_piece file;
	struct text_piece table; /* Is hashed like the others, but not sent. */
	struct {
		struct piece_start start;
		__u8 bytes[PYTHON_CHUNK_SIZE];
	} lines;
	struct {
		struct piece_start start;
		struct python_stack stack;
		struct python_frame frames[PYTHON_FRAMES_MAX];
	} out;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct python_walk);
} python_scratch SEC(".maps");

static __always_inline struct python_walk *current_walk(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&python_scratch, &zero);
}

/* MIN(), in a form that the compiler leaves for the verifier to see. */
static __always_inline __u64 at_most(__u64 value, __u64 limit)
{
	barrier_var(value);
	if (value > limit)
		value = limit;
	barrier_var(value);
	return value;
}

/* The field at that offset of a copied struct. */
#define FIELD(type, bytes, offset) (*(type *)((bytes) + (offset) % PYTHON_STRUCT_MAX))

/* Returns 0 if it cannot be read. */
static __always_inline __u64 read_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

static __always_inline bool read_bytes(void *into, __u64 size, __u64 size_max, __u64 address)
{
	return bpf_probe_read_user(into, at_most(size, size_max), (void *)address) == 0;
}

/* Sends the `size` bytes that follow `start`. */
static __always_inline void send_piece(struct python_walk *w, struct piece_start *start, enum python_piece_type type,
				       __u64 size, __u64 size_max)
{
	const struct record_sample *sample = current_sample();

	if (!sample)
		return;

	start->header = piece_header(sample, RECORD_RUNTIME);
	start->piece = (struct python_piece){ type, size };
	if (bpf_ringbuf_output(&ring, start, sizeof(*start) + at_most(size, size_max), BPF_RB_NO_WAKEUP) < 0)
		w->ring_full = true;
}
