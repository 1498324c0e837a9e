#include "runtime/jit/late.h"

#include "base/text.h"

#define LATE_FRAMES_MAX 65536

/* For how long a last line without its newline must have stayed as it is. */
#define QUIET_NS (250 * NSEC_PER_MSEC)

struct late_frame {
	struct list node;
	struct jit_process *process; /* NULL once it is settled. */
	uint64_t address;
	uint64_t first_ns;
	uint64_t last_ns;
	uint32_t window;
	uint32_t id;
	struct jit_code *code; /* A copy, from a process that has gone. */
};

/* Addresses leave the top bits free, and only neighbouring windows are open at once. */
static uint64_t key_of(uint64_t address, uint32_t window)
{
	return address ^ ((uint64_t)window << 57);
}

void late_frames_init(struct late_frames *late)
{
	*late = (struct late_frames){};
	list_init(&late->all);
}

static void remove_frame(struct late_frames *late, struct late_frame *f)
{
	if (f->process)
		map_remove(&f->process->late_frames, key_of(f->address, f->window));
	list_remove(&f->node);
	late->n--;
	free(f->code);
	free(f);
}

void late_frames_free(struct late_frames *late)
{
	LIST_FOREACH (struct late_frame, f, &late->all, node)
		remove_frame(late, f);
}

/* Looks the same as the original, but has another ID. */
static int duplicate_frame(struct profile *profile, uint32_t id)
{
	struct profile_frame original = *profile_frame(profile, id), unique = original;

	unique.line = UINT32_MAX - profile_n_frames(profile);
	int copy = profile_intern_frame(profile, &unique);
	if (copy >= 0)
		profile_replace_frame(profile, copy, &original);
	return copy;
}

uint32_t late_frames_add(struct late_frames *late, struct jit_process *p, const struct runtime_sample *sample,
			 const struct user_frame *frame)
{
	uint64_t key = key_of(frame->address, sample->window), time_ns = sample->event->time_ns;
	struct late_frame *f = map_get(&p->late_frames, key);

	if (f && f->window == sample->window && f->address == frame->address) {
		f->first_ns = MIN(f->first_ns, time_ns);
		f->last_ns = MAX(f->last_ns, time_ns);
		return f->id;
	}
	if (f || late->n >= LATE_FRAMES_MAX)
		return frame->id;

	int id = duplicate_frame(sample->profile, frame->id);
	f = id < 0 ? NULL : malloc(sizeof(*f));
	if (!f || map_put(&p->late_frames, key, f) < 0) {
		free(f);
		return frame->id;
	}

	*f = (struct late_frame){ {}, p, frame->address, time_ns, time_ns, sample->window, id };
	list_append(&late->all, &f->node);
	late->n++;
	return id;
}

/* The frame stands for samples of several times, so the address must have kept its name. */
static const struct jit_code *find_code(const struct late_frame *f)
{
	struct jit_query query = {
		.address = f->address,
		.time_ns = f->first_ns,
		.look_ahead = true,
		.finished_before_ns = f->process->ended_ns > 0 ? UINT64_MAX : now_ns(CLOCK_MONOTONIC) - QUIET_NS,
	};
	const struct jit_code *first, *last;

	if (jit_process_find(f->process, query, &first) != JIT_NAMED)
		return NULL;

	query.time_ns = f->last_ns;
	return jit_process_find(f->process, query, &last) == JIT_NAMED && streq(first->name, last->name) ? last : NULL;
}

static struct jit_code *copy_code(const struct jit_code *code)
{
	size_t name_size = strlen(code->name) + 1, file_size = strlen(code->file) + 1;

	struct jit_code *copy = malloc(sizeof(*copy) + name_size + file_size);
	if (!copy)
		return NULL;

	*copy = *code;
	copy->name = memcpy(copy + 1, code->name, name_size);
	copy->file = memcpy((char *)(copy + 1) + name_size, code->file, file_size);
	return copy;
}

void late_frames_detach(struct jit_process *p)
{
	MAP_FOREACH (struct late_frame, f, &p->late_frames) {
		const struct jit_code *code = find_code(f);

		f->code = code ? copy_code(code) : NULL;
		f->process = NULL;
	}
	map_free(&p->late_frames);
}

static int make_frame(struct profile *profile, const struct jit_code *code, struct profile_frame *ret)
{
	int name = profile_intern_string(profile, code->name), file = profile_intern_string(profile, code->file);

	if (name < 0 || file < 0)
		return -ENOMEM;

	*ret = (struct profile_frame){ .name = name, .file = file, .line = code->line, .kind = FRAME_JIT };
	return 0;
}

int jit_intern_frame(struct profile *profile, const struct jit_code *code)
{
	struct profile_frame frame;

	int r = make_frame(profile, code, &frame);
	return r < 0 ? r : profile_intern_frame(profile, &frame);
}

void late_frames_apply(struct late_frames *late, struct profile *profile, uint32_t window)
{
	LIST_FOREACH (struct late_frame, f, &late->all, node) {
		if (f->window > window)
			continue;

		const struct jit_code *code = f->window < window ? NULL : (f->process ? find_code(f) : f->code);
		struct profile_frame frame;

		if (code && make_frame(profile, code, &frame) == 0)
			profile_replace_frame(profile, f->id, &frame);
		if (code || !f->process || f->window < window)
			remove_frame(late, f);
	}
}
