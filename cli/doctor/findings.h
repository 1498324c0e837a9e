/* What doctor found. All zeroes is an empty list. A failed allocation is remembered, so checks need not look. */
#pragma once

#include <jansson.h>

#include "base/vector.h"

enum severity {
	SEVERITY_OK,
	SEVERITY_WARNING, /* Profiling works, or could, with something missing. */
	SEVERITY_PROBLEM, /* It stops profiling. */
};

struct finding {
	const char *check; /* Scripts match on this, so it never changes. */
	enum severity severity;
	char *message;
	char *remedy; /* NULL if all is well, or if the message is a library's and names its own. */
};

struct findings {
	VECTOR(struct finding) list;
	bool failed;
};

void findings_add(struct findings *f, const char *check, enum severity severity, const char *format, ...)
	_printf_(4, 5);

/* For the finding that was added last. */
void findings_set_remedy(struct findings *f, const char *format, ...) _printf_(2, 3);

size_t findings_count(const struct findings *f, enum severity severity);

int findings_print(const struct findings *f);
json_t *findings_json(const struct findings *f);

/* Usable as _cleanup_(findings_free). */
void findings_free(struct findings *f);
