/* The names of the kernel's functions, and its modules', kept compressed. */
#pragma once

#include "object/canvas.h"

struct kallsyms;

/* Skips the lines that it does not understand. -EPERM if every address is zero, -ENODATA if there is none. */
int kallsyms_parse(struct cursor text, struct kallsyms **ret);

/* The same, a piece at a time. */
int kallsyms_read(int fd, struct kallsyms **ret);

void kallsyms_free(struct kallsyms *k);

/* Differs between tables that place their functions differently. */
uint64_t kallsyms_identity(const struct kallsyms *k);

int kallsyms_paint(const struct kallsyms *k, struct canvas *canvas);
