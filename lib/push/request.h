/* The body of a call to Pyroscope's push API, which is a PushRequest of api/push/v1/push.proto. */
#pragma once

#include "push/settings.h"
#include "push/split.h"

#define PUSH_REQUEST_PATH "/push.v1.PusherService/Push"

/*
 * Replaces the contents of `into`. A request holds one profile, since the server may store part of a batch and still
 * fail it. A "host" among `labels` wins over `host`.
 */
int push_request_encode(const struct push_part *part, const char *host, const push_labels *labels, struct buffer *into);
