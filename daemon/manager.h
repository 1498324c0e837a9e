/*
 * The state of the daemon, which the files of this directory share. All of it belongs to the event loop's thread. The
 * thread that makes replies only reads `store_path` and `reading_done_fd`, which never change.
 */
#pragma once

#include "base/list.h"
#include "base/log.h"
#include "budget/budget.h"
#include "control/server.h"
#include "daemon/listener.h"
#include "recorder/recorder.h"
#include "store/writer.h"

struct manager {
	const struct config_source *source;
	struct config config; /* As in effect: a setting that needs a restart keeps its old value. */
	int64_t started_ns;   /* Wall clock. */
	uint64_t started_monotonic_ns;

	sd_event *event;
	struct recorder *recorder;
	struct writer *writer;
	char *store_path;
	struct listener listener;
	struct server *server;

	/* windows.c */
	int timer_fd;
	struct list barriers;  /* Those that the recorder has yet to finish, in order. */
	struct list snapshots; /* Closed, and waiting for the writer. */
	bool store_was_failing;
	struct rate_limit store_warnings;
	struct rate_limit drop_warnings;
	uint64_t reported_dropped_sequence;

	/* unstored.c */
	struct list readings; /* Only the first may have a thread. */
	int reading_done_fd;

	/* health.c */
	struct budget budget;
	uint64_t watchdog_ns; /* 0 without a watchdog. */
	struct error last_status_text;
	uint64_t reported_notes[RECORDER_NOTES_MAX]; /* Hashes of the last that were logged. */
	size_t n_reported_notes;
	struct rate_limit budget_messages;
	struct rate_limit stall_warnings;

	bool stopping;
};

/* Starts sampling and serving. SIGTERM, SIGINT and SIGHUP must be blocked. Logs why it fails. */
int manager_new(const struct config_source *source, struct config *config, struct manager **ret);
void manager_free(struct manager *m);
DEFINE_CLEANUP(struct manager *, manager_free)

/* Returns the exit status. */
int manager_run(struct manager *m);

struct retention_limits manager_limits(const struct manager *m);

/* Rereads the configuration, and answers the call. Asked for through windows_reload(). */
void manager_reload_now(struct manager *m, call_id call);

json_t *manager_status(struct manager *m);

/* The socket's interface. */
struct server_settings manager_interface(struct manager *m, gid_t group);
