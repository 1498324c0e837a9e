#include "runtime/jit/batch.h"

#define COST_PER_BUCKET 16

/* The name and the file follow. */
struct wire_record {
	uint64_t start;
	uint64_t from;
	uint64_t earliest_ns;
	uint64_t certain_ns;
	uint32_t size;
	uint32_t line;
	uint32_t flags;
	uint32_t type;
};

size_t jit_record_cost(uint64_t code_size, size_t text_size)
{
	return sizeof(struct wire_record) + text_size + 2 + (code_size >> JIT_BUCKET_SHIFT) * COST_PER_BUCKET;
}

size_t jit_record_encode(const struct jit_record *record, struct buffer *into)
{
	const struct jit_code *code = &record->code;
	size_t name_length = strnlen(code->name, JIT_NAME_MAX), file_length = strnlen(code->file, JIT_NAME_MAX);
	struct wire_record wire = {
		.start = code->start,
		.from = record->from,
		.earliest_ns = code->earliest_ns,
		.certain_ns = code->certain_ns,
		.size = code->size,
		.line = code->line,
		.flags = code->flags,
		.type = record->type,
	};

	buffer_append(into, &wire, sizeof(wire));
	buffer_append(into, code->name, name_length);
	buffer_append_byte(into, 0);
	buffer_append(into, code->file, file_length);
	buffer_append_byte(into, 0);
	return jit_record_cost(code->size, name_length + file_length);
}

int jit_record_decode(struct cursor *c, struct jit_record *ret)
{
	struct wire_record wire;
	const char *name, *file;

	if (cursor_read(c, &wire) < 0 || cursor_string(c, &name) < 0 || cursor_string(c, &file) < 0)
		return -EBADMSG;

	size_t name_length = strlen(name), file_length = strlen(file);
	if (wire.type >= N_JIT_RECORD_TYPES || !jit_range_is_valid(wire.start, wire.size) ||
	    wire.earliest_ns > wire.certain_ns || MAX(name_length, file_length) > JIT_NAME_MAX)
		return -EBADMSG;

	*ret = (struct jit_record){
		.type = wire.type,
		.from = wire.from,
		.code = { wire.start, wire.earliest_ns, wire.certain_ns, wire.size, wire.line, wire.flags, name, file },
	};
	return jit_record_cost(wire.size, name_length + file_length);
}
