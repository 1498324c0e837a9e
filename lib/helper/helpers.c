#include "helper/helpers.h"

#include <signal.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/vector.h"
#include "helper/child.h"
#include "helper/workers.h"

/* A job may take long on a slow host, but not without using the CPU. */
#define BLOCKED_MAX_NS (2 * NSEC_PER_SEC)
#define BUSY_MAX_NS (30 * NSEC_PER_SEC)

#define RESTART_INTERVAL_NS (100 * NSEC_PER_MSEC)
#define STUCK_MAX 8
#define CALLS_MAX 4096
#define OUTPUT_MAX (8 * MIB)
#define READ_SIZE (64 * KIB)

struct call {
	struct list node;
	helper_handler done;
	void *userdata;
};

struct link {
	struct helpers *helpers;
	struct child child;
	sd_event_source *source; /* Owns the socket. */
	struct buffer output;
	struct buffer input;
	struct list calls;
	size_t n_calls;

	uint64_t job_began_ns; /* As the tick saw it; 0 if a reply has come since. */
	uint64_t last_ran_ns;
	uint64_t last_cpu_ns;
};

struct helpers {
	sd_event *event;
	void (*on_progress)(void *userdata);
	void *userdata;

	struct link opener;
	struct link reader;
	VECTOR(struct child) killed;
	pid_t last_culprit;
	bool refusing;
	uint64_t started_ns;

	uint64_t last_handle;
	uint64_t last_void_handle;
	uint64_t reaped_cpu_ns;
	uint64_t n_jobs;
	uint64_t n_replacements;
};

static void finish_first_call(struct link *link, int result, struct cursor reply)
{
	_cleanup_free_ struct call *call = LIST_FIRST(&link->calls, struct call, node);

	list_remove(&call->node);
	link->n_calls--;
	link->job_began_ns = 0;
	if (call->done)
		call->done(result, reply, call->userdata);
}

static void fail_calls(struct link *link, int first_result)
{
	for (int result = first_result; link->n_calls > 0; result = HELPER_REPLACED)
		finish_first_call(link, result, (struct cursor){});
}

static void kill_link(struct link *link)
{
	link->source = sd_event_source_disable_unref(link->source);
	buffer_free(&link->output);
	buffer_free(&link->input);

	if (link->child.pid > 0) {
		(void)kill(link->child.pid, SIGKILL);
		(void)vector_push(&link->helpers->killed, TAKE_STRUCT(link->child));
	}
}

/* `culprit` may be NULL. */
static void kill_both(struct helpers *h, struct link *culprit, int result)
{
	bool was_refusing = TAKE(h->refusing, true);

	kill_link(&h->opener);
	kill_link(&h->reader);
	h->last_void_handle = h->last_handle;

	fail_calls(&h->opener, culprit == &h->opener ? result : HELPER_REPLACED);
	fail_calls(&h->reader, culprit == &h->reader ? result : HELPER_REPLACED);
	h->refusing = was_refusing;
}

static void replace(struct link *culprit, int result)
{
	struct helpers *h = culprit->helpers;

	h->n_replacements++;
	h->last_culprit = culprit->child.pid;
	kill_both(h, culprit, result);
	h->on_progress(h->userdata);
}

/* Returns how many replies it handled, or a negative errno if the helper has gone or talks nonsense. */
static int read_replies(struct link *link)
{
	uint8_t *room = buffer_reserve(&link->input, READ_SIZE);
	if (!room)
		return -ENOMEM;

	ssize_t n = recv(sd_event_source_get_io_fd(link->source), room, link->input.capacity - link->input.size,
			 MSG_DONTWAIT);
	if (n <= 0)
		return n < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : -EPIPE;
	link->input.size += n;

	struct cursor unread = cursor_over(link->input.data, link->input.size), reply;
	int r, result, n_replies = 0;

	while ((r = message_take(&unread, &result, &reply)) > 0) {
		if (link->n_calls == 0)
			return -EBADMSG;
		finish_first_call(link, result, reply);
		n_replies++;
	}

	buffer_consume(&link->input, link->input.size - unread.left);
	if (link->input.size == 0 && link->input.capacity > 4 * READ_SIZE)
		buffer_free(&link->input);
	return r < 0 ? r : n_replies;
}

