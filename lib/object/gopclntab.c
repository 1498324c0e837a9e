/* The layouts are those of pcHeader, functab and _func in Go's src/runtime/symtab.go and runtime2.go. */
#include "object/gopclntab.h"

#include "base/text.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* From Go 1.26 on the header no longer says where the code starts, but moduledata has a section of its own. */
#define MODULE_TEXT_OFFSET 176

enum {
	FLAG_TOP_FRAME = 1 << 0,
	FLAG_WRITES_SP = 1 << 1
};

struct header {
	uint32_t magic;
	uint8_t shape[4];
	uint64_t n_functions;
	uint64_t n_files;
	uint64_t text;
	uint64_t names, units, files, values, functions; /* Offsets from the header. */
};

struct index_entry {
	uint32_t start;
	uint32_t record;
};

struct record {
	uint32_t start;
	uint32_t name;
	uint32_t arguments;
	uint32_t defer_return;
	uint32_t stack_depths;
};

struct function {
	struct range range;
	const char *name;
	struct cursor stack_depths;
	uint8_t flags;
};

static struct cursor from(struct cursor c, uint64_t offset)
{
	return cursor_skip(&c, offset) == 0 ? c : (struct cursor){};
}

/* There is one more entry than functions, for the end of the last. */
static struct index_entry index_entry(const struct gopclntab *t, size_t i)
{
	struct index_entry entry;

	memcpy(&entry, t->functions.at + i * sizeof(entry), sizeof(entry));
	return entry;
}

static bool read_function(const struct gopclntab *t, size_t i, struct function *ret)
{
	struct index_entry entry = index_entry(t, i);
	struct cursor c = from(t->functions, entry.record), flags = from(c, t->flags_offset);
	struct record record;

	/* C code that Go's own linker took in is listed too, but with no stack depths. */
	if (cursor_read(&c, &record) < 0 || cursor_read(&flags, &ret->flags) < 0 || record.stack_depths == 0)
		return false;

	ret->range = (struct range){ t->text.start + entry.start, t->text.start + index_entry(t, i + 1).start };
	ret->name = string_table_get(t->names, record.name);
	ret->stack_depths = from(t->values, record.stack_depths);
	return ret->name;
}

/* An external linker may leave a pointer to the relocation that fills it in. */
static uint64_t read_pointer(const struct elf_file *file, uint64_t address)
{
	struct cursor c = elf_file_at(file, address), relocations = elf_file_at(file, elf_file_dynamic(file, DT_RELA));
	Elf64_Rela relocation;
	uint64_t value = 0;

	(void)cursor_read(&c, &value);
	relocations.left = MIN(relocations.left, elf_file_dynamic(file, DT_RELASZ));
	while (value == 0 && cursor_read(&relocations, &relocation) == 0)
		if (relocation.r_offset == address)
			value = relocation.r_addend;
	return value;
}

/* Every name depends on where the code starts, so that is checked: runtime.goexit begins with a nop and a call. */
static bool try_text(struct gopclntab *t, uint64_t start)
{
	struct function f;

	t->text = (struct range){ start, start + index_entry(t, t->n_functions).start };
	for (size_t i = 0; start != 0 && i < t->n_functions; i++) {
		if (!read_function(t, i, &f) || !streq(f.name, "runtime.goexit"))
			continue;

		struct cursor code = elf_file_at(t->file, f.range.start);
		if (code.left >= 2 && code.at[0] == 0x90 && code.at[1] == 0xe8)
			return true;
	}
	return false;
}

static bool open_at(struct gopclntab *t, const struct elf_file *file, uint64_t address)
{
	struct cursor table = elf_file_at(file, address), c = table;
	struct header h;
	GElf_Shdr module;

	if (cursor_read(&c, &h) < 0 || (h.magic != MAGIC_1_18 && h.magic != MAGIC_1_20))
		return false;

	*t = (struct gopclntab){
		.file = file,
		.n_functions = h.n_functions,
		.flags_offset = h.magic == MAGIC_1_18 ? 37 : 41,
		.names = from(table, h.names),
		.values = from(table, h.values),
		.functions = from(table, h.functions),
	};
	if (h.n_functions >= t->functions.left / sizeof(struct index_entry))
		return false;

	return try_text(t, read_pointer(file, address + offsetof(struct header, text))) ||
	       (elf_file_section(file, ".go.module", &module) &&
		try_text(t, read_pointer(file, module.sh_addr + MODULE_TEXT_OFFSET)));
}

static bool is_go_program(const struct elf_file *file)
{
	static const uint8_t note[] = { 4, 0, 0, 0, 'G', 'o', 0, 0 }; /* The type and owner of its build ID. */

	VECTOR_FOREACH (segment, &file->segments) {
		struct cursor notes = elf_file_range(file, segment->p_offset, MIN(segment->p_filesz, 4 * KIB));

		if (segment->p_type == PT_NOTE && notes.left > 0 && memmem(notes.at, notes.left, note, sizeof(note)))
			return true;
	}
	return elf_file_section_bytes(file, ".go.buildinfo").left > 0;
}

/* In a position-independent program the table has no section of its own. */
static bool search(struct gopclntab *t, const struct elf_file *file)
{
	static const uint8_t after_first_byte[] = { 0xff, 0xff, 0xff, 0, 0, 1, 8 };
	unsigned tries_left = 16;

	VECTOR_FOREACH (segment, &file->segments) {
		struct cursor c = elf_file_range(file, segment->p_offset, segment->p_filesz);

		if (segment->p_type != PT_LOAD || c.left == 0)
			continue;

		for (const uint8_t *at = c.at + 1;
		     tries_left > 0 &&
		     (at = memmem(at, c.at + c.left - at, after_first_byte, sizeof(after_first_byte)));
		     at++, tries_left--)
			if (open_at(t, file, segment->p_vaddr + (at - 1 - c.at)))
				return true;
	}
	return false;
}

