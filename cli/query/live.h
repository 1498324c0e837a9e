#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Appends one screen of lines. Returns an exit status, and for a failure may leave the message in `error`. */
typedef int live_draw_fn(struct buffer *screen, void *userdata, struct error *error);

/*
 * Calls `draw` each second until 'q', SIGINT or SIGTERM, and returns the exit status. On a terminal each screen
 * replaces the last, unless `plain` is set. Elsewhere they follow each other.
 */
int live_run(live_draw_fn *draw, void *userdata, bool plain);
