/* Which files a query reads, and for what stretch of time each one answers. */
#pragma once

#include "control/client.h"
#include "query/query.h"

struct piece {
	struct span range; /* In whole seconds. The pieces of a plan hold no sample twice. */
	bool skip_losses;  /* Another piece reports them. */

	/* One of: a file named by the user, a window in the daemon's memory, or else `file` in the store. */
	const char *path;
	const struct buffer *unstored;
	struct store_file file;
};

/* Starts as PLAN_EMPTY. */
struct plan {
	VECTOR(struct piece) pieces; /* In the order of time, where that is known. */

	char *store; /* NULL for named files. */
	int store_fd;
	struct store_listing listing;
	struct unstored unstored;
	struct error warning;
};

#define PLAN_EMPTY ((struct plan){ .store_fd = -1 })

/* Does without the summaries in `damaged`. Needs plan_free() even if it fails. */
int plan_make(struct plan *plan, const struct query *q, const store_files *damaged, struct error *error);
void plan_free(struct plan *plan);

/* What summaries do not have. */
#define LABEL_BITS_OF_TASKS (LABEL_BIT(LABEL_THREAD) | LABEL_BIT_PID | LABEL_BIT_TID)

/* The labels that the query filters or groups by. */
static inline unsigned query_labels(const struct query *q)
{
	return (q->needed_labels | q->filter->kinds) & LABEL_BITS_ALL;
}

/* Files end a moment after the full minute, which is no reason to charge the next minute with their losses. */
bool plan_barely_overlaps(struct span own, struct span range);
