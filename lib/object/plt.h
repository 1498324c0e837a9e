/* The stubs through which one file calls another: they have no symbols, and from lld and mold no CFI. */
#pragma once

#include "object/flow.h"

/* Paints the rules of the stubs, and takes them out of `flow`. */
void plt_paint_rules(const struct elf_file *file, struct flow *flow, struct canvas *canvas);

/* Paints "name@plt". tables[0] holds the dynamic symbols. */
int plt_paint_names(const struct elf_file *file, struct symbol_table *tables, size_t n_tables, struct canvas *canvas);
