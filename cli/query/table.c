#include "cli/query/table.h"

#include <ctype.h>

#include "base/log.h"
#include "base/parse.h"
#include "base/text.h"

#define DEFAULT_ROWS 20

static int take_key(const char *name, struct table_options *o)
{
	for (o->key = 0; o->key < N_TOP_KEYS; o->key++)
		if (strcasecmp(name, top_key_name(o->key)) == 0)
			return 0;

	return log_error_errno(-EINVAL,
			       "--by takes function, file, comm, pid, thread, unit, user-unit, container, pod or "
			       "cgroup, not '%s'.",
			       name);
}

static int take_row_count(const char *text, struct table_options *o)
{
	uint64_t n = 0;

	if (!streq(text, "all") && parse_unsigned(text, 0, SIZE_MAX, &n) < 0)
		return log_error_errno(-EINVAL, "-n takes a number of rows or 'all', not '%s'.", text);

	o->n_rows = n ?: SIZE_MAX;
	return 0;
}

int table_take_option(int option, const char *argument, struct table_options *o)
{
	switch (option) {
	case OPTION_BY:
		return take_key(argument, o);
	case OPTION_SORT:
		o->sort_by_total = streq(argument, "total");
		if (!o->sort_by_total && !streq(argument, "self"))
			return log_error_errno(-EINVAL, "--sort takes self or total, not '%s'.", argument);
		return 0;
	case 'n':
		return take_row_count(argument, o);
	default:
		return selection_take_option(option, argument, &o->selection);
	}
}

void table_reduce(struct table_options *o)
{
	unsigned labels = top_key_labels(o->key);

	o->selection.needed_labels = o->key == TOP_BY_PID ? LABEL_BIT_PID : labels;
	o->selection.reduce = (struct merge_options){
		.drop_labels = LABEL_BITS_ALL & ~labels,
		.by_function = true,
		.drop_callers = labels != 0,
		.drop_time = true,
	};
}

size_t table_count_rows(const struct table_options *o, size_t n_available)
{
	size_t wanted = o->n_rows ?: o->selection.common.json ? SIZE_MAX : DEFAULT_ROWS;

	return MIN(wanted, n_available);
}

void table_append_key_heading(struct buffer *b, enum top_key key)
{
	buffer_append_string(b, "  ");
	for (const char *c = top_key_name(key); *c; c++)
		buffer_append_byte(b, toupper(*c));
	buffer_printf(b, "%s\n", terminal_style(STYLE_PLAIN));
}

void table_append_omitted(struct buffer *b, size_t n_omitted)
{
	if (n_omitted > 0)
		buffer_printf(b, "%s%zu more; -n all shows them.%s\n", terminal_style(STYLE_FAINT), n_omitted,
			      terminal_style(STYLE_PLAIN));
}

void table_append_pruning(struct buffer *b, enum top_key key, double pruned)
{
	if (pruned > 0 && top_key_labels(key) == 0)
		buffer_append_string(b, "Totals are too low, as pruned stacks have no callers. Self time is exact.\n"
					"--full-detail reads windows where they are left.\n");
}
