/* Open addressing with linear probing. Removal shifts entries back, so churn leaves no tombstones. */
#include "base/map.h"

static struct map_slot *find_slot(const struct map *m, uint64_t key)
{
	for (size_t i = hash_u64(key);; i++) {
		struct map_slot *slot = &m->slots[i & (m->capacity - 1)];

		if (!slot->value || slot->key == key)
			return slot;
	}
}

static int grow(struct map *m)
{
	struct map grown = { .n = m->n, .capacity = m->capacity ? m->capacity * 2 : 4 };

	grown.slots = calloc(grown.capacity, sizeof(*grown.slots));
	if (!grown.slots)
		return -ENOMEM;

	for (size_t i = 0; i < m->capacity; i++)
		if (m->slots[i].value)
			*find_slot(&grown, m->slots[i].key) = m->slots[i];

	free(m->slots);
	*m = grown;
	return 0;
}

int map_put(struct map *m, uint64_t key, void *value)
{
	if ((m->n + 1) * 4 > m->capacity * 3 && !map_get(m, key)) {
		int r = grow(m);
		if (r < 0)
			return r;
	}

	struct map_slot *slot = find_slot(m, key);

	if (!slot->value)
		m->n++;
	*slot = (struct map_slot){ key, value };
	return 0;
}

static void remove_at(struct map *m, size_t hole)
{
	size_t mask = m->capacity - 1;

	for (size_t i = (hole + 1) & mask; m->slots[i].value; i = (i + 1) & mask) {
		size_t from_home = (i - hash_u64(m->slots[i].key)) & mask;

		if (from_home >= ((i - hole) & mask)) {
			m->slots[hole] = m->slots[i];
			hole = i;
		}
	}
	m->slots[hole].value = NULL;
	m->n--;
}

void *map_remove(struct map *m, uint64_t key)
{
	if (m->n == 0)
		return NULL;

	struct map_slot *slot = find_slot(m, key);
	void *value = slot->value;

	if (value)
		remove_at(m, slot - m->slots);
	return value;
}

void map_remove_if(struct map *m, bool (*take)(void *value, void *userdata), void *userdata)
{
	for (size_t i = 0; i < m->capacity; i++)
		while (m->slots[i].value && take(m->slots[i].value, userdata))
			remove_at(m, i);
}

void map_free(struct map *m)
{
	free(m->slots);
	*m = (struct map){};
}

void *map_next(const struct map *m, size_t *position)
{
	while (*position < m->capacity) {
		void *value = m->slots[(*position)++].value;

		if (value)
			return value;
	}
	return NULL;
}