static void receive(struct link *link)
{
	int r = read_replies(link);

	if (r < 0)
		replace(link, HELPER_DIED);
	else if (r > 0)
		link->helpers->on_progress(link->helpers->userdata);
}

static int on_socket(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	if (events & ~EPOLLOUT)
		receive(userdata);
	return 0;
}

/* Runs before the loop sleeps, so a batch of requests takes one write. A failure shows as a hang-up. */
static int flush(sd_event_source *source, void *userdata)
{
	struct link *link = userdata;

	if (link->output.size == 0)
		return 0;

	ssize_t n = send(sd_event_source_get_io_fd(source), link->output.data, link->output.size,
			 MSG_DONTWAIT | MSG_NOSIGNAL);
	if (n > 0)
		buffer_consume(&link->output, n);
	if (link->output.size == 0 && link->output.capacity > 4 * READ_SIZE)
		buffer_free(&link->output);

	return sd_event_source_set_io_events(source, link->output.size > 0 ? EPOLLIN | EPOLLOUT : EPOLLIN);
}

static int start_link(struct link *link, const char *name, int descriptors_fd)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return negative_errno();

	_cleanup_close_ int ours = ends[0], theirs = ends[1];

	int r = sd_event_add_io(link->helpers->event, &link->source, ours, EPOLLIN, on_socket, link);
	if (r < 0)
		return r;

	(void)sd_event_source_set_io_fd_own(link->source, true);
	TAKE_FD(ours);

	r = sd_event_source_set_prepare(link->source, flush);
	return r < 0 ? r : child_start(&link->child, name, theirs, descriptors_fd);
}

static int start_both(struct helpers *h)
{
	int ends[2];

	h->started_ns = now_ns(CLOCK_MONOTONIC);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return negative_errno();

	_cleanup_close_ int sending = ends[0], receiving = ends[1];

	/* Nothing goes from the reader to the privileged opener. */
	int r = shutdown(receiving, SHUT_WR) < 0 ? negative_errno() : start_link(&h->opener, OPENER_NAME, sending);

	if (r == 0)
		r = start_link(&h->reader, READER_NAME, receiving);
	if (r < 0)
		kill_both(h, NULL, 0);
	return r;
}

static void reap(struct helpers *h)
{
	for (size_t i = h->killed.n; i-- > 0;)
		if (child_reap(&h->killed.items[i], &h->reaped_cpu_ns))
			vector_splice(&h->killed, i, 1, 0);
}

static bool ensure_running(struct helpers *h)
{
	if (h->refusing || h->opener.source)
		return !h->refusing;
	if (now_ns(CLOCK_MONOTONIC) < h->started_ns + RESTART_INTERVAL_NS)
		return false;

	reap(h);
	return h->killed.n < STUCK_MAX && start_both(h) == 0;
}

int helpers_new(sd_event *event, void (*on_progress)(void *userdata), void *userdata, struct helpers **ret,
		struct error *error)
{
	struct helpers *h = calloc(1, sizeof(*h));
	if (!h)
		return error_oom(error);

	*h = (struct helpers){ event, on_progress, userdata, .opener.helpers = h, .reader.helpers = h };
	list_init(&h->opener.calls);
	list_init(&h->reader.calls);

	int r = start_both(h);
	if (r < 0) {
		helpers_free(h);
		return error_set(error, r, "Cannot start a helper process from /proc/self/exe: %m");
	}

	*ret = h;
	return 0;
}

void helpers_stop(struct helpers *h)
{
	h->refusing = true;
	kill_both(h, NULL, 0);
}

void helpers_free(struct helpers *h)
{
	if (!h)
		return;

	helpers_stop(h);

	/* Dying takes a moment, and then their CPU time counts as our children's. One that is stuck is left to init. */
	for (int attempt = 0; reap(h), h->killed.n > 0 && attempt < 200; attempt++)
		usleep(1000);

	vector_free(&h->killed);
	free(h);
}

