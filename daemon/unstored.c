#include "daemon/unstored.h"

#include "profile/pprof.h"

static int append_window(json_t *windows, const struct store_file *file, const struct buffer *pprof, bool open)
{
	json_t *window =
		json_pack("{s:I, s:I, s:I, s:b, s:o}", "sequence", file->sequence, "start_ns", file->start_ns, "end_ns",
			  file->end_ns, "open", open, "pprof", varlink_bytes(pprof->data, pprof->size));

	return json_array_append_new(windows, window) < 0 ? -ENOMEM : 0;
}

static int append_closed(const struct store_file *file, const struct buffer *pprof, void *windows)
{
	return append_window(windows, file, pprof, false);
}

/* Without gzip, which would take the event loop longer than all the rest. */
static int append_open(struct manager *m, json_t *windows)
{
	_cleanup_(buffer_free) struct buffer pprof = {};
	const struct profile *open = recorder_open_window(m->recorder);
	struct store_file file = writer_name_window(m->writer, open);

	return pprof_encode_plain(open, &pprof) ?: append_window(windows, &file, &pprof, true);
}

void unstored_reply(struct manager *m, call_id call, int64_t since_ns)
{
	json_auto_t *windows = json_array();

	if (writer_read_queue(m->writer, since_ns, append_closed, windows) < 0 || append_open(m, windows) < 0)
		server_fail(m->server, call, "profd has no memory left to copy the open window. Try again.");
	else
		server_reply(m->server, call,
			     json_pack("{s:o, s:O}", "store", varlink_text(m->store_path), "windows", windows));
}
