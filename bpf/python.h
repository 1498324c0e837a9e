/* What the BPF program is told about a Python process, and what it sends back. */
#pragma once

#include <linux/types.h>

#define PYTHON_PROCESSES_MAX 8192
#define PYTHON_FRAMES_MAX 1024
#define PYTHON_TEXT_MAX 512    /* Bytes of a name or a path. */
#define PYTHON_LINES_MAX 32768 /* Bytes of a line table. */
#define PYTHON_SENT_SLOTS 32768

/* Frames, code objects and strings have their fields within this many bytes. */
#define PYTHON_STRUCT_MAX 256

/* In every version, a type's tp_flags lies this far after its tp_basicsize. */
#define PYTHON_TYPE_FLAGS_AFTER_SIZE 136
#define PYTHON_TYPE_IS_STRING (1UL << 28)

/* Where one build of CPython keeps what is read: byte offsets, but for the fields that say otherwise. */
struct python_layout {
	__u16 minor; /* The 12 of 3.12. */
	__u16 free_threaded;

	__u16 runtime_interpreters;
	__u16 interpreter_next;
	__u16 interpreter_threads;

	__u16 thread_previous;
	__u16 thread_next;
	__u16 thread_id;
	__u16 thread_frame; /* In 3.11 and 3.12 it leads to a _PyCFrame, and that to the frame. */
	__u16 cframe_frame;
	__u16 cframe_previous;

	__u16 frame_previous;
	__u16 frame_code;
	__u16 frame_instruction; /* An index before 3.11, then a pointer. */
	__u16 frame_entry;       /* A byte that tells the outermost frame of a call of the evaluation loop, */
	__u16 frame_entry_value; /* by having this value. From 3.12 on that frame is a dummy on the C stack. */
	__u16 frame_copy;        /* Which of the code's per-thread copies runs. 0 if there are none. */

	__u16 object_type;
	__u16 type_size;

	__u16 code_size; /* The type's tp_basicsize. From 3.11 on, the instructions start there. */
	__u16 code_name;
	__u16 code_file;
	__u16 code_first_line;
	__u16 code_lines;
	__u16 code_copies;
	__u16 copies_items;

	__u16 bytes_size;
	__u16 bytes_data;

	__u16 string_length;
	__u16 string_state;
	__u16 string_kind_bit; /* Three bits of kind start there, followed by "compact" and "ascii". */
	__u16 string_ascii_data;
	__u16 string_compact_data;
};

/* A value of the map python_pids. */
struct python_process {
	__u64 runtime; /* The address of _PyRuntime. */
	__u64 loop;    /* That of the evaluation loop, where it is known. */
	__u64 secret;  /* Seeds the keys of code objects, so that no process can choose one. */
	struct python_layout layout;
};

/* Each piece starts with this. Types have "PY" in their upper half, which tells them from other runtimes'. */
struct python_piece {
	__u32 type;
	__u32 size; /* Of what follows. */
};

/*
 * Frames refer to code objects by a key: a hash of their contents, never of their address, which is reused. A code
 * object is described, by the first four types in this order, unless the map python_sent holds its key at
 * key % PYTHON_SENT_SLOTS.
 */
enum python_piece_type {
	PYTHON_PIECE_NAME = 0x50590000, /* python_text */
	PYTHON_PIECE_FILE,              /* python_text */
	PYTHON_PIECE_LINES,             /* Any number of these make the line table, or its start. */
	PYTHON_PIECE_CODE,              /* python_code */
	PYTHON_PIECE_STACK,             /* python_stack, and its frames from the innermost on */
};

/* Followed by the characters. */
struct python_text {
	__u32 width; /* Of a character: 1, 2 or 4 bytes. 0 if the string cannot be read. */
	__u32 cut;   /* A name lacks its end, a path its start. */
};

struct python_code {
	__u64 key;
	__s32 first_line;
	__u16 minor;
	__u16 lacks_lines; /* Only the start of the line table was sent. */
};

enum python_end {
	PYTHON_END_WHOLE,
	PYTHON_END_TOO_DEEP,
	PYTHON_END_BROKEN,
};

struct python_stack {
	__u32 end;         /* enum python_end */
	__u32 is_starting; /* The thread is at the start of the loop, whose frames may be stale. */
};

struct python_frame {
	__u64 key;      /* 0 if the code object is not in memory. */
	__u64 anchor;   /* For an entry, an address in the native frame of its evaluation loop. 0 before 3.11. */
	__s32 offset;   /* Of the instruction, in bytes. Negative before the first. */
	__u32 is_entry; /* It was called from native code. */
};
