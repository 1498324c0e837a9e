/* What a recorder says about itself. */
#include "recorder/state.h"

struct report {
	struct runtime_report hooks;
	struct recorder_status *status;
	size_t n_counters;
	size_t n_gauges;
	size_t n_notes;
};

static void add_counter(struct runtime_report *hooks, const char *name, uint64_t value)
{
	struct report *report = CONTAINER_OF(hooks, struct report, hooks);

	if (report->n_counters < RECORDER_FIGURES_MAX)
		report->status->counters[report->n_counters++] = (struct recorder_figure){ name, value };
}

static void add_gauge(struct runtime_report *hooks, const char *name, uint64_t value)
{
	struct report *report = CONTAINER_OF(hooks, struct report, hooks);

	if (report->n_gauges < RECORDER_FIGURES_MAX)
		report->status->gauges[report->n_gauges++] = (struct recorder_figure){ name, value };
}

static void add_note(struct runtime_report *hooks, const char *note)
{
	struct report *report = CONTAINER_OF(hooks, struct report, hooks);

	if (report->n_notes < RECORDER_NOTES_MAX)
		report->status->notes[report->n_notes++] = note;
}

static void report_counters(const struct recorder *r, const struct capture_status *capture,
			    const struct helpers_status *helpers, struct runtime_report *to)
{
	add_counter(to, "task_records_lost", capture->counts.task_records_lost);
	add_counter(to, "throttles", capture->counts.throttles);
	add_counter(to, "late_records", r->order.n_late);
	add_counter(to, "model_overflows", r->model.n_overflows + r->files.n_overflows);
	add_counter(to, "samples_hurried", r->walks.counts.hurried);
	add_counter(to, "stack_bytes_copied", r->n_stack_bytes);
	add_counter(to, "process_scans", r->scans.n_scans);
	add_counter(to, "files_opened", r->files.n_opened);
	add_counter(to, "files_unreadable", r->files.n_unreadable);
	add_counter(to, "chunks_read", r->files.objects.n_chunks_read);
	add_counter(to, "libunwind_steps", r->walks.context.n_slow_steps);
	add_counter(to, "helper_jobs", helpers->n_jobs);
	add_counter(to, "helper_replacements", helpers->n_replacements);
	add_counter(to, "ring_drains", r->pace.n_turns);
}

static void report_gauges(const struct recorder *r, const struct capture_status *capture,
			  const struct helpers_status *helpers, struct runtime_report *to)
{
	size_t window_bytes = 0;

	LIST_FOREACH (const struct window, w, &r->windows, node)
		window_bytes += profile_bytes(w->profile);

	add_gauge(to, "rings", capture->n_rings);
	add_gauge(to, "processes", r->model.images.n);
	add_gauge(to, "cgroups", r->cgroups.by_id.n);
	add_gauge(to, "files", r->files.by_key.n);
	add_gauge(to, "open_files", r->files.objects.n_open);
	add_gauge(to, "chunk_bytes", r->files.objects.chunk_bytes);
	add_gauge(to, "waiting_bytes", r->walks.waiting_bytes);
	add_gauge(to, "window_bytes", window_bytes);
	add_gauge(to, "helper_queue", helpers->n_queued);
	add_gauge(to, "helpers_stuck", helpers_n_stuck(r->helpers));
}

static void report_notes(const struct recorder *r, const struct capture_status *capture, struct runtime_report *to)
{
	const struct code_file *kernel = r->files.kernel;

	for (size_t i = 0; i < capture->n_notes; i++)
		add_note(to, capture->notes[i]);

	if (kernel->n_failures > 0 && capture->samples_kernel)
		add_note(to, "Kernel frames have no names: /proc/kallsyms is hidden. That takes CAP_SYSLOG, and "
			     "kernel.kptr_restrict below 2");
	if (r->scans.n_denied > 0)
		add_note(to, "The mappings of some processes could not be read. That takes root, or CAP_SYS_PTRACE");
	if (helpers_n_stuck(r->helpers) > 0 && r->files.objects.stalled.n_stalls > 0)
		add_note(to, "A file system has stalled, and code on it goes unnamed. Check FUSE and network mounts");
	if (r->model.n_overflows + r->files.n_overflows > 0)
		add_note(to, "There were more processes, threads or mappings than can be followed, so some stacks are "
			     "incomplete. Narrow the scope");
}

void recorder_status(struct recorder *r, struct recorder_status *ret)
{
	const struct sample_counts *counts = &r->walks.counts;
	struct report report = { { add_counter, add_gauge, add_note }, ret };
	struct helpers_status helpers = helpers_status(r->helpers);
	struct capture_status capture;

	capture_status(r->capture, &capture);

	uint64_t never_received = capture.counts.samples_lost + capture.counts.samples_dropped;

	*ret = (struct recorder_status){
		.backend = capture.backend,
		.scope = capture.scope,
		.scope_ended = recorder_scope_has_ended(r),
		.effective_frequency = capture.frequency,
		.taken = never_received + r->n_received - counts->excluded,
		.settled = counts->stored,
		.waiting = r->n_in_order + r->walks.n_waiting,
		.lost = never_received + counts->no_memory + counts->maybe_excluded,
		.complete = counts->complete,
		.named = counts->named,
		.helper_cpu_ns = helpers.cpu_ns,
		.bpf_cpu_ns = capture.counts.bpf_cpu_ns,
		.ring_bytes = capture.ring_bytes,
		.progress_ns = r->drained_ns,
		.losses = { [LOSS_RING_FULL] = { "ring_full", capture.counts.samples_lost },
			    [LOSS_UNREADABLE] = { "unreadable_record", capture.counts.samples_dropped },
			    [LOSS_NO_MEMORY] = { "out_of_memory", counts->no_memory },
			    [LOSS_UNKNOWN_CGROUP] = { "unknown_cgroup", counts->maybe_excluded } },
	};

	report_counters(r, &capture, &helpers, &report.hooks);
	report_gauges(r, &capture, &helpers, &report.hooks);
	report_notes(r, &capture, &report.hooks);
	runtimes_report(&r->runtimes, &report.hooks);
}

uint64_t recorder_helper_memory_bytes(const struct recorder *r)
{
	return helpers_memory_bytes(r->helpers);
}
