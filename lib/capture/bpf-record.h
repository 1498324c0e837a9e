/* Puts the records of bpf/records.h together into samples. All zeroes is an assembler with nothing in it. */
#pragma once

#include "base/cursor.h"
#include "base/map.h"
#include "capture/sink.h"

struct bpf_assembler {
	struct map partial; /* By CPU: the pieces of the sample that it is writing. */
};

/* Takes one record. Returns its time if it ended a sample, and 0 otherwise. */
uint64_t bpf_assembler_take(struct bpf_assembler *a, struct cursor record, struct sink *sink);

void bpf_assembler_free(struct bpf_assembler *a);
