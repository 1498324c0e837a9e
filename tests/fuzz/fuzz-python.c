/* What the BPF program copies out of a Python process: names, line tables and frames. */
#include "fuzz.h"
#include "runtime/python/codes.h"

/* Returns whether any has a line. */
static bool name_frames(struct python_codes *codes, struct cursor frames)
{
	_cleanup_(profile_freep) struct profile *p = profile_new();
	bool has_line = false;

	check(p);
	for (struct python_frame frame; cursor_read(&frames, &frame) == 0;) {
		int id = python_codes_frame(codes, &frame, p, 1);

		check(id >= 0);
		has_line |= profile_frame(p, id)->line > 0;
	}
	return has_line;
}

bool fuzz_one(struct cursor input)
{
	_cleanup_(python_codes_done) struct python_codes codes;
	struct cursor body;

	/* Small enough for one code object to evict another. */
	python_codes_init(&codes, -1, 1 * KIB);
	python_codes_learn(&codes, input);

	for (uint32_t type; python_next_piece(&input, &type, &body);)
		if (type == PYTHON_PIECE_STACK && cursor_skip(&body, sizeof(struct python_stack)) == 0)
			return name_frames(&codes, body);
	return false;
}

static void append_piece(struct buffer *into, uint32_t type, const void *body, size_t size)
{
	append_value(into, (struct python_piece){ .type = type, .size = size });
	buffer_append(into, body, size);
}

/* One seed for each format of line tables. */
bool fuzz_seed(unsigned index, struct buffer *into)
{
	static const uint8_t pairs[] = { 2, 1, 4, 0xff, 8, 3 }, locations[] = { 0x80, 0, 0xe9, 0x42, 1, 0xf8 };
	const struct {
		struct python_text head;
		uint16_t characters[2];
	} text = { { .width = 2 }, { 'f', 0x4e16 } };
	const struct python_code code = { .key = 1, .first_line = 10, .minor = 9 + index };
	const struct {
		struct python_stack head;
		struct python_frame frames[2];
	} stack = { .frames = { { .key = 1, .offset = 2 }, { .key = 2 } } };

	append_piece(into, PYTHON_PIECE_NAME, &text, sizeof(text));
	append_piece(into, PYTHON_PIECE_FILE, &text, sizeof(text));
	append_piece(into, PYTHON_PIECE_LINES, code.minor < 11 ? pairs : locations, sizeof(pairs));
	append_piece(into, PYTHON_PIECE_CODE, &code, sizeof(code));
	append_piece(into, PYTHON_PIECE_STACK, &stack, sizeof(stack));
	return index < 3;
}
