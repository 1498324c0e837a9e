#include "daemon/windows.h"

#include <inttypes.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "control/status.h"
#include "daemon/unstored.h"

#define WRITER_STUCK_NS (10 * NSEC_PER_SEC)
#define WARNING_INTERVAL_NS (10 * NSEC_PER_MINUTE)

enum purpose {
	CLOSE_ON_TIME,
	CLOSE_FOR_SNAPSHOT,
	CLOSE_LAST,
	READ,
	RELOAD,
};

/* One of the recorder's barriers. A snapshot's lives on until its window is stored. */
struct barrier {
	struct manager *manager;
	struct list node;
	enum purpose purpose;
	call_id call;
	struct span range;      /* Of a read. */
	struct store_file file; /* Of a snapshot, once it is closed. */
};

static void on_barrier(struct profile *window, void *userdata);

static void barrier_free(struct barrier *b)
{
	list_remove(&b->node);
	free(b);
}

static bool closes_window(const struct barrier *b)
{
	return b->purpose != READ && b->purpose != RELOAD;
}

static int barrier_start(struct manager *m, const struct barrier *template, uint64_t patience_ns)
{
	struct barrier *b = malloc(sizeof(*b));
	if (!b)
		return -ENOMEM;

	*b = *template;
	b->manager = m;
	list_append(&m->barriers, &b->node);

	int r = closes_window(b)     ? recorder_close_window(m->recorder, patience_ns, on_barrier, b)
		: b->purpose == READ ? recorder_peek(m->recorder, patience_ns, on_barrier, b)
				     : recorder_settle(m->recorder, patience_ns, on_barrier, b);
	if (r < 0)
		barrier_free(b);
	return r;
}

static void barrier_start_for_call(struct manager *m, const struct barrier *template, uint64_t patience_ns)
{
	struct error error;

	int r = barrier_start(m, template, patience_ns);
	if (r < 0) {
		error_format(&error, r, "profd cannot settle its samples: %m. Try again.");
		server_fail(m->server, template->call, error.message);
	}
}

static void on_barrier(struct profile *window, void *userdata)
{
	struct barrier *b = userdata;
	struct manager *m = b->manager;

	if (closes_window(b))
		b->file = writer_submit(m->writer, window);
	else if (b->purpose == READ)
		unstored_reply(m, b->call, b->range);
	else
		manager_reload_now(m, b->call);

	if (b->purpose == CLOSE_FOR_SNAPSHOT || b->purpose == CLOSE_LAST)
		list_append(&m->snapshots, &b->node);
	else
		barrier_free(b);
}

void windows_store(struct profile *window, void *manager)
{
	struct manager *m = manager;

	writer_submit(m->writer, window);
}

void windows_snapshot(struct manager *m, call_id call)
{
	if (m->stopping)
		server_fail(m->server, call, "profd is stopping, and stores its last window as it does.");
	else
		barrier_start_for_call(m, &(struct barrier){ .purpose = CLOSE_FOR_SNAPSHOT, .call = call },
				       RECORDER_PATIENCE_SNAPSHOT);
}

void windows_read_unstored(struct manager *m, call_id call, struct span range)
{
	barrier_start_for_call(m, &(struct barrier){ .purpose = READ, .call = call, .range = range },
			       RECORDER_PATIENCE_PEEK);
}

/* Samples on their way belong under the old settings: an exclusion that ends must not let them in. */
void windows_reload(struct manager *m, call_id call)
{
	if (barrier_start(m, &(struct barrier){ .purpose = RELOAD, .call = call }, RECORDER_PATIENCE_INTERVAL) < 0)
		manager_reload_now(m, call);
}

int windows_flush(struct manager *m)
{
	recorder_stop(m->recorder);
	return barrier_start(m, &(struct barrier){ .purpose = CLOSE_LAST }, RECORDER_PATIENCE_STOP);
}

bool writer_is_stuck(const struct writer_status *status)
{
	return status->busy_since_ns > 0 && now_ns(CLOCK_MONOTONIC) - status->busy_since_ns > WRITER_STUCK_NS;
}

