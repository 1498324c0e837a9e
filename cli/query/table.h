/* The options and the pieces of layout that the tables of top and diff share. */
#pragma once

#include "cli/query/report.h"
#include "cli/query/selection.h"
#include "query/top.h"

enum {
	OPTION_BY = OPTION_AFTER_SELECTION,
	OPTION_SORT,
	OPTION_AFTER_TABLE,
};

#define TABLE_SHORT_OPTIONS SELECTION_SHORT_OPTIONS "n:"

/* clang-format off */
#define TABLE_LONG_OPTIONS                                \
	SELECTION_LONG_OPTIONS,                           \
	{ "by", required_argument, NULL, OPTION_BY },     \
	{ "sort", required_argument, NULL, OPTION_SORT }, \
	{ "lines", required_argument, NULL, 'n' }
/* clang-format on */

#define TABLE_HELP                                                                          \
	"      --by KEY           function (the default), file, comm, pid, thread, unit,\n" \
	"                         user-unit, container, pod or cgroup\n"                    \
	"      --sort COLUMN      self (the default) or total\n"                            \
	"  -n, --lines N          Show N rows, or 'all' (default: 20, and all with --json)\n"

/* All zeroes is the default. */
struct table_options {
	struct selection selection;
	enum top_key key;
	bool sort_by_total;
	size_t n_rows; /* 0 unless given. */
};

int table_take_option(int option, const char *argument, struct table_options *o);

/* Tells the selection what little a table needs. */
void table_reduce(struct table_options *o);

/* How many of `n_available` rows to show. */
size_t table_count_rows(const struct table_options *o, size_t n_available);

/* Appends the name of the key, as the last heading, and ends that line. */
void table_append_key_heading(struct buffer *b, enum top_key key);

void table_append_omitted(struct buffer *b, size_t n_omitted);

/* Says what pruned stacks mean for the table, if there are any and it has totals. */
void table_append_pruning(struct buffer *b, enum top_key key, double pruned);
