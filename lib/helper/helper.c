/* A helper's main loop: one reply for each request, until the daemon hangs up. */
#include "helper/helper.h"

#include <signal.h>
#include <sys/prctl.h>

#include "base/io.h"
#include "base/text.h"
#include "helper/sandbox.h"
#include "helper/workers.h"
#include "object/object.h"
#include "runtime/runtime.h"

#define READER_MEMORY_MAX (512 * MIB)
#define READ_SIZE (16 * KIB)

static int (*const workers[N_JOBS])(struct worker *w, struct cursor request, struct buffer *reply) = {
	[JOB_OPEN] = opener_open,
	[JOB_OPEN_DEBUG] = opener_open_debug,
	[JOB_OPEN_KERNEL] = opener_open_kernel,
	[JOB_LIST_KERNEL_CODE] = opener_list_kernel_code,
	[JOB_SCAN] = opener_scan,
	[JOB_LIST] = opener_list,
	[JOB_FIND_CGROUP] = opener_find_cgroup,
	[JOB_IDENTIFY] = reader_identify,
	[JOB_ADD_DEBUG] = reader_add_debug,
	[JOB_CHUNK] = reader_chunk,
	[JOB_STEP] = reader_step,
	[JOB_CLOSE] = reader_close,
	[JOB_TRIM] = reader_trim,
};

static int run_runtime_job(struct worker *w, bool in_reader, struct cursor request, struct buffer *reply)
{
	uint64_t index;

	if (cursor_read(&request, &index) < 0 || index >= RUNTIMES_MAX || !runtimes[index])
		return -EBADMSG;

	runtime_job job = in_reader ? runtimes[index]->read : runtimes[index]->open;

	return job ? job(&w->descriptors, request, reply) : -EOPNOTSUPP;
}

static int run_job(struct worker *w, bool in_reader, unsigned job, struct cursor request, struct buffer *reply)
{
	if (job >= N_JOBS || job_is_for_reader(job) != in_reader)
		return -EOPNOTSUPP;

	int r = workers[job] ? workers[job](w, request, reply) : run_runtime_job(w, in_reader, request, reply);

	if (buffer_error(reply) < 0 || reply->size > MESSAGE_SIZE_MAX)
		return -ENOMEM;

	/* A file system may fail with any errno, but these speak of the helper. */
	return r == HELPER_STALLED || r == HELPER_DIED || r == HELPER_REPLACED ? -EIO : r;
}

/* Each reply goes out at once, so that the first request without one is the one that stalled. */
static int answer(struct worker *w, bool in_reader, unsigned job, struct cursor request)
{
	_cleanup_(buffer_free) struct buffer reply = {}, message = {};
	struct message_header header = { .code = run_job(w, in_reader, job, request, &reply) };

	header.size = header.code < 0 ? 0 : reply.size;
	buffer_append(&message, &header, sizeof(header));
	buffer_append(&message, reply.data, header.size);
	return buffer_error(&message) ?: write_all(WORKER_DAEMON_FD, message.data, message.size);
}

static int serve(bool in_reader)
{
	struct worker w = { .descriptors.socket_fd = WORKER_DESCRIPTORS_FD };
	_cleanup_(buffer_free) struct buffer input = {};

	for (;;) {
		uint8_t *room = buffer_reserve(&input, READ_SIZE);
		ssize_t n = room ? read(WORKER_DAEMON_FD, room, input.capacity - input.size) : -1;

		if (n < 0 && errno == EINTR)
			continue;
		if (n <= 0)
			return n == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
		input.size += n;

		struct cursor unread = cursor_over(input.data, input.size), request;

		for (int job; message_take(&unread, &job, &request) > 0;)
			if (answer(&w, in_reader, job, request) < 0)
				return EXIT_FAILURE;
		buffer_consume(&input, input.size - unread.left);
	}
}

static int prepare(const char *name, bool is_reader)
{
	/* A stop signal to the whole service must leave us for the last flush. */
	const int ignored[] = { SIGINT, SIGTERM, SIGHUP, SIGPIPE };

	for (size_t i = 0; i < ELEMENTSOF(ignored); i++)
		signal(ignored[i], SIG_IGN);

	if (prctl(PR_SET_NAME, name) < 0 || close_range(WORKER_DESCRIPTORS_FD + 1, ~0U, 0) < 0 || chdir("/") < 0)
		return negative_errno();
	if (!is_reader)
		return 0;

	object_prepare();
	return sandbox_enter(READER_MEMORY_MAX);
}

void helper_dispatch(int argc, char *argv[])
{
	if (argc != 1 || (!streq(argv[0], OPENER_NAME) && !streq(argv[0], READER_NAME)))
		return;

	bool is_reader = streq(argv[0], READER_NAME);

	_exit(prepare(argv[0], is_reader) < 0 ? EXIT_FAILURE : serve(is_reader));
}
