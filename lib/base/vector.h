/* A typed, growable array. All zeroes is an empty vector. Growing it moves its items. */
#pragma once

#include <string.h>

#include "base/macro.h"

#define VECTOR(type)             \
	struct {                 \
		type *items;     \
		size_t n;        \
		size_t capacity; \
	}

/* Makes room for `extra` more items. Returns 0 or -ENOMEM. */
#define vector_reserve(v, extra)                   \
	((size_t)(extra) <= (v)->capacity - (v)->n \
		 ? 0                               \
		 : vector_grow(&(v)->items, &(v)->capacity, (v)->n, (extra), sizeof(*(v)->items)))

/* Appends one item. Returns 0 or -ENOMEM. */
#define vector_push(v, ...)                                 \
	({                                                  \
		int _pushed = vector_reserve(v, 1);         \
		if (_pushed == 0) {                         \
			(v)->items[(v)->n] = (__VA_ARGS__); \
			(v)->n++;                           \
		}                                           \
		_pushed;                                    \
	})

/* Makes `v` a copy of `from`, without freeing what it held. Returns 0, or -ENOMEM and leaves it empty. */
#define vector_clone(v, from)                                                        \
	({                                                                           \
		size_t _n = (from)->n;                                               \
		memset((v), 0, sizeof(*(v)));                                        \
		int _cloned = vector_reserve(v, _n);                                 \
		if (_cloned == 0 && _n > 0) {                                        \
			memcpy((v)->items, (from)->items, _n * sizeof(*(v)->items)); \
			(v)->n = _n;                                                 \
		}                                                                    \
		_cloned;                                                             \
	})

/* Replaces `n_removed` items at `index` by `n_added` uninitialised ones. Room must have been reserved. */
#define vector_splice(v, index, n_removed, n_added) \
	vector_move_tail((v)->items, &(v)->n, (index), (n_removed), (n_added), sizeof(*(v)->items))

#define vector_sort(v, compare) ((v)->n > 1 ? qsort((v)->items, (v)->n, sizeof(*(v)->items), (compare)) : (void)0)
#define vector_bytes(v) ((v)->capacity * sizeof(*(v)->items))
#define vector_free(v) (free((v)->items), (void)memset((v), 0, sizeof(*(v))))

/* For a local vector of any type: _cleanup_(vector_freep) VECTOR(int) numbers = {}; */
static inline void vector_freep(void *v)
{
	void *items;

	memcpy(&items, v, sizeof(items));
	free(items);
}

/* Declares `item` as a pointer to each item in turn. */
#define VECTOR_FOREACH(item, v) \
	for (__typeof__(*(v)->items) *item = (v)->items; item && item < (v)->items + (v)->n; item++)

int vector_grow(void *items_pointer, size_t *capacity, size_t n, size_t extra, size_t item_size);
void vector_move_tail(void *items, size_t *n, size_t index, size_t n_removed, size_t n_added, size_t item_size);
