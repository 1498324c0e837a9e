/* The table that Go's runtime keeps of its own functions, from Go 1.18 on. Stripping leaves it in place. */
#pragma once

#include "object/canvas.h"
#include "object/elf-file.h"

/* All zeroes covers no code. */
struct gopclntab {
	const struct elf_file *file;
	struct range text;
	size_t n_functions;
	size_t flags_offset; /* In a function's record. */
	struct cursor names;
	struct cursor values;
	struct cursor functions;
};

/* `file` must outlive the table. False, with an empty table, unless it is a Go program that is understood. */
bool gopclntab_open(struct gopclntab *t, const struct elf_file *file);

/* Paints names and rules. */
void gopclntab_paint(const struct gopclntab *t, struct canvas *canvas);