/* Returns 1 if the window is stored, 0 if it is too early to say, or else why it is not. */
static int find_fate(struct manager *m, const struct writer_status *status, uint64_t sequence, struct error *error)
{
	if (sequence == status->stored_sequence ||
	    (sequence < status->stored_sequence && sequence > status->dropped_sequence))
		return 1;
	if (status->failing && sequence <= MAX(status->failed_sequence, status->dropped_sequence))
		return error_set(error, -EIO, "%s", status->error.message);
	if (sequence <= status->dropped_sequence)
		return error_set(error, -ENOBUFS, "The window was dropped, as the store %s did not take it in time.",
				 m->store_path);
	if (writer_is_stuck(status))
		return error_set(error, -ETIMEDOUT, "The store %s does not answer. Check its file system.",
				 m->store_path);
	return 0;
}

static void log_store_health(struct manager *m, const struct writer_status *status)
{
	if (status->failing && !m->stopping && rate_limit_pass(&m->store_warnings, WARNING_INTERVAL_NS)) {
		log_warning("%s Sampling goes on.", status->error.message);
		m->store_was_failing = true;
	}
	if (!status->failing && TAKE(m->store_was_failing, false))
		log_info("The store can be written again.");

	if (status->dropped_sequence > m->reported_dropped_sequence &&
	    rate_limit_pass(&m->drop_warnings, WARNING_INTERVAL_NS)) {
		log_warning("Dropping windows that could not be stored: %" PRIu64 " samples so far.",
			    status->dropped_samples);
		m->reported_dropped_sequence = status->dropped_sequence;
	}
}

void windows_follow_writer(struct manager *m)
{
	struct writer_status status;
	struct error error;

	writer_status(m->writer, &status);
	log_store_health(m, &status);

	LIST_FOREACH (struct barrier, b, &m->snapshots, node) {
		int r = find_fate(m, &status, b->file.sequence, &error);
		if (r == 0)
			break;

		if (b->purpose == CLOSE_LAST) {
			if (r < 0)
				log_error("%s Stopping with %" PRIu64 " samples not stored.", error.message,
					  status.queued_samples);
			sd_event_exit(m->event, r < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
		} else if (r < 0) {
			server_fail(m->server, b->call, error.message);
		} else {
			server_reply(m->server, b->call, status_file(m->store_path, &b->file));
		}
		barrier_free(b);
	}
}

static int on_writer(sd_event_source *source, int fd, uint32_t events, void *manager)
{
	eventfd_t count;

	eventfd_read(fd, &count);
	windows_follow_writer(manager);
	return 0;
}

int windows_schedule(struct manager *m)
{
	uint64_t now = now_ns(CLOCK_REALTIME), next = now - now % m->config.interval_ns + m->config.interval_ns;
	struct itimerspec when = { .it_value = { next / NSEC_PER_SEC, next % NSEC_PER_SEC } };

	/* ECANCELED only reports an earlier step of the clock. The timer is set all the same. */
	if (timerfd_settime(m->timer_fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &when, NULL) < 0 &&
	    errno != ECANCELED)
		return negative_errno();
	return 0;
}

/* Also fires when the clock is set, and after a suspend, so that the next window starts from the new time. */
static int on_timer(sd_event_source *source, int fd, uint32_t events, void *manager)
{
	struct manager *m = manager;
	uint64_t count;

	if ((read(fd, &count, sizeof(count)) < 0 && errno != ECANCELED) || m->stopping)
		return 0;

	/* If this fails, the window just runs on to the next boundary. */
	barrier_start(m, &(struct barrier){ .purpose = CLOSE_ON_TIME }, RECORDER_PATIENCE_INTERVAL);
	return windows_schedule(m);
}

int windows_start(struct manager *m)
{
	m->timer_fd = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);
	if (m->timer_fd < 0)
		return negative_errno();

	int r = sd_event_add_io(m->event, NULL, m->timer_fd, EPOLLIN, on_timer, m);
	if (r >= 0)
		r = sd_event_add_io(m->event, NULL, writer_fd(m->writer), EPOLLIN, on_writer, m);

	return r < 0 ? r : windows_schedule(m);
}

void windows_free(struct manager *m)
{
	LIST_FOREACH (struct barrier, b, &m->barriers, node)
		barrier_free(b);
	LIST_FOREACH (struct barrier, b, &m->snapshots, node)
		barrier_free(b);
	closep(&m->timer_fd);
}
