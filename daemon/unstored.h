#pragma once

#include "daemon/manager.h"

/* Answers ReadUnstored with the writer's queue and the open window. For the handler of a barrier. */
void unstored_reply(struct manager *m, call_id call, int64_t since_ns);
