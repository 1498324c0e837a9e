/* The layouts of the CPython versions that are known. scripts/python-layout derives and checks each. */
#pragma once

#include "base/cursor.h"
#include "bpf/python.h"

/* From 3.13 on, _PyRuntime starts with a _Py_DebugOffsets, and that with this. */
struct python_debug_header {
	char cookie[8];
	uint64_t version;
	uint64_t free_threaded;
};

#define PYTHON_DEBUG_COOKIE "xdebugpy"

/*
 * `debug_offsets` is empty, or the interpreter's own _Py_DebugOffsets, which then overrides the table.
 * -ENOENT for an unknown version, -EBADMSG for offsets that cannot be used.
 */
int python_layout_find(unsigned minor, bool free_threaded, struct cursor debug_offsets, struct python_layout *ret);

/* Whether python_layout_find() could have given it. */
bool python_layout_is_known(const struct python_layout *layout);
