/*
 * Reads a code object's name, file and line table at the instant of the sample. A moment later the object may have
 * been freed, and another made at its address.
 */
#pragma once

#include "bpf/python-walk.bpf.h"

/* Of line tables in one sample. Those that do not fit come with a later one. */
#define PYTHON_CHUNKS_MAX (2 * PYTHON_LINES_MAX / PYTHON_CHUNK_SIZE)

/* Results of python_code_key() that are not keys. */
#define CODE_UNREADABLE 0
#define CODE_INVALID 1
#define CODE_HIDDEN 2
#define KEY_BIT (1ULL << 63)

enum {
	TEXT_NAME,
	TEXT_FILE,
	TEXT_TABLE
};

#define STRING_KIND_MASK 7
#define STRING_COMPACT (1 << 3)
#define STRING_ASCII (1 << 4)

/* User space empties a slot when it has forgotten that key, or never got it. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, PYTHON_SENT_SLOTS);
	__type(key, __u32);
	__type(value, __u64);
} python_sent SEC(".maps");

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93ULL;
	return hash ^ hash >> 32;
}

static __always_inline bool is_string_type(struct python_walk *w, __u64 type)
{
	__u64 flags = type + w->process.layout.type_size + PYTHON_TYPE_FLAGS_AFTER_SIZE;

	if (type != w->string_type && !(read_word(flags) & PYTHON_TYPE_IS_STRING))
		return false;

	w->string_type = type;
	return type != 0;
}

/* Returns the number of bytes copied, or 0. Strings that are not compact, as a subclass's, count as unreadable. */
static __always_inline __u64 copy_text(struct python_walk *w, struct text_piece *to, __u64 address, bool keep_end)
{
	const struct python_layout *l = &w->process.layout;

	if (!read_bytes(w->string_bytes, l->string_ascii_data, PYTHON_STRUCT_MAX, address) ||
	    !is_string_type(w, FIELD(__u64, w->string_bytes, l->object_type)))
		return 0;

	__u32 state = FIELD(__u32, w->string_bytes, l->string_state) >> l->string_kind_bit;
	__u32 width = state & STRING_KIND_MASK;
	__u64 size = FIELD(__u64, w->string_bytes, l->string_length) * width;

	if (!(state & STRING_COMPACT) || (width != 1 && width != 2 && width != 4) || size >> 40)
		return 0;

	address += state & STRING_ASCII ? l->string_ascii_data : l->string_compact_data;
	to->text = (struct python_text){ width, size > PYTHON_TEXT_MAX };
	if (to->text.cut && keep_end)
		address += size - PYTHON_TEXT_MAX;
	return read_bytes(to->words, size, PYTHON_TEXT_MAX, address) ? size : 0;
}

__noinline int python_read_text(__u64 address, int is_file)
{
	struct python_walk *w = current_walk();
	if (!w)
		return 0;

	struct text_piece *to = is_file ? &w->file : &w->name;
	__u64 size = at_most(copy_text(w, to, address, is_file), PYTHON_TEXT_MAX);

	if (size == 0)
		to->text = (struct python_text){};
	to->start.piece.size = sizeof(to->text) + size;
	*(__u64 *)((__u8 *)to->words + size) = 0;
	to->hash = mix(w->seed, size << 32 | to->text.width << 1 | to->text.cut);
	return 0;
}

__noinline int python_hash_text(int which)
{
	struct python_walk *w = current_walk();
	if (!w)
		return 0;

	struct text_piece *t = which == TEXT_TABLE ? &w->table : which == TEXT_FILE ? &w->file : &w->name;
	__u64 size = t->start.piece.size - sizeof(t->text), hash = t->hash;

	for (__u64 i = 0; i < PYTHON_TEXT_MAX / sizeof(__u64) && i * sizeof(__u64) < size; i++)
		hash = mix(hash, t->words[i]);
	t->hash = hash;
	return 0;
}

static __always_inline void take_text(__u64 address, bool is_file)
{
	python_read_text(address, is_file);
	python_hash_text(is_file ? TEXT_FILE : TEXT_NAME);
}

/* Returns whether the chunk was sent. */
__noinline int python_send_chunk(__u64 address, __u64 size)
{
	struct python_walk *w = current_walk();

	size = at_most(size, PYTHON_CHUNK_SIZE);
	if (!w || w->n_chunks++ >= PYTHON_CHUNKS_MAX || !read_bytes(w->lines.bytes, size, PYTHON_CHUNK_SIZE, address))
		return false;

	send_piece(w, &w->lines.start, PYTHON_PIECE_LINES, size, PYTHON_CHUNK_SIZE);
	return !w->ring_full;
}

