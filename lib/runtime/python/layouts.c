#include "runtime/python/layouts.h"

#define N_FIELDS (sizeof(struct python_layout) / sizeof(uint16_t))

union fields {
	struct python_layout named;
	uint16_t all[N_FIELDS];
};

static const struct table {
	struct python_layout layout;
	struct python_layout published; /* Where _Py_DebugOffsets gives each field, or 0. */
} tables[] = {
#include "runtime/python/layouts/3.9.inc"

#include "runtime/python/layouts/3.10.inc"
#include "runtime/python/layouts/3.11.inc"
#include "runtime/python/layouts/3.12.inc"
#include "runtime/python/layouts/3.13.inc"
#include "runtime/python/layouts/3.13t.inc"
#include "runtime/python/layouts/3.14.inc"
#include "runtime/python/layouts/3.14t.inc"
};

static int take_published(const struct table *table, struct cursor debug_offsets, struct python_layout *ret)
{
	union fields fields = { table->layout }, positions = { table->published };

	for (size_t i = 0; i < N_FIELDS && debug_offsets.left > 0; i++) {
		struct cursor c = debug_offsets;
		uint64_t value;

		if (positions.all[i] == 0)
			continue;
		if (cursor_skip(&c, positions.all[i]) < 0 || cursor_read(&c, &value) < 0 || value > UINT16_MAX)
			return -EBADMSG;
		fields.all[i] = value;
	}

	*ret = fields.named;
	return 0;
}

/* The BPF program copies the start of each struct, and takes the fields from the copy. */
static bool fields_are_copied(const struct python_layout *l)
{
	size_t frame_size = MAX(l->frame_instruction + sizeof(uint64_t), l->frame_entry + 1u);

	return frame_size <= PYTHON_STRUCT_MAX && l->code_size <= PYTHON_STRUCT_MAX &&
	       l->string_ascii_data <= PYTHON_STRUCT_MAX &&
	       MAX(MAX(l->frame_previous, l->frame_code), l->frame_copy) < frame_size &&
	       MAX(MAX(l->code_name, l->code_file), MAX(l->code_first_line, l->code_lines)) < l->code_size &&
	       MAX(MAX(l->string_length, l->string_state), l->object_type) < l->string_ascii_data;
}

int python_layout_find(unsigned minor, bool free_threaded, struct cursor debug_offsets, struct python_layout *ret)
{
	for (const struct table *table = tables; table < tables + ELEMENTSOF(tables); table++) {
		struct python_layout layout;

		if (table->layout.minor != minor || table->layout.free_threaded != free_threaded)
			continue;
		if (take_published(table, debug_offsets, &layout) < 0 || !fields_are_copied(&layout))
			return -EBADMSG;

		*ret = layout;
		return 0;
	}
	return -ENOENT;
}

static bool agrees_with(const struct table *table, const struct python_layout *layout)
{
	union fields known = { table->layout }, positions = { table->published }, given = { *layout };

	for (size_t i = 0; i < N_FIELDS; i++)
		if (positions.all[i] == 0 && given.all[i] != known.all[i])
			return false;
	return true;
}

bool python_layout_is_known(const struct python_layout *layout)
{
	for (const struct table *table = tables; table < tables + ELEMENTSOF(tables); table++)
		if (agrees_with(table, layout))
			return fields_are_copied(layout);
	return false;
}
