#include "push/credentials.h"

#include <ctype.h>
#include <fcntl.h>
#include <strings.h>

#include "base/io.h"
#include "base/text.h"

#define CREDENTIALS_SIZE_MAX (16 * KIB)
#define UTF8_BOM "\xef\xbb\xbf"

static void append_base64(struct buffer *into, const char *text)
{
	static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	while (*text) {
		size_t n = strnlen(text, 3);
		uint32_t bits = 0;

		for (size_t i = 0; i < n; i++)
			bits |= (uint32_t)(uint8_t)*text++ << (16 - 8 * i);
		for (size_t i = 0; i < 4; i++)
			buffer_append_byte(into, i <= n ? alphabet[(bits >> (18 - 6 * i)) & 63] : '=');
	}
}

static int extract_line(const char *data, size_t size, char **ret, struct error *error)
{
	size_t start = size >= strlen(UTF8_BOM) && memcmp(data, UTF8_BOM, strlen(UTF8_BOM)) == 0 ? strlen(UTF8_BOM) : 0;

	if (size > 0 && memchr(data, 0, size))
		return error_set(error, -EINVAL, "It is not plain text. Save it as UTF-8.");

	while (start < size && isspace((unsigned char)data[start]))
		start++;
	while (start < size && isspace((unsigned char)data[size - 1]))
		size--;
	if (start == size)
		return error_set(error, -EINVAL, "It is empty.");

	for (size_t i = start; i < size; i++)
		if (iscntrl((unsigned char)data[i]))
			return error_set(error, -EINVAL, "It must be one line, with no control characters.");

	*ret = strndup(data + start, size - start);
	return *ret ? 0 : error_oom(error);
}

/* These two append to the header, and return the secret part of the line. */
static const char *encode_basic(const char *line, struct buffer *header)
{
	const char *colon = strchr(line, ':');

	buffer_append_string(header, "Basic ");
	append_base64(header, line);

	/* Some services take their key as the user, with no password. */
	return !colon ? NULL : colon[1] ? colon + 1 : line;
}

static const char *encode_bearer(const char *line, struct buffer *header)
{
	if (strncasecmp(line, "Bearer ", strlen("Bearer ")) == 0)
		line += strlen("Bearer ");

	buffer_printf(header, "Bearer %s", line);
	for (const char *p = line; *p; p++)
		if (!isgraph((unsigned char)*p) || *p == '"')
			return NULL;
	return line;
}

int push_credentials_parse(enum push_scheme scheme, const void *data, size_t size, struct push_credentials *ret,
			   struct error *error)
{
	_cleanup_(push_credentials_free) struct push_credentials c = {};
	_cleanup_(buffer_free) struct buffer header = {};
	_cleanup_free_ char *line = NULL;

	int r = extract_line(data, size, &line, error);
	if (r < 0)
		return r;

	buffer_append_string(&header, "Authorization: ");

	const char *secret = scheme == PUSH_BASIC ? encode_basic(line, &header) : encode_bearer(line, &header);
	if (!secret)
		return error_set(error, -EINVAL, "It must hold %s.",
				 scheme == PUSH_BASIC ? "USER:PASSWORD" : "the token alone, with no spaces or quotes");

	c.secret = strdup(secret);
	if (!c.secret || !buffer_string(&header))
		return error_oom(error);

	c.header = (char *)TAKE_PTR(header.data);
	*ret = TAKE_STRUCT(c);
	return 0;
}

static int load_file(enum push_scheme scheme, const char *path, struct push_credentials *ret, struct error *error)
{
	_cleanup_(buffer_free) struct buffer text = {};
	struct error cause;

	/* A name that leads nowhere is not quoted: it may be the secret itself, given by mistake. */
	int r = read_file_at(AT_FDCWD, path, CREDENTIALS_SIZE_MAX, &text);
	if (r == -ENOENT || r == -ENAMETOOLONG)
		return error_set(error, r, "There is no such file as --%s-file names. Give it the path of a file.",
				 scheme == PUSH_BASIC ? "basic-auth" : "bearer-token");
	if (r < 0)
		return error_set(error, r, "Cannot read the credentials in %s: %m.", path);

	_cleanup_free_ char *origin = strdup(path);
	if (!origin)
		return error_oom(error);

	r = push_credentials_parse(scheme, text.data, text.size, ret, &cause);
	if (r < 0)
		return error_set(error, r, "Cannot use the credentials in %s. %s", path, cause.message);

	ret->path = TAKE_PTR(origin);
	return 0;
}

/* Leaves *ret alone if there is no such credential. */
static int find_credential(const char *directory, const char *name, char **ret)
{
	char *path;

	if (asprintf(&path, "%s/%s", directory, name) < 0)
		return -ENOMEM;

	if (access(path, F_OK) == 0)
		*ret = path;
	else
		free(path);
	return 0;
}

int push_credentials_load(const char *basic_file, const char *bearer_file, const char *directory,
			  struct push_credentials *ret, struct error *error)
{
	_cleanup_free_ char *basic_credential = NULL, *bearer_credential = NULL;

	if (!basic_file && !bearer_file && !isempty(directory)) {
		if (find_credential(directory, PUSH_BASIC_AUTH_CREDENTIAL, &basic_credential) < 0 ||
		    find_credential(directory, PUSH_BEARER_TOKEN_CREDENTIAL, &bearer_credential) < 0)
			return error_oom(error);

		basic_file = basic_credential;
		bearer_file = bearer_credential;
	}

	if (basic_file && bearer_file)
		return error_set(error, -EINVAL, "There are both basic credentials and a bearer token. Remove one.");
	if (basic_file)
		return load_file(PUSH_BASIC, basic_file, ret, error);
	if (bearer_file)
		return load_file(PUSH_BEARER, bearer_file, ret, error);

	*ret = (struct push_credentials){};
	return 0;
}

static void overwrite_all(char *text, const char *secret)
{
	size_t length = strlen(secret);

	for (char *found = text; length > 0 && (found = strstr(found, secret)); found += length)
		memset(found, '*', length);
}

void push_credentials_redact(const struct push_credentials *c, char *text)
{
	if (!c->header)
		return;

	overwrite_all(text, strrchr(c->header, ' ') + 1);
	overwrite_all(text, c->secret);
}

void push_credentials_free(struct push_credentials *c)
{
	free(c->header);
	free(c->secret);
	free(c->path);
	*c = (struct push_credentials){};
}
