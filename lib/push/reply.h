/* What a server's answer means for the profile that was sent. */
#pragma once

#include "push/credentials.h"

enum push_verdict {
	PUSH_ACCEPTED,
	PUSH_REJECTED,      /* It will never take this profile. Move on. */
	PUSH_UNAVAILABLE,   /* It may take it later. */
	PUSH_MISCONFIGURED, /* It will take nothing until someone acts. */
};

struct push_reply {
	long status;
	const char *content_type; /* May be NULL. */
	const void *body;
	size_t size;
};

struct push_outcome {
	enum push_verdict verdict;
	uint64_t retry_after_ns; /* What the server asked for, or 0. */
	struct error error;      /* Unless accepted: the cause, in the server's words too, and the remedy. */
};

/* `credentials` are those that were sent. */
struct push_outcome push_reply_judge(const struct push_reply *reply, const struct push_credentials *credentials);

/* How long to wait after `n_failures` in a row, the last with this outcome. `random` spreads a fleet's retries. */
uint64_t push_retry_delay(const struct push_outcome *outcome, uint64_t n_failures, uint64_t random);
