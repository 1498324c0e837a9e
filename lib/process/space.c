#include "process/space.h"

/* A new mapping may split an old one. */
#define GROWTH_MAX 2

struct space *space_ref(struct space *s)
{
	if (s)
		s->n_refs++;
	return s;
}

void space_unref(struct space *s)
{
	if (!s || --s->n_refs > 0)
		return;

	VECTOR_FOREACH (m, &s->mappings)
		mapped_file_unref(m->file);
	free(s);
}

/* The index of the first mapping that ends above the address. */
static size_t first_above(const struct space *s, uint64_t address)
{
	size_t low = 0, high = s->mappings.n;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (s->mappings.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct mapping *space_find(const struct space *s, uint64_t address)
{
	if (!s)
		return NULL;

	size_t i = first_above(s, address);

	return i < s->mappings.n && s->mappings.items[i].start <= address ? &s->mappings.items[i] : NULL;
}

bool mapping_continues(const struct mapping *a, const struct mapping *b)
{
	if (!a->file || !b->file)
		return a->file == b->file;

	return a->file->inode == b->file->inode && a->start - a->offset == b->start - b->offset;
}

static bool has_room(const struct space *s)
{
	size_t before = s->mappings.items - s->storage;

	return before >= GROWTH_MAX && s->capacity - before - s->mappings.n >= GROWTH_MAX;
}

static int make_writable(struct space **s)
{
	if (*s && (*s)->n_refs == 1 && has_room(*s))
		return 0;

	size_t n = *s ? (*s)->mappings.n : 0, room = n / 4 + 2 * GROWTH_MAX, capacity = n + 2 * room;
	struct space *copy = malloc(sizeof(*copy) + capacity * sizeof(struct mapping));
	if (!copy)
		return -ENOMEM;

	*copy = (struct space){ .n_refs = 1, .mappings = { copy->storage + room, n }, .capacity = capacity };
	for (size_t i = 0; i < n; i++) {
		copy->mappings.items[i] = (*s)->mappings.items[i];
		mapped_file_ref(copy->mappings.items[i].file);
	}
	space_unref(TAKE(*s, copy));
	return 0;
}

/* Moves the shorter side: the kernel places new mappings downwards, and a scan lists them upwards. */
static void splice_in(struct space *s, size_t first, size_t last, const struct mapping *pieces, size_t n_pieces)
{
	struct mapping *items = s->mappings.items;
	size_t n_after = s->mappings.n - last;

	if (first < n_after)
		s->mappings.items = memmove(items + last - n_pieces - first, items, first * sizeof(*items));
	else
		memmove(items + first + n_pieces, items + last, n_after * sizeof(*items));

	memcpy(s->mappings.items + first, pieces, n_pieces * sizeof(*pieces));
	s->mappings.n = first + n_pieces + n_after;
}

static struct mapping part_of(struct mapping m, uint64_t start, uint64_t end)
{
	m.offset += start - m.start;
	m.start = start;
	m.end = end;
	return m;
}

/* JIT compilers flip the protection of their pages all the time, and each flip is reported as a new mapping. */
static bool changes_nothing(const struct space *s, const struct mapping *mapping)
{
	const struct mapping *there = space_find(s, mapping->start);

	return !mapping->file && there && !there->file && there->end >= mapping->end;
}

int space_map(struct space **s, const struct mapping *mapping)
{
	if (mapping->end <= mapping->start || changes_nothing(*s, mapping))
		return 0;

	int r = make_writable(s);
	if (r < 0)
		return r;

	struct mapping *items = (*s)->mappings.items, pieces[1 + GROWTH_MAX];
	size_t first = first_above(*s, mapping->start), last = first, n_pieces = 0;

	while (last < (*s)->mappings.n && items[last].start < mapping->end)
		last++;
	if (last == first && (*s)->mappings.n >= SPACE_MAPPINGS_MAX)
		return -ENOSPC;

	if (last > first && items[first].start < mapping->start)
		pieces[n_pieces++] = part_of(items[first], items[first].start, mapping->start);
	pieces[n_pieces++] = *mapping;
	if (last > first && items[last - 1].end > mapping->end)
		pieces[n_pieces++] = part_of(items[last - 1], mapping->end, items[last - 1].end);

	for (size_t i = 0; i < n_pieces; i++)
		mapped_file_ref(pieces[i].file);
	for (size_t i = first; i < last; i++)
		mapped_file_unref(items[i].file);

	splice_in(*s, first, last, pieces, n_pieces);
	return 0;
}
