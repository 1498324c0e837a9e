#include "runtime/python/lines.h"

#define INSTRUCTION_SIZE 2

/* In 3.10's table. */
#define DELTA_NO_LINE INT8_MIN

/* From 3.11 on, an entry's first byte has the top bit set, then four bits of form and three of length. */
#define ENTRY_START 0x80
enum entry_form {
	FORM_ONE_LINE = 10, /* And the next two: the line moves by 0, 1 or 2. Smaller forms stay on it. */
	FORM_NO_COLUMNS = 13,
	FORM_LONG,
	FORM_NO_LINE,
};

struct pair {
	uint8_t size;
	int8_t delta;
};

/* 3.9: after each pair's bytes of code, the line moves. */
static int64_t search_steps(struct cursor table, int64_t line, int64_t offset)
{
	for (struct pair pair; cursor_read(&table, &pair) == 0 && offset >= pair.size; offset -= pair.size)
		line += pair.delta;
	return line;
}

/* 3.10: the line moves, and then holds for the pair's bytes of code. */
static int64_t search_ranges(struct cursor table, int64_t line, int64_t offset)
{
	for (struct pair pair; cursor_read(&table, &pair) == 0; offset -= pair.size) {
		if (pair.delta != DELTA_NO_LINE)
			line += pair.delta;
		if (offset < pair.size)
			return pair.delta != DELTA_NO_LINE ? line : 0;
	}
	return 0;
}

/* Six bits a byte, the lowest first, and the seventh for "more". The number's own lowest bit is its sign. */
static int read_delta(struct cursor *c, int64_t *ret)
{
	int64_t value = 0;
	uint8_t byte;

	for (unsigned shift = 0; shift < 36 && cursor_read(c, &byte) == 0; shift += 6) {
		value |= (int64_t)(byte & 0x3f) << shift;
		if (!(byte & 0x40)) {
			*ret = value & 1 ? -(value >> 1) : value >> 1;
			return 0;
		}
	}
	return -EBADMSG;
}

static int64_t search_locations(struct cursor table, int64_t line, int64_t offset)
{
	for (uint8_t byte; cursor_read(&table, &byte) == 0;) {
		if (!(byte & ENTRY_START)) /* Columns. */
			continue;

		unsigned form = (byte >> 3) & 0xf;
		int64_t delta = form >= FORM_ONE_LINE && form < FORM_NO_COLUMNS ? form - FORM_ONE_LINE : 0;

		if ((form == FORM_NO_COLUMNS || form == FORM_LONG) && read_delta(&table, &delta) < 0)
			break;

		line += delta;
		offset -= ((byte & 7) + 1) * INSTRUCTION_SIZE;
		if (offset < 0)
			return form != FORM_NO_LINE ? line : 0;
	}
	return 0;
}

uint32_t python_line_at(unsigned minor, struct cursor table, int32_t first_line, int32_t offset)
{
	int64_t line = offset < 0    ? first_line
		       : minor <= 9  ? search_steps(table, first_line, offset)
		       : minor == 10 ? search_ranges(table, first_line, offset)
				     : search_locations(table, first_line, offset);

	return line > 0 && line <= INT32_MAX ? line : 0;
}
