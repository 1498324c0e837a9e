/* A hash map from 64-bit keys to non-NULL pointers, which it does not own. All zeroes is an empty map. */
#pragma once

#include "base/hash.h"
#include "base/macro.h"

struct map_slot {
	uint64_t key;
	void *value;
};

struct map {
	struct map_slot *slots;
	size_t n;
	size_t capacity; /* Zero or a power of two. */
};

/* Returns NULL when the key is absent. */
static inline void *map_get(const struct map *m, uint64_t key)
{
	if (m->n == 0)
		return NULL;

	for (size_t i = hash_u64(key);; i++) {
		const struct map_slot *slot = &m->slots[i & (m->capacity - 1)];

		if (!slot->value || slot->key == key)
			return slot->value;
	}
}

/* Adds or replaces. Returns 0 or -ENOMEM; replacing cannot fail. */
int map_put(struct map *m, uint64_t key, void *value);

/* Returns the value that was removed, or NULL. */
void *map_remove(struct map *m, uint64_t key);

/* Removes each entry for which `take` returns true; it may free the value. It may see a kept entry twice. */
void map_remove_if(struct map *m, bool (*take)(void *value, void *userdata), void *userdata);

void map_free(struct map *m);

/* Steps *position, which starts at 0, to the next entry. Returns NULL after the last. */
void *map_next(const struct map *m, size_t *position);

/* Declares `value` as a pointer to each value in turn. The map must not change meanwhile. */
#define MAP_FOREACH(type, value, m)                             \
	for (size_t _position = 0, _more = 1; _more; _more = 0) \
		for (type *value = map_next((m), &_position); value; value = map_next((m), &_position))
