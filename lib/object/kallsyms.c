#include "object/kallsyms.h"

#include <libdeflate.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/hash.h"
#include "base/text.h"
#include "object/symbols.h"

#define LINE_MAX_SIZE 1024
#define READ_SIZE (64 * KIB)
#define BLOCK_SIZE (16 * KIB)
#define PAGE (4 * KIB)

/* kallsyms gives no sizes. A function lasts until the next symbol, but no longer than this. */
#define FUNCTION_SIZE_MAX (256 * KIB)

struct line {
	uint64_t address;
	uint32_t name;
	uint16_t module; /* A hash of its name; 0 for the kernel itself. */
	uint8_t binding;
	bool is_code;
};

struct parser {
	VECTOR(struct line) lines;
	struct buffer names;
	bool saw_zero;
};

/* Unpacked, a block is a run of these, each followed by its name. */
struct record {
	uint32_t gap; /* From the end of the one before. */
	uint32_t size;
};

struct block {
	struct range range;
	void *packed;
	size_t packed_size;
};

struct kallsyms {
	VECTOR(struct block) blocks;
};

DEFINE_CLEANUP(struct libdeflate_compressor *, libdeflate_free_compressor)
DEFINE_CLEANUP(struct libdeflate_decompressor *, libdeflate_free_decompressor)
DEFINE_CLEANUP(struct kallsyms *, kallsyms_free)

static void parser_free(struct parser *p)
{
	vector_free(&p->lines);
	buffer_free(&p->names);
}

/* The linker script marks where sections start and end with symbols that look like functions. */
static bool is_marker(const char *name)
{
	return name[0] == '_' &&
	       (endswith(name, "text") || endswith(name, "_text_start") || endswith(name, "_text_end"));
}

/* "ffffffffc0a01000 t nft_do_chain\t[nf_tables]" */
static int parse_line(struct parser *p, char *text)
{
	char *rest, *end;
	const char *address = strtok_r(text, " \t\r", &rest), *type = strtok_r(NULL, " \t\r", &rest);
	const char *name = strtok_r(NULL, " \t\r", &rest), *module = strtok_r(NULL, " \t\r", &rest);

	/* The padding before each function is never run, and would double the table. */
	if (!name || type[1] || startswith(name, "__pfx_"))
		return 0;

	struct line line = {
		.address = strtoull(address, &end, 16),
		.name = p->names.size,
		.module = module ? hash_bytes(module, strlen(module)) | 1 : 0,
		.binding = *type == 'T' ? STB_GLOBAL : (*type == 't' ? STB_LOCAL : STB_WEAK),
		.is_code = strchr("tTwW", *type) && !(*type == 'T' && is_marker(name)),
	};
	if (*end)
		return 0;

	/* BPF programs lie packed among code that is not listed, so without their sizes they would name that too. */
	if (module && streq(module, "[bpf]") && startswith(name, "bpf_prog_"))
		line.is_code = false;
	if (line.address == 0) {
		p->saw_zero = true;
		return 0;
	}

	if (line.is_code)
		buffer_append(&p->names, name, strlen(name) + 1);
	return p->names.failed || p->names.size > UINT32_MAX ? -ENOMEM : vector_push(&p->lines, line);
}

/* Leaves a last line with no newline in `text`, unless `is_all`. */
static int parse_lines(struct parser *p, struct cursor *text, bool is_all)
{
	while (text->left > 0) {
		const uint8_t *newline = memchr(text->at, '\n', text->left);
		size_t length = newline ? (size_t)(newline - text->at) : text->left;
		char line[LINE_MAX_SIZE];

		if (length < sizeof(line)) {
			if (!newline && !is_all)
				break;

			memcpy(line, text->at, length);
			line[length] = 0;
			if (parse_line(p, line) < 0)
				return -ENOMEM;
		}
		(void)cursor_skip(text, length + !!newline);
	}
	return 0;
}

static struct symbol line_symbol(const struct line *line, const char *names)
{
	return (struct symbol){ .name = names + line->name,
				.length = strlen(names + line->name),
				.binding = line->binding };
}

static int compare_lines(const void *left, const void *right, void *names)
{
	const struct line *a = left, *b = right;

	if (a->address != b->address)
		return CMP(a->address, b->address);
	if (!a->is_code || !b->is_code)
		return CMP(b->is_code, a->is_code);

	struct symbol x = line_symbol(a, names), y = line_symbol(b, names);
	return symbol_compare_aliases(&x, &y);
}

static uint64_t function_size(const struct line *line, const struct line *next)
{
	uint64_t size = next ? MIN(next->address - line->address, FUNCTION_SIZE_MAX) : FUNCTION_SIZE_MAX;

	/* What follows a module's last function may be a module that is loaded later, beyond a guard page. */
	if (!next || next->module != line->module)
		size = MIN(size, 2 * PAGE - line->address % PAGE);
	return MIN(size, UINT64_MAX - line->address);
}

static int add_block(struct kallsyms *k, struct libdeflate_compressor *compressor, struct range range,
		     struct buffer *records)
{
	uint8_t packed[2 * BLOCK_SIZE];
	struct block block = { .range = range };

