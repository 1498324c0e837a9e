#include "runtime/jit/process.h"

#include "base/text.h"
#include "runtime/jit/late.h"
#include "runtime/jit/source.h"

#define ANCESTORS_MAX 16
#define JITDUMPS_MAX 8

struct jit_process *jit_process_new(struct jit_shared *shared, const struct image *image, struct jit_process *parent)
{
	struct jit_process *p = malloc(sizeof(*p));
	if (!p)
		return NULL;

	*p = (struct jit_process){
		.n_refs = 1,
		.shared = shared,
		.id = image_process_id(image),
		.born_ns = image->born_ns,
		.ended_ns = image->ended_ns,
		.until_ns = image->ended_ns ?: UINT64_MAX,
	};
	p->sources = jit_source_new(p, JIT_PERF_MAP, "");
	if (!p->sources) {
		free(p);
		return NULL;
	}

	if (parent && parent->n_ancestors < ANCESTORS_MAX) {
		p->parent = jit_process_ref(parent);
		p->n_ancestors = parent->n_ancestors + 1;
	}
	list_init(&p->late_frames);
	list_append(&shared->processes, &p->node);
	shared->n_processes++;
	return p;
}

struct jit_process *jit_process_ref(struct jit_process *p)
{
	p->n_refs++;
	return p;
}

void jit_process_unref(struct jit_process *p)
{
	while (p && --p->n_refs == 0) {
		struct jit_process *parent = p->parent;

		late_frames_settle(p, UINT64_MAX);
		map_free(&p->latest_frames);
		while (p->sources)
			jit_source_free(TAKE(p->sources, p->sources->next));
		list_remove(&p->node);
		p->shared->n_processes--;
		free(p);
		p = parent;
	}
}

void jit_process_add_jitdump(struct jit_process *p, const struct region *region)
{
	pid_t pid = jitdump_path_pid(region->path);
	struct jit_source **end = &p->sources->next;

	if (p->owner.inner_pid > 0 && pid != p->owner.inner_pid && pid != p->id.pid)
		return;

	for (size_t n = 1; *end; end = &(*end)->next, n++)
		if ((*end)->mapping.inode == region->inode || n == JITDUMPS_MAX)
			return;

	*end = jit_source_new(p, JIT_JITDUMP, region->path);
	if (*end)
		(*end)->mapping =
			(struct mapping_id){ p->id, region->start, region->end, region->device, region->inode };
}

bool jit_process_has_files(const struct jit_process *p)
{
	for (; p; p = p->parent)
		if (p->sources->next || p->sources->log.table)
			return true;
	return false;
}

bool jit_process_lags(const struct jit_process *p)
{
	for (const struct jit_source *s = p->sources->next; s && !p->sources->log.table; s = s->next)
		if (s->presence == JIT_PRESENT && s->log.position.size % JIT_STDIO_BLOCK_SIZE == 0)
			return true;
	return false;
}

/* Where two files disagree, one of them is lagging behind a buffer. A jitdump also knows the source. */
static const struct jit_code *better_code(const struct jit_code *a, const struct jit_code *b)
{
	if (!a || streq(a->name, b->name))
		return a && *a->file ? a : b;
	return a->certain_ns > b->certain_ns ? a : b;
}

static enum jit_verdict find_in_own_files(struct jit_process *p, const struct jit_query *query,
					  const struct jit_code **ret)
{
	const struct jit_code *best = NULL, *code;
	bool is_ambiguous = false;

	for (struct jit_source *source = p->sources; source; source = source->next) {
		/* What has been read of a long file may yet be replaced by the rest. */
		if (jit_log_is_behind(&source->log) && source->covered_ns < query->time_ns)
			return JIT_UNDEFINED;

		enum jit_verdict verdict = jit_log_find(&source->log, query, &code);
		if (verdict == JIT_NAMED && source->lost_ns > 0 && query->time_ns > source->lost_ns)
			verdict = JIT_AMBIGUOUS;
		if (verdict == JIT_NAMED)
			best = better_code(best, code);
		is_ambiguous |= verdict == JIT_AMBIGUOUS;
	}

	*ret = best;
	return best ? JIT_NAMED : (is_ambiguous ? JIT_AMBIGUOUS : JIT_UNDEFINED);
}

enum jit_verdict jit_process_find(struct jit_process *p, struct jit_query query, const struct jit_code **ret)
{
	if (!p->parent)
		return find_in_own_files(p, &query, ret);

	/* Inherited code comes before what the child has yet to define. */
	struct jit_query past = query;
	past.look_ahead = false;
	for (struct jit_process *holder = p; holder; past.time_ns = holder->born_ns, holder = holder->parent) {
		enum jit_verdict verdict = find_in_own_files(holder, &past, ret);
		if (verdict != JIT_UNDEFINED)
			return verdict;
	}
	return find_in_own_files(p, &query, ret);
}
