#include "object/canvas.h"

#include "base/map.h"
#include "base/vector.h"
#include "object/chunk-format.h"

#define NAME_LENGTH_MAX 4096

struct canvas {
	uint64_t first;
	uint64_t base;
	struct range view;
	size_t view_position; /* Of view.start, in the chunk. */
	bool failed;

	VECTOR(struct chunk_span) functions;
	struct buffer names;
	struct map rule_by_hash; /* Points into `rules`. */
	size_t n_rules;

	/* Indices into `rules` and `functions`, where entry 0 says that nothing is known. */
	uint16_t rule_at[CHUNK_SIZE];
	uint16_t function_at[CHUNK_SIZE];
	struct unwind_rule rules[CHUNK_RULES_MAX];
};

struct canvas *canvas_new(uint64_t first)
{
	struct canvas *c = malloc(sizeof(*c));
	if (!c)
		return NULL;

	memset(c, 0, offsetof(struct canvas, rules[1]));
	c->first = c->base = first;
	c->n_rules = 1;
	c->failed = vector_push(&c->functions, (struct chunk_span){ .kind = SPAN_UNKNOWN }) < 0;
	return c;
}

void canvas_free(struct canvas *c)
{
	if (!c)
		return;

	vector_free(&c->functions);
	buffer_free(&c->names);
	map_free(&c->rule_by_hash);
	free(c);
}

static void fill(const struct canvas *c, uint16_t *layer, struct range range, uint16_t value)
{
	range = range_intersect(range, c->view);
	if (range_is_empty(range))
		return;

	uint16_t *at = layer + c->view_position + (range.start - c->view.start);
	for (size_t n = range.end - range.start; n > 0; n--)
		*at++ = value;
}

static bool is_visible(const struct canvas *c, struct range range)
{
	return !range_is_empty(range_intersect(range, c->view));
}

static void paint_span(struct canvas *c, struct range range, enum span_kind kind, int64_t value)
{
	if (value != (int32_t)value || c->functions.n > UINT16_MAX)
		fill(c, c->function_at, range, 0);
	else if (vector_push(&c->functions, (struct chunk_span){ .kind = kind, .value = value }) < 0)
		c->failed = true;
	else
		fill(c, c->function_at, range, c->functions.n - 1);
}

bool canvas_set_view(struct canvas *c, uint64_t position, uint64_t address, uint64_t size)
{
	struct range positions = range_intersect((struct range){ position, position + size },
						 (struct range){ c->first, c->first + CHUNK_SIZE });
	uint64_t shift = address - position;

	if (range_is_empty(positions))
		return false;

	if (range_is_empty(c->view))
		c->base = c->first + shift;
	c->view = (struct range){ positions.start + shift, positions.end + shift };
	c->view_position = positions.start - c->first;
	if (c->first + shift != c->base)
		paint_span(c, c->view, SPAN_UNKNOWN, c->first + shift - c->base);
	return true;
}

struct range canvas_view(const struct canvas *c)
{
	return c->view;
}

static uint16_t intern_rule(struct canvas *c, const struct unwind_rule *rule)
{
	uint64_t key = hash_bytes(rule, sizeof(*rule));

	for (struct unwind_rule *known; (known = map_get(&c->rule_by_hash, key)); key++)
		if (memcmp(known, rule, sizeof(*rule)) == 0)
			return known - c->rules;

	if (c->n_rules == CHUNK_RULES_MAX)
		return 0;

	c->rules[c->n_rules] = *rule;
	if (map_put(&c->rule_by_hash, key, &c->rules[c->n_rules]) < 0)
		c->failed = true;
	return c->n_rules++;
}

void canvas_paint_rule(struct canvas *c, struct range range, const struct unwind_rule *rule)
{
	if (is_visible(c, range))
		fill(c, c->rule_at, range, intern_rule(c, rule));
}

void canvas_paint_function(struct canvas *c, struct range range)
{
	if (is_visible(c, range))
		paint_span(c, range, SPAN_FUNCTION, range.start - c->base);
}

/* Returns the name's offset, or -1 if it is empty or there is no room. */
static int add_name(struct canvas *c, const char *name, size_t length, const char *suffix)
{
	size_t offset = c->names.size;

	length = MIN(length, NAME_LENGTH_MAX);
	if (length == 0 || offset + length + strlen(suffix) >= CHUNK_NAMES_MAX)
		return -1;

	buffer_append(&c->names, name, length);
	buffer_append(&c->names, suffix, strlen(suffix) + 1);
	return offset;
}

void canvas_paint_name(struct canvas *c, struct range range, const char *name, size_t length, const char *suffix)
{
	if (!is_visible(c, range))
		return;

	int offset = add_name(c, name, length, suffix);
	if (offset < 0)
		canvas_paint_function(c, range);
	else
		paint_span(c, range, SPAN_NAMED, offset);
}

void canvas_name_function(struct canvas *c, uint64_t start, const char *name, size_t length)
{
	if (c->failed || start >= c->view.end)
		return;

	size_t position = c->view_position + LESS_BY(start, c->view.start);
	struct chunk_span *function = &c->functions.items[c->function_at[position]];
	if (function->kind != SPAN_FUNCTION || c->base + function->value != start)
		return;

	int offset = add_name(c, name, length, "");
	if (offset >= 0)
		*function = (struct chunk_span){ .kind = SPAN_NAMED, .value = offset };
}

static size_t run_end(const uint16_t *layer, size_t position)
{
	uint16_t value = layer[position];

	while (position < CHUNK_SIZE && layer[position] == value)
		position++;
	return position;
}

int canvas_encode(const struct canvas *c, struct buffer *into)
{
	struct chunk_header header = { .base = c->base, .n_rules = c->n_rules, .names_size = c->names.size };
	size_t header_at = into->size;

	if (c->failed || c->names.failed)
		return -ENOMEM;

	buffer_append(into, &header, sizeof(header));
	buffer_append(into, c->rules, c->n_rules * sizeof(*c->rules));

	for (size_t at = 0; at < CHUNK_SIZE; at = run_end(c->function_at, at), header.n_spans++) {
		struct chunk_span span = c->functions.items[c->function_at[at]];

		span.position = at;
		buffer_append(into, &span, sizeof(span));
	}
	for (size_t at = 0; at < CHUNK_SIZE; at = run_end(c->rule_at, at), header.n_rows++)
		buffer_append(into, &(struct chunk_row){ at, c->rule_at[at] }, sizeof(struct chunk_row));

	buffer_append(into, c->names.data, c->names.size);
	if (into->failed)
		return -ENOMEM;

	memcpy(into->data + header_at, &header, sizeof(header));
	return 0;
}
