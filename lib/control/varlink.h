/* Varlink's messages: JSON objects, each ended by a NUL. docs/socket.md describes profd's interface. */
#pragma once

#include <jansson.h>
#include <sys/un.h>

#include "base/buffer.h"
#include "base/error.h"

#define CONTROL_INTERFACE "io.profd.Control"

/* For a local json_t pointer, jansson's own json_auto_t drops the reference at the end of the scope. */

/* Returns the length of the address. */
int varlink_address(const char *path, struct sockaddr_un *ret, struct error *error);

/* Parses one message, given without its NUL. -EBADMSG unless it is a JSON object. */
int varlink_parse(const void *data, size_t size, json_t **ret);

/* Appends a message and its NUL. */
int varlink_append(struct buffer *to, const json_t *message);

/* The same for a reply. Takes over the reference to `parameters`. `error` is NULL for success. */
int varlink_append_reply(struct buffer *to, const char *error, json_t *parameters);

struct varlink_call {
	json_t *message; /* Owns the others. */
	const char *method;
	json_t *parameters; /* An object, or NULL. */
	bool oneway;
};

/* Parses one call, given without its NUL. The caller drops ret->message. */
int varlink_parse_call(const void *data, size_t size, struct varlink_call *ret);

/* A JSON string of any bytes. What is not UTF-8 becomes U+FFFD. */
json_t *varlink_text(const char *text);

/* Varlink has no type for bytes, so they travel as base64. */
json_t *varlink_bytes(const void *data, size_t size);
int varlink_decode_bytes(const json_t *string, struct buffer *into);
