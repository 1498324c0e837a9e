#include <elf.h>

#include "jit.h"

bool fuzz_one(struct cursor input)
{
	return read_jit_file(JIT_JITDUMP, input);
}

static void append_record(struct buffer *into, uint32_t type, uint64_t time_ns, const uint64_t *words, size_t n_words,
			  const char *text)
{
	append_value(into, type);
	append_value(into, (uint32_t)(16 + n_words * sizeof(*words) + strlen(text) + 1));
	append_value(into, time_ns);
	buffer_append(into, words, n_words * sizeof(*words));
	buffer_append(into, text, strlen(text) + 1);
}

/* Source lines, a load, a move, a load in its place, and the end. The second seed's times are of no use. */
bool fuzz_seed(unsigned index, struct buffer *into)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), EM_X86_64 };
	const uint64_t lines[] = { 0x1000, 1, 0x1000, 12 }, load[] = { 0, 0x1000, 0x1000, 0x40, 0 };
	const uint64_t move[] = { 0, 0x3000, 0x1000, 0x3000, 0x40, 0 };
	uint64_t step_ns = index == 0 ? 1000 : 0;

	buffer_append(into, header, sizeof(header));
	append_record(into, 2, step_ns, lines, ELEMENTSOF(lines), "first.js");
	append_record(into, 0, 2 * step_ns, load, ELEMENTSOF(load), "JS:*first");
	append_record(into, 1, 3 * step_ns, move, ELEMENTSOF(move), "");
	append_record(into, 0, 4 * step_ns, load, ELEMENTSOF(load), "JS:*second");
	append_record(into, 3, 5 * step_ns, NULL, 0, "");
	return index < 2;
}
