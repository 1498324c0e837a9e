/* Joins the stages: rings, order, model, walks. */
#include <malloc.h>

#include "recorder/state.h"

#define CHORES_INTERVAL_NS (900 * NSEC_PER_MSEC)
#define HOTPLUG_INTERVAL_NS (3 * NSEC_PER_SEC)

/* With more than this in the ordering queue, a batch is due. */
#define QUEUED_EVENTS_MAX 4096
#define QUEUED_SAMPLES_MAX 256

static void enqueue(struct event *e, void *userdata)
{
	struct recorder *r = userdata;
	bool is_sample = e->type == EVENT_SAMPLE;

	/* A sample may be waiting for it. */
	if (e->type == EVENT_SCAN)
		pace_wake_by(&r->pace, e->time_ns + ORDER_SLACK_NS);

	r->n_stack_bytes += is_sample ? e->sample.stack.bytes.size : 0;

	int result = order_push(&r->order, e);

	r->n_received += is_sample;
	r->n_in_order += is_sample && result == 0;
	r->walks.counts.no_memory += is_sample && result < 0;
}

/* What cannot wait for its turn in time order. */
static void on_decoded(struct event *e, void *userdata)
{
	struct recorder *r = userdata;

	if (e->type == EVENT_SAMPLE)
		r->yield.n_samples++;
	else
		r->yield.n_task_records++;

	/* Attaching makes events before there is anything to act on them. */
	if (r->helpers && e->type == EVENT_MMAP)
		files_attach_fresh(&r->files, e);
	else if (r->helpers && e->type == EVENT_CGROUP)
		cgroups_learn(&r->cgroups, e);

	runtimes_decoded(&r->runtimes, e);

	/* A process that was attached after its exec has no names until it is scanned, and may not last long. */
	if (e->type == EVENT_ATTACH || runtimes_find_urgent(&r->runtimes, e))
		r->urgent_ns = MAX(r->urgent_ns, e->time_ns);
	enqueue(e, r);
}

/* Returns whether a sample that waits may now get further. */
static bool release_in_order(struct recorder *r, uint64_t until_ns)
{
	bool model_changed = false;

	for (struct event *e; (e = order_pop(&r->order, until_ns));) {
		if (e->type == EVENT_SAMPLE) {
			r->n_in_order--;
			walks_take(&r->walks, e, recorder_window_at(r, e->time_ns));
			continue;
		}

		model_apply(&r->model, e);
		scans_observe(&r->scans, e);
		kernel_code_observe(&r->kernel_code, e);

		/* Those that waited for the scan must see its mappings before later records change them. */
		if (e->type == EVENT_SCAN && r->walks.n_waiting > 0)
			walks_advance(&r->walks, 0);
		model_changed |= e->type == EVENT_EXIT || e->type == EVENT_EXEC;
		event_free(e);
	}
	return model_changed;
}

static void do_chores(struct recorder *r, uint64_t now)
{
	r->next_chores_ns = now + CHORES_INTERVAL_NS;

	if (now >= r->next_hotplug_ns) {
		r->next_hotplug_ns = now + HOTPLUG_INTERVAL_NS;
		capture_follow_hotplug(r->capture);
	}

	capture_follow_cgroups(r->capture);
	helpers_tick(r->helpers, now);
	model_expire(&r->model, r->order.released_ns);
	scans_tick(&r->scans, now);
	objects_tick(&r->files.objects, now);
	runtimes_tick(&r->runtimes, now);
	walks_advance(&r->walks, LESS_BY(now, WAITING_MAX_NS));
}

static void handle_batch(struct recorder *r, uint64_t now)
{
	/* Without helpers there are no replies to wake the samples that wait. */
	if (release_in_order(r, LESS_BY(now, ORDER_SLACK_NS)) || !helpers_are_running(r->helpers))
		walks_advance(&r->walks, 0);
	if (now >= r->next_chores_ns)
		do_chores(r, now);

	recorder_pass_barriers(r);
	if (r->walks.n_waiting > 0)
		pace_retry_at(&r->pace, now + 5 * ORDER_SLACK_NS);
}

/*
 * Reading the kernel's symbols takes a while, and nearly every recording needs them. What runs already goes first,
 * since an interpreter's frames are lost until its file has been identified.
 */
static void preload_kernel(struct recorder *r)
{
	const struct file_version *kernel;

	if (r->kernel_preloaded || r->order.released_ns < r->urgent_ns || r->walks.n_waiting > 0 ||
	    helpers_status(r->helpers).n_queued > 0)
		return;

	r->kernel_preloaded = true;
	(void)mapping_version(&(struct mapping){ .file = &r->files.kernel->mapped }, NULL, 0, &kernel);
}

