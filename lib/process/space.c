#include "process/space.h"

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
	vector_free(&s->mappings);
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

static int make_writable(struct space **s, size_t extra)
{
	if (*s && (*s)->n_refs == 1)
		return vector_reserve(&(*s)->mappings, extra);

	_cleanup_(space_unrefp) struct space *copy = calloc(1, sizeof(*copy));
	size_t n = *s ? (*s)->mappings.n : 0;

	if (!copy)
		return -ENOMEM;

	copy->n_refs = 1;
	if (vector_reserve(&copy->mappings, n + extra) < 0)
		return -ENOMEM;

	for (size_t i = 0; i < n; i++) {
		(void)vector_push(&copy->mappings, (*s)->mappings.items[i]);
		mapped_file_ref(copy->mappings.items[i].file);
	}
	space_unref(*s);
	*s = TAKE_PTR(copy);
	return 0;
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

	int r = make_writable(s, 2);
	if (r < 0)
		return r;

	struct mapping *items = (*s)->mappings.items, pieces[3];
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

	vector_splice(&(*s)->mappings, first, last - first, n_pieces);
	memcpy(items + first, pieces, n_pieces * sizeof(*pieces));
	return 0;
}
