/* Inside the server: from a parsed call to its handler. */
#pragma once

#include "control/server.h"

/* Answers org.varlink.service and unknown methods itself. */
void server_dispatch(struct server *s, const struct server_settings *settings, call_id id,
		     const struct varlink_call *call);
