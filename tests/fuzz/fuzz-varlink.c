/* The input is what a client sends to a server, whose method Echo decodes its bytes and returns them. */
#include <sys/socket.h>

#include "base/io.h"
#include "control/server.h"
#include "fuzz.h"

static void echo(call_id call, json_t *parameters, void *userdata)
{
	_cleanup_(buffer_free) struct buffer bytes = {};
	struct server **server = userdata;

	if (varlink_decode_bytes(json_object_get(parameters, "data"), &bytes) < 0)
		return server_refuse_parameter(*server, call, "data");

	server_reply(*server, call,
		     json_pack("{s:o, s:o}", "data", varlink_bytes(bytes.data, bytes.size), "text",
			       varlink_text(buffer_string(&bytes))));
}

/* The listener gets an abstract name that no other socket has. */
static void connect_sockets(int listener, int client)
{
	struct sockaddr_un address = { AF_UNIX };
	socklen_t size = sizeof(address);

	check(bind(listener, (struct sockaddr *)&address, sizeof(sa_family_t)) == 0 && listen(listener, 1) == 0);
	check(getsockname(listener, (struct sockaddr *)&address, &size) == 0);
	check(connect(client, (struct sockaddr *)&address, size) == 0);
}

/* Returns whether there are any. */
static bool check_replies(struct cursor replies)
{
	bool any = replies.left > 0;

	for (const char *text; cursor_string(&replies, &text) == 0;) {
		json_auto_t *reply = NULL;

		check(varlink_parse(text, strlen(text), &reply) == 0);
	}
	check(replies.left == 0);
	return any;
}

bool fuzz_one(struct cursor input)
{
	static const struct server_method methods[] = { { "Echo", echo }, {} };
	_cleanup_close_ int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	_cleanup_close_ int client = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	_cleanup_(sd_event_unrefp) sd_event *event = NULL;
	_cleanup_(buffer_free) struct buffer replies = {};
	struct server *server;

	connect_sockets(listener, client);
	check(sd_event_new(&event) >= 0);
	check(server_new(event, listener, &(struct server_settings){ "", methods, (gid_t)-1, &server }, &server) == 0);

	check(write_all(client, input.at, MIN(input.left, 2 * SERVER_CALL_SIZE_MAX)) == 0);
	while (sd_event_run(event, 0) > 0)
		(void)read_all(client, SIZE_MAX / 2, &replies);

	server_free(server);
	return check_replies(cursor_over(replies.data, replies.size));
}

bool fuzz_seed(unsigned index, struct buffer *into)
{
	static const char *const calls[] = {
		"{\"method\":\"org.varlink.service.GetInfo\",\"parameters\":null}",
		"{\"method\":\"org.varlink.service.GetInterfaceDescription\","
		"\"parameters\":{\"interface\":\"" CONTROL_INTERFACE "\"}}",
		"{\"method\":\"" CONTROL_INTERFACE ".Echo\",\"parameters\":{\"data\":\"w6n/AA==\"}}",
		"{\"method\":\"" CONTROL_INTERFACE ".Echo\",\"oneway\":true}",
		"{\"method\":\"another.\\u00e9.Method\",\"parameters\":{\"a\":[1,2.5e3]}}",
	};

	for (size_t i = index; i < ELEMENTSOF(calls); i++)
		buffer_append(into, calls[i], strlen(calls[i]) + 1);
	return index < ELEMENTSOF(calls);
}
