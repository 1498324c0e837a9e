/* Keeps up with one file: a look asks the opener for it, and the reader for what is new in it. */
#pragma once

#include "runtime/jit/process.h"

struct jit_source *jit_source_new(struct jit_process *p, enum jit_format format, const char *path);
void jit_source_free(struct jit_source *s);

/* Puts it into the next round, unless a look has begun since that time. */
void jit_source_want(struct jit_source *s, uint64_t time_ns);

/* Begins a look at each file that is wanted. */
void jit_sources_start_round(struct jit_shared *shared);
void jit_sources_cancel_round(struct jit_shared *shared);

/* Lets go of the file until the next look. */
void jit_source_close(struct jit_source *s);

/* The reader's part. */
int jit_source_read(struct descriptors *descriptors, struct cursor request, struct buffer *reply);