static void turn(bool batch_is_due, void *userdata)
{
	struct recorder *r = userdata;
	uint64_t now = now_ns(CLOCK_MONOTONIC);

	batch_is_due |= r->order.heap.n > QUEUED_EVENTS_MAX || r->n_in_order > QUEUED_SAMPLES_MAX;
	if (batch_is_due)
		capture_drain(r->capture);
	else
		capture_drain_tasks(r->capture);

	r->drained_ns = now;
	pace_plan(&r->pace, now, TAKE_STRUCT(r->yield), r->files.new_file_ns);

	if (batch_is_due)
		handle_batch(r, now);
	preload_kernel(r);
	if (r->order.released_ns < r->urgent_ns)
		pace_wake_by(&r->pace, r->urgent_ns + ORDER_SLACK_NS);
}

static void on_helper_progress(void *userdata)
{
	struct recorder *r = userdata;

	walks_advance(&r->walks, 0);
	if (r->walks.n_waiting == 0)
		pace_retry_at(&r->pace, UINT64_MAX);
	preload_kernel(r);
	recorder_pass_barriers(r);
}

static int join_stages(struct recorder *r, sd_event *event)
{
	struct capture_status capture;

	capture_status(r->capture, &capture);
	cgroups_init(&r->cgroups, r->helpers);
	r->files.identified = runtimes_identified;
	r->files.userdata = &r->runtimes;
	r->scans = (struct scans){ r->helpers, &r->model, &r->files, r->capture, enqueue, r };
	r->sites = calloc(1, sizeof(*r->sites));
	walks_init(&r->walks, (struct walk_context){ r->helpers, r->capture, &r->files, r->sites, &r->cgroups,
						     &r->scans, &r->runtimes, &r->kernel_code });

	if (files_init(&r->files, r->helpers, &r->model) < 0 || !r->sites || recorder_start_window(r) < 0 ||
	    runtimes_init(&r->runtimes, event, r->helpers, r->capture, &r->model) < 0 ||
	    kernel_code_init(&r->kernel_code, r->helpers, &r->files, capture.whole_host) < 0)
		return -ENOMEM;

	r->urgent_ns = now_ns(CLOCK_MONOTONIC); /* For the events that attaching made. */
	return pace_init(&r->pace, event, r->capture, turn, r);
}

/* Each batch of samples is allocated and freed at once. Giving that memory back would fault it in again each time. */
static void keep_freed_memory(void)
{
	(void)mallopt(M_TRIM_THRESHOLD, 4 * MIB);
	(void)mallopt(M_MMAP_THRESHOLD, 512 * KIB);
}

int recorder_new(sd_event *event, const struct capture_settings *settings, recorder_window_handler on_full,
		 void *userdata, struct recorder **ret, struct error *error)
{
	_cleanup_(recorder_freep) struct recorder *r = calloc(1, sizeof(*r));
	if (!r)
		return error_oom(error);

	r->on_full = on_full;
	r->userdata = userdata;
	r->nominal_period_ns = NSEC_PER_SEC / MAX(settings->frequency, 1);
	r->drained_ns = now_ns(CLOCK_MONOTONIC);
	list_init(&r->windows);
	list_init(&r->barriers);
	list_init(&r->walks.waiting);
	model_init(&r->model, runtimes_observer(&r->runtimes));
	keep_freed_memory();

	int result = capture_new(settings, on_decoded, r, &r->capture, error);
	if (result == 0)
		result = helpers_new(event, on_helper_progress, r, &r->helpers, error);
	if (result < 0)
		return result;

	result = join_stages(r, event);
	if (result < 0)
		return error_set(error, result, "Cannot start the recorder: %m");

	*ret = TAKE_PTR(r);
	return 0;
}

void recorder_free(struct recorder *r)
{
	if (!r)
		return;

	pace_done(&r->pace);
	if (r->helpers)
		helpers_stop(r->helpers);

	walks_done(&r->walks);
	recorder_drop_windows(r);
	order_free(&r->order);
	model_done(&r->model);
	runtimes_done(&r->runtimes);
	scans_done(&r->scans);
	cgroups_done(&r->cgroups);
	kernel_code_done(&r->kernel_code);
	files_done(&r->files);
	helpers_free(r->helpers);
	capture_free(r->capture);
	free(r->sites);
	free(r);
}

bool recorder_is_ready(const struct recorder *r)
{
	return r->kernel_preloaded && helpers_status(r->helpers).n_queued == 0;
}

bool recorder_scope_has_ended(const struct recorder *r)
{
	return capture_scope_has_ended(r->capture);
}

void recorder_stop(struct recorder *r)
{
	capture_stop(r->capture);
}

int recorder_set_exclusions(struct recorder *r, const struct exclusions *exclusions, struct error *error)
{
	return capture_set_exclusions(r->capture, exclusions, error);
}
