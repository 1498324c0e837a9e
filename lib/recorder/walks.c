#include "recorder/walks.h"

void walks_init(struct walks *all, struct walk_context context)
{
	*all = (struct walks){ .context = context };
	list_init(&all->waiting);
}

void walks_done(struct walks *all)
{
	LIST_FOREACH (struct walk, w, &all->waiting, node)
		walk_free(w);
	walk_free(TAKE_PTR(all->spare));
}

static void count(struct sample_counts *counts, const struct walk *w, enum walk_result result)
{
	counts->excluded += result == WALK_EXCLUDED;
	counts->maybe_excluded += result == WALK_MAYBE_EXCLUDED;
	counts->no_memory += result == WALK_NO_MEMORY;
	if (result != WALK_STORED)
		return;

	counts->stored++;
	counts->complete += w->sample.end == UNWIND_COMPLETE;
	counts->named += w->named;
	counts->hurried += w->sample.end == UNWIND_NOT_READY;
}

/* Returns false if it has to wait. */
static bool try_to_finish(struct walks *all, struct walk *w, bool hurry)
{
	enum walk_result result = walk_advance(w, hurry);

	if (result == WALK_WAITS)
		return false;

	count(&all->counts, w, result);
	if (list_is_linked(&w->node)) {
		all->n_waiting--;
		all->waiting_bytes -= event_sample_bytes(w->event);
	}

	walk_clear(w);
	walk_free(TAKE(all->spare, w));
	return true;
}

void walks_take(struct walks *all, struct event *e, struct window *window)
{
	struct walk *w = TAKE_PTR(all->spare) ?: calloc(1, sizeof(*w));

	if (!w) {
		all->counts.no_memory++;
		return event_free(e);
	}

	walk_start(w, &all->context, e, window);
	if (try_to_finish(all, w, false))
		return;

	list_append(&all->waiting, &w->node);
	all->n_waiting++;
	all->waiting_bytes += event_sample_bytes(e);

	LIST_FOREACH (struct walk, oldest, &all->waiting, node) {
		if (all->waiting_bytes <= WAITING_BYTES_MAX)
			break;
		(void)try_to_finish(all, oldest, true);
	}
}

void walks_advance(struct walks *all, uint64_t hurry_until_ns)
{
	LIST_FOREACH (struct walk, w, &all->waiting, node)
		(void)try_to_finish(all, w, w->event->time_ns <= hurry_until_ns);
}

bool walks_hold_up(const struct walks *all, const struct window *window, uint64_t time_ns)
{
	LIST_FOREACH (const struct walk, w, &all->waiting, node)
		if (w->window == window && w->event->time_ns <= time_ns)
			return true;
	return false;
}
