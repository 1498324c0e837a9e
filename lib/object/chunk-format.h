/* A chunk as it is sent and kept: this header, then its rules, spans, rows and names. */
#pragma once

#include "object/chunk.h"

#define CHUNK_RULES_MAX 4096
#define CHUNK_NAMES_MAX (512 * KIB)

struct chunk_header {
	uint64_t base; /* The address that spans count from. */
	uint32_t n_rules;
	uint32_t n_spans;
	uint32_t n_rows;
	uint32_t names_size;
};

enum span_kind {
	SPAN_UNKNOWN,  /* The address of a position is base + value + position. */
	SPAN_FUNCTION, /* A function with no name, which starts at base + value. */
	SPAN_NAMED,    /* `value` is the offset of its name. */
	N_SPAN_KINDS,
};

/* Spans and rows ascend from position 0, and each lasts until the next. */
struct chunk_span {
	uint16_t position;
	uint16_t kind;
	int32_t value;
};

struct chunk_row {
	uint16_t position;
	uint16_t rule;
};
