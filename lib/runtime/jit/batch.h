/*
 * What passes between the daemon and the reader about a perf map or a jitdump. The reader keeps no state: each request
 * says how far the file has been read, and the reply is a struct jit_progress and the records that came next.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "runtime/jit/table.h"

#define JIT_NAME_MAX 4096

/* A file whose size is a multiple of this has most likely been cut there by a buffer. */
#define JIT_STDIO_BLOCK_SIZE 4096

/* A batch ends with the record that takes its cost to this, which bounds the event loop's work on it. */
#define JIT_BATCH_COST_MAX (256 * KIB)

enum jit_format {
	JIT_PERF_MAP,
	JIT_JITDUMP,
};

enum jit_position_flags {
	JIT_BEHIND = 1 << 0,       /* The last batch was full before it reached the goal. */
	JIT_IN_LONG_LINE = 1 << 1, /* The offset is in a line that is being skipped. */
	JIT_WRONG_CLOCK = 1 << 2,  /* The file's times are not CLOCK_MONOTONIC as we see it. */
	JIT_STUCK = 1 << 3,        /* The record at the offset is malformed, and has been counted. */
	JIT_CLOSED = 1 << 4,
};

/* All zeroes is a file that has not been read. Times are CLOCK_MONOTONIC, but for `mtime_ns`. */
struct jit_position {
	uint64_t inode;
	uint64_t size;
	uint64_t mtime_ns;
	uint64_t offset;
	uint64_t fingerprint; /* Of the bytes before the offset. */

	/* The size that the file had at `looked_ns`, and bounds on when the bytes up to there were written. */
	uint64_t goal;
	uint64_t looked_ns;
	uint64_t earliest_ns;
	uint64_t last_write_ns; /* A lower bound for the last of them. */
	uint64_t certain_ns;

	uint64_t debug_offset; /* Of a jitdump's last record of source lines. */
	uint64_t flags;
};

struct jit_request {
	struct jit_position position;
	uint64_t born_ns; /* What was written before this is not the program's. */
	uint64_t format;
	uint64_t handle;
};

struct jit_progress {
	struct jit_position position;
	uint32_t n_unreadable;
	uint32_t rewritten; /* The records start the file afresh. */
};

enum jit_record_type {
	JIT_RECORD_LOAD,
	JIT_RECORD_MOVE,
	JIT_RECORD_UNFINISHED, /* A last line without its newline. It comes again with each batch. */
	N_JIT_RECORD_TYPES,
};

struct jit_record {
	enum jit_record_type type;
	uint64_t from; /* For a move. */
	struct jit_code code;
};

/* `text_size` is that of the name and the file together. */
size_t jit_record_cost(uint64_t code_size, size_t text_size);

/* Returns the record's cost. */
size_t jit_record_encode(const struct jit_record *record, struct buffer *into);

/* Returns the record's cost, or -EBADMSG. Its strings point into the bytes. */
int jit_record_decode(struct cursor *c, struct jit_record *ret);
