/* From an instruction to its source line, in each of the three formats of CPython's line tables. */
#pragma once

#include "base/cursor.h"

/* `offset` is in bytes, and negative before the first instruction. 0 if the table gives no line, or ends too soon. */
uint32_t python_line_at(unsigned minor, struct cursor table, int32_t first_line, int32_t offset);