	if (records->size == 0)
		return buffer_error(records);

	block.packed_size =
		libdeflate_deflate_compress(compressor, records->data, records->size, packed, sizeof(packed));
	if (records->failed || block.packed_size == 0 || vector_reserve(&k->blocks, 1) < 0)
		return -ENOMEM;

	block.packed = malloc(block.packed_size);
	if (!block.packed)
		return -ENOMEM;

	memcpy(block.packed, packed, block.packed_size);
	buffer_clear(records);
	return vector_push(&k->blocks, block);
}

static int pack(struct kallsyms *k, const struct parser *p)
{
	_cleanup_(libdeflate_free_compressorp) struct libdeflate_compressor *compressor =
		libdeflate_alloc_compressor(1);
	_cleanup_(buffer_free) struct buffer records = {};
	const struct line *end = p->lines.items + p->lines.n;
	struct range range = {};

	if (!compressor)
		return -ENOMEM;

	for (const struct line *line = p->lines.items, *next = line; line < end; line = next) {
		while (next < end && next->address == line->address)
			next++;
		if (!line->is_code)
			continue;

		const char *name = (const char *)p->names.data + line->name;
		if (records.size + sizeof(struct record) + LINE_MAX_SIZE > BLOCK_SIZE ||
		    line->address - range.end > UINT32_MAX)
			if (add_block(k, compressor, range, &records) < 0)
				return -ENOMEM;
		if (records.size == 0)
			range.start = range.end = line->address;

		struct record record = { line->address - range.end, function_size(line, next < end ? next : NULL) };
		buffer_append(&records, &record, sizeof(record));
		buffer_append(&records, name, strlen(name) + 1);
		range.end = line->address + record.size;
	}
	return add_block(k, compressor, range, &records);
}

static int parser_finish(struct parser *p, struct kallsyms **ret)
{
	if (p->names.size == 0)
		return p->saw_zero ? -EPERM : -ENODATA;

	_cleanup_(kallsyms_freep) struct kallsyms *k = calloc(1, sizeof(*k));
	if (!k)
		return -ENOMEM;

	qsort_r(p->lines.items, p->lines.n, sizeof(*p->lines.items), compare_lines, p->names.data);
	int r = pack(k, p);
	if (r < 0)
		return r;

	*ret = TAKE_PTR(k);
	return 0;
}

int kallsyms_parse(struct cursor text, struct kallsyms **ret)
{
	_cleanup_(parser_free) struct parser p = {};

	int r = parse_lines(&p, &text, true);
	return r < 0 ? r : parser_finish(&p, ret);
}

int kallsyms_read(int fd, struct kallsyms **ret)
{
	_cleanup_(parser_free) struct parser p = {};
	_cleanup_(buffer_free) struct buffer pending = {};

	for (ssize_t n = 1; n != 0;) {
		uint8_t *room = buffer_reserve(&pending, READ_SIZE);
		if (!room)
			return -ENOMEM;

		n = read(fd, room, READ_SIZE);
		if (n < 0 && errno == EINTR)
			continue;
		if (n < 0)
			return negative_errno();
		pending.size += n;

		struct cursor text = cursor_over(pending.data, pending.size);
		if (parse_lines(&p, &text, n == 0) < 0)
			return -ENOMEM;
		buffer_consume(&pending, pending.size - text.left);
	}
	return parser_finish(&p, ret);
}

void kallsyms_free(struct kallsyms *k)
{
	if (!k)
		return;

	VECTOR_FOREACH (block, &k->blocks)
		free(block->packed);
	vector_free(&k->blocks);
	free(k);
}

uint64_t kallsyms_identity(const struct kallsyms *k)
{
	uint64_t hash = 0;

	VECTOR_FOREACH (block, &k->blocks)
		hash = XXH3_64bits_withSeed(block->packed, block->packed_size, hash + block->range.start);
	return hash | 1;
}

static int paint_block(const struct block *block, struct canvas *canvas)
{
	_cleanup_(libdeflate_free_decompressorp) struct libdeflate_decompressor *d = libdeflate_alloc_decompressor();
	struct range function = { .end = block->range.start };
	uint8_t unpacked[BLOCK_SIZE];
	struct record record;
	const char *name;
	size_t size;

	if (!d ||
	    libdeflate_deflate_decompress(d, block->packed, block->packed_size, unpacked, sizeof(unpacked), &size))
		return -ENOMEM;

	struct cursor records = cursor_over(unpacked, size);
	while (cursor_read(&records, &record) == 0 && cursor_string(&records, &name) == 0) {
		function.start = function.end + record.gap;
		function.end = function.start + record.size;
		canvas_paint_name(canvas, function, name, strlen(name), "");
	}
	return 0;
}

int kallsyms_paint(const struct kallsyms *k, struct canvas *canvas)
{
	VECTOR_FOREACH (block, &k->blocks)
		if (!range_is_empty(range_intersect(block->range, canvas_view(canvas))) &&
		    paint_block(block, canvas) < 0)
			return -ENOMEM;
	return 0;
}
