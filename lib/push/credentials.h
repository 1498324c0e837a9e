/* The secret that the server asks for. It comes from a file, and no message ever quotes it. */
#pragma once

#include "base/error.h"

/* The names of the systemd credentials. */
#define PUSH_BASIC_AUTH_CREDENTIAL "profd.push.basic-auth"
#define PUSH_BEARER_TOKEN_CREDENTIAL "profd.push.bearer-token"

enum push_scheme {
	PUSH_BASIC,
	PUSH_BEARER,
};

/* All zeroes is no credentials. */
struct push_credentials {
	char *header; /* The whole Authorization line. */
	char *secret; /* The password or the token. */
	char *path;   /* Where it came from, if from a file. */
};

/* `data` is one line, however an editor saved it: USER:PASSWORD, or a token. */
int push_credentials_parse(enum push_scheme scheme, const void *data, size_t size, struct push_credentials *ret,
			   struct error *error);

/* Reads whichever file is named. With neither, looks in `directory`, which is $CREDENTIALS_DIRECTORY or NULL. */
int push_credentials_load(const char *basic_file, const char *bearer_file, const char *directory,
			  struct push_credentials *ret, struct error *error);

/* Overwrites the secret, plain or encoded, wherever a server has echoed it in `text`. */
void push_credentials_redact(const struct push_credentials *c, char *text);

/* Usable as _cleanup_(push_credentials_free). */
void push_credentials_free(struct push_credentials *c);
