#pragma once

#include "daemon/manager.h"

/* Answers ReadUnstored with the writer's queue and `open`, which may be NULL. */
void unstored_reply(struct manager *m, call_id call, int64_t since_ns, const struct profile *open);