/* Returns whether all were sent. */
__noinline int python_send_lines(__u64 address, __u64 size)
{
	for (__u64 at = 0; at < PYTHON_LINES_MAX && at < size; at += PYTHON_CHUNK_SIZE)
		if (!python_send_chunk(address + at, size - at))
			return false;
	return true;
}

/* Sends the code object that has just been read, unless user space has it. */
__noinline int python_describe(__u64 key, __u64 lines, __u64 lines_size)
{
	struct python_walk *w = current_walk();
	__u32 slot = key % PYTHON_SENT_SLOTS;
	__u64 *sent = bpf_map_lookup_elem(&python_sent, &slot);

	if (!w || !sent || *sent == key)
		return 0;

	const struct python_layout *l = &w->process.layout;
	const __u64 text_max = sizeof(struct python_text) + PYTHON_TEXT_MAX;
	struct {
		struct piece_start start;
		struct python_code code;
	} last = { .code = { key, FIELD(__s32, w->code_bytes, l->code_first_line), l->minor } };

	send_piece(w, &w->name.start, PYTHON_PIECE_NAME, w->name.start.piece.size, text_max);
	send_piece(w, &w->file.start, PYTHON_PIECE_FILE, w->file.start.piece.size, text_max);
	bool whole = python_send_lines(lines, lines_size);
	last.code.lacks_lines = !whole || lines_size > PYTHON_LINES_MAX;
	send_piece(w, &last.start, PYTHON_PIECE_CODE, sizeof(last.code), sizeof(last.code));

	if (whole && !w->ring_full)
		*sent = key;
	return 0;
}

/* PyCode_Type's address is no test: an executable that embeds libpython may hold a copy of it. */
static __always_inline bool is_code_type(struct python_walk *w, __u64 type)
{
	const struct python_layout *l = &w->process.layout;

	if (type != w->code_type && read_word(type + l->type_size) != l->code_size)
		return false;

	w->code_type = type;
	return type != 0;
}

/* The line table tells versions of a function apart. Its size and its first bytes stand for it. */
__noinline int python_read_table_start(__u64 lines, __u64 size)
{
	struct python_walk *w = current_walk();
	if (!w)
		return 0;

	__u64 n = at_most(size, PYTHON_TEXT_MAX);

	w->table.start.piece.size =
		sizeof(w->table.text) + (read_bytes(w->table.words, n, PYTHON_TEXT_MAX, lines) ? n : 0);
	*(__u64 *)((__u8 *)w->table.words + n) = 0;
	w->table.hash = mix(w->seed, size);
	return 0;
}

static __always_inline __u64 read_code(struct python_walk *w, __u64 address)
{
	const struct python_layout *l = &w->process.layout;

	if (!read_bytes(w->code_bytes, l->code_size, PYTHON_STRUCT_MAX, address))
		return CODE_UNREADABLE;
	if (!is_code_type(w, FIELD(__u64, w->code_bytes, l->object_type)))
		return CODE_INVALID;

	__u64 name = FIELD(__u64, w->code_bytes, l->code_name), file = FIELD(__u64, w->code_bytes, l->code_file);
	__u32 first_line = FIELD(__u32, w->code_bytes, l->code_first_line);

	/* From 3.13 on, a frame that Python itself never shows comes between a class's caller and its __init__. */
	if (l->minor >= 13 && name == file && first_line == 0)
		return CODE_HIDDEN;

	take_text(name, false);
	if (file != w->file_address)
		take_text(file, true);
	w->file_address = file;

	__u64 table = FIELD(__u64, w->code_bytes, l->code_lines);
	__u64 lines = table + l->bytes_data, lines_size = read_word(table + l->bytes_size);
	__u64 hash = mix(mix(w->name.hash, (__u64)l->minor << 32 | first_line), w->file.hash);

	python_read_table_start(lines, lines_size);
	python_hash_text(TEXT_TABLE);

	__u64 key = mix(hash, w->table.hash) | KEY_BIT;

	python_describe(key, lines, lines_size);
	return key;
}

static __always_inline __u32 seen_slot(__u64 address)
{
	return (address >> 4 ^ address >> 9) % PYTHON_SEEN_SLOTS;
}

__noinline int python_see_code(__u64 address)
{
	struct python_walk *w = current_walk();
	if (!w)
		return 0;

	__u64 key = read_code(w, address);

	w->seen[seen_slot(address)].address = address;
	w->seen[seen_slot(address)].key = key;
	return 0;
}

static __always_inline __u64 python_code_key(struct python_walk *w, __u64 address)
{
	if (address < RECORD_PAGE_SIZE || address >> 56 || address % sizeof(__u64))
		return CODE_INVALID;

	if (w->seen[seen_slot(address)].address != address)
		python_see_code(address);
	return w->seen[seen_slot(address)].key;
}