int helpers_call(struct helpers *h, const struct helper_call *asked)
{
	struct link *link = job_is_for_reader(asked->job) ? &h->reader : &h->opener;
	struct message_header header = { asked->request_size + asked->tail_size, (int32_t)asked->job };

	/* A close that was refused would leave the file open for good. */
	bool is_full = asked->job != JOB_CLOSE && (link->n_calls >= CALLS_MAX || link->output.size >= OUTPUT_MAX);

	if (asked->request_size + asked->tail_size > MESSAGE_SIZE_MAX)
		return -E2BIG;
	if (is_full || !ensure_running(h))
		return -EAGAIN;

	struct call *call = malloc(sizeof(*call));
	if (!call || !buffer_reserve(&link->output, sizeof(header) + header.size)) {
		link->output.failed = false;
		free(call);
		return -EAGAIN;
	}

	buffer_append(&link->output, &header, sizeof(header));
	buffer_append(&link->output, asked->request, asked->request_size);
	buffer_append(&link->output, asked->tail, asked->tail_size);

	*call = (struct call){ .done = asked->done, .userdata = asked->userdata };
	list_append(&link->calls, &call->node);
	link->n_calls++;
	h->n_jobs++;
	return 0;
}

static void cancel_in(struct link *link, const void *userdata)
{
	LIST_FOREACH (struct call, call, &link->calls, node)
		if (call->userdata == userdata)
			call->done = NULL;
}

void helpers_cancel(struct helpers *h, const void *userdata)
{
	cancel_in(&h->opener, userdata);
	cancel_in(&h->reader, userdata);
}

uint64_t helpers_new_handle(struct helpers *h)
{
	return ++h->last_handle;
}

bool helpers_know_handle(const struct helpers *h, uint64_t handle)
{
	return handle > h->last_void_handle;
}

void helpers_close_handle(struct helpers *h, uint64_t handle)
{
	if (helpers_know_handle(h, handle))
		(void)helpers_call(h, &(struct helper_call){ JOB_CLOSE, &handle, sizeof(handle) });
}

static void enforce_deadline(struct link *link, uint64_t time_ns)
{
	/* It may be we who were held up. */
	if (link->n_calls > 0 && link->job_began_ns > 0)
		receive(link);
	if (link->n_calls == 0)
		return;

	uint64_t cpu_ns = child_cpu_ns(&link->child);

	if (link->job_began_ns == 0)
		link->job_began_ns = link->last_ran_ns = time_ns;
	if (TAKE(link->last_cpu_ns, cpu_ns) != cpu_ns)
		link->last_ran_ns = time_ns;

	if (time_ns >= link->last_ran_ns + BLOCKED_MAX_NS || time_ns >= link->job_began_ns + BUSY_MAX_NS)
		replace(link, HELPER_STALLED);
}

void helpers_tick(struct helpers *h, uint64_t time_ns)
{
	enforce_deadline(&h->opener, time_ns);
	enforce_deadline(&h->reader, time_ns);
	reap(h);
}

bool helpers_are_running(const struct helpers *h)
{
	return h->opener.source;
}

size_t helpers_n_stuck(const struct helpers *h)
{
	return h->killed.n;
}

bool helpers_is_stuck(const struct helpers *h, pid_t pid)
{
	VECTOR_FOREACH (child, &h->killed)
		if (child->pid == pid)
			return true;
	return false;
}

pid_t helpers_last_culprit(const struct helpers *h)
{
	return h->last_culprit;
}

struct helpers_status helpers_status(const struct helpers *h)
{
	struct helpers_status status = {
		.cpu_ns = h->reaped_cpu_ns + child_cpu_ns(&h->opener.child) + child_cpu_ns(&h->reader.child),
		.n_jobs = h->n_jobs,
		.n_replacements = h->n_replacements,
		.n_queued = h->opener.n_calls + h->reader.n_calls,
	};

	VECTOR_FOREACH (child, &h->killed)
		status.cpu_ns += child_cpu_ns(child);
	return status;
}

uint64_t helpers_memory_bytes(const struct helpers *h)
{
	return child_memory_bytes(&h->opener.child) + child_memory_bytes(&h->reader.child);
}
