#include "unwind/stack.h"

int stack_copy_add(struct stack_copy *s, uint64_t address, const void *data, size_t size)
{
	struct stack_segment added = { .address = address, .size = size, .offset = s->bytes.size };

	if (size > UINT32_MAX - s->bytes.size)
		return -E2BIG;
	if (vector_reserve(&s->segments, 1) < 0 || !buffer_reserve(&s->bytes, size))
		return -ENOMEM;

	buffer_append(&s->bytes, data, size);

	if (s->segments.n > 0) {
		struct stack_segment *last = &s->segments.items[s->segments.n - 1];

		if (last->address + last->size == address) {
			last->size += size;
			return 0;
		}
	}
	return vector_push(&s->segments, added);
}

void stack_copy_free(struct stack_copy *s)
{
	vector_free(&s->segments);
	buffer_free(&s->bytes);
}
