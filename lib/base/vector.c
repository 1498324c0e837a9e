#include "base/vector.h"

int vector_grow(void *items_pointer, size_t *capacity, size_t n, size_t extra, size_t item_size)
{
	size_t needed;
	void *items;

	if (__builtin_add_overflow(n, extra, &needed))
		return -ENOMEM;

	size_t grown = MAX(needed, *capacity + *capacity / 2 + 4);

	memcpy(&items, items_pointer, sizeof(items));
	items = reallocarray(items, grown, item_size);
	if (!items)
		return -ENOMEM;

	memcpy(items_pointer, &items, sizeof(items));
	*capacity = grown;
	return 0;
}

void vector_move_tail(void *items, size_t *n, size_t index, size_t n_removed, size_t n_added, size_t item_size)
{
	size_t n_tail = *n - index - n_removed;
	char *at = items;

	if (n_tail > 0 && n_added != n_removed)
		memmove(at + (index + n_added) * item_size, at + (index + n_removed) * item_size, n_tail * item_size);
	*n = *n - n_removed + n_added;
}