bool gopclntab_open(struct gopclntab *t, const struct elf_file *file)
{
	GElf_Shdr header;

	if (elf_file_section(file, ".gopclntab", &header) ? open_at(t, file, header.sh_addr)
							  : is_go_program(file) && search(t, file))
		return true;

	*t = (struct gopclntab){};
	return false;
}

/* After mcall and morestack the goroutine may run on elsewhere, so its frames are no longer this thread's callers. */
static bool is_outermost(const struct function *f)
{
	if (streq(f->name, "runtime.sigtramp"))
		return false;
	return (f->flags & FLAG_TOP_FRAME) || startswith(f->name, "_rt0_") || streq(f->name, "runtime.mcall") ||
	       streq(f->name, "runtime.morestack");
}

struct frame_pointer {
	uint64_t saved; /* From this address on the caller's is just below the return address. */
	uint64_t set;   /* From here on the register points there. */
};

/* `address` is the first at which the function has a frame. */
static struct frame_pointer find_frame_pointer(const struct elf_file *file, uint64_t address, int32_t depth)
{
	struct cursor c = elf_file_at(file, address - 1);
	uint8_t code[5];

	if (cursor_read(&c, &code) == 0) {
		/* push %rbp; mov %rsp, %rbp */
		if (depth == 8 && code[0] == 0x55)
			return (struct frame_pointer){ address, address + 3 };

		/* sub $N, %rsp; mov %rbp, N-8(%rsp); lea N-8(%rsp), %rbp */
		static const unsigned length_by_displacement[] = { 4, 5, 8, 0 };
		unsigned length = length_by_displacement[code[3] >> 6];
		if (code[1] == 0x48 && code[2] == 0x89 && (code[3] & 0x3f) == 0x2c && code[4] == 0x24 && length > 0)
			return (struct frame_pointer){ address + length, address + 2 * length };
	}
	return (struct frame_pointer){ UINT64_MAX, address };
}

/* The depths are exact even where assembly uses the frame pointer for data, but say nothing once stacks switch. */
static void paint_row(const struct function *f, struct range row, int32_t depth, struct frame_pointer fp,
		      struct canvas *canvas)
{
	struct unwind_rule rule = rule_from_register(R_SP, depth + 8);

	for (size_t i = 1; i < N_CALLEE_SAVED; i++)
		rule.slots[i] = SLOT_LOST;
	canvas_paint_rule(canvas, row, &rule);

	rule.slots[0] = -16;
	if (depth > 0)
		canvas_paint_rule(canvas, (struct range){ MAX(row.start, fp.saved), row.end }, &rule);

	rule.flags = RULE_KEEPS_FP;
	if (depth > 0)
		canvas_paint_rule(canvas, (struct range){ MAX(row.start, MAX(fp.saved, fp.set)), row.end }, &rule);

	if ((f->flags & FLAG_WRITES_SP) && (depth > 0 || fp.saved == UINT64_MAX))
		canvas_paint_rule(canvas, (struct range){ MAX(row.start, fp.set), row.end },
				  &(struct unwind_rule){ .kind = RULE_FRAME_POINTER });
}

/* Each row is a change of depth, in zigzag form, and the number of bytes of code that it holds for. */
static bool next_row(struct cursor *rows, struct range *row, int32_t *depth)
{
	uint64_t change, size;

	if (cursor_varint(rows, &change) < 0 || change == 0 || change > INT32_MAX || cursor_varint(rows, &size) < 0 ||
	    size == 0 || size > UINT32_MAX)
		return false;

	*depth += change & 1 ? -(int32_t)(change / 2) - 1 : (int32_t)(change / 2);
	*row = (struct range){ row->end, row->end + size };
	return *depth >= 0 && *depth < INT32_MAX / 2;
}

static void paint_function(const struct gopclntab *t, const struct function *f, struct canvas *canvas)
{
	struct frame_pointer fp = { UINT64_MAX, f->range.start };
	struct range row = { .end = f->range.start };
	struct cursor rows = f->stack_depths;
	bool has_frame = false;

	for (int32_t depth = -1; next_row(&rows, &row, &depth) && row.end <= f->range.end;)
		if (depth > 0 && !TAKE(has_frame, true))
			fp = find_frame_pointer(t->file, row.start, depth);

	struct range code = { f->range.start, MIN(row.end, f->range.end) };
	canvas_paint_name(canvas, code, f->name, strlen(f->name), "");
	if (is_outermost(f)) {
		canvas_paint_rule(canvas, code, &(struct unwind_rule){ .kind = RULE_ENTRY });
		return;
	}

	rows = f->stack_depths;
	row.end = f->range.start;
	for (int32_t depth = -1; next_row(&rows, &row, &depth) && row.end <= f->range.end;)
		paint_row(f, row, depth, fp, canvas);
}

void gopclntab_paint(const struct gopclntab *t, struct canvas *canvas)
{
	struct range view = range_intersect(canvas_view(canvas), t->text);
	struct function f;
	size_t i = 0;

	if (range_is_empty(view))
		return;

	for (size_t n = t->n_functions; n > 1; n -= n / 2)
		if (t->text.start + index_entry(t, i + n / 2).start <= view.start)
			i += n / 2;

	for (; i < t->n_functions && t->text.start + index_entry(t, i).start < view.end; i++)
		if (read_function(t, i, &f))
			paint_function(t, &f, canvas);
}
