#include "config/syntax.h"

#include <ctype.h>
#include <iconv.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/text.h"

#define UTF8_BOM "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

static const char *const quotes[][2] = { { "\"", "\"" }, { "'", "'" }, { "“", "”" }, { "‘", "’" } };

static char *trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = 0;
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

static bool starts_comment(char c)
{
	return c == '#' || c == ';';
}

/* A comment starts after a space, so that a path may hold '#'. */
static char *strip_comment(char *text)
{
	for (char *p = text; *p; p++)
		if (starts_comment(*p) && (p == text || isspace((unsigned char)p[-1]))) {
			*p = 0;
			break;
		}
	return trim(text);
}

void config_syntax_quote(const char *value, struct buffer *to)
{
	bool is_plain = !strpbrk(value, " \t\v\f#;");

	for (size_t i = 0; i < ELEMENTSOF(quotes); i++)
		is_plain &= !strstr(value, quotes[i][0]);

	for (size_t i = 0; !is_plain && i < ELEMENTSOF(quotes); i++)
		if (!strstr(value, quotes[i][1]))
			return buffer_printf(to, "%s%s%s", quotes[i][0], value, quotes[i][1]);

	/* One that holds every closing quote was read without any. */
	buffer_append_string(to, value);
}

static int unquote(char *text, char **ret, struct error *error)
{
	for (size_t i = 0; i < ELEMENTSOF(quotes); i++) {
		if (!startswith(text, quotes[i][0]))
			continue;

		char *value = text + strlen(quotes[i][0]), *end = strstr(value, quotes[i][1]);
		if (!end)
			return error_set(error, -EINVAL, "The quote is not closed. Add %s after the value.",
					 quotes[i][1]);
		if (*strip_comment(end + strlen(quotes[i][1])))
			return error_set(error, -EINVAL,
					 "There is text after the closing quote. Give each value a line.");

		*end = 0;
		*ret = value;
		return 0;
	}

	*ret = strip_comment(text);
	return 0;
}

static int parse_heading(const char *heading, char *line, struct error *error)
{
	size_t length = strlen(line);

	if (line[length - 1] == ']') {
		line[length - 1] = 0;
		if (strcasecmp(trim(line + 1), heading) == 0)
			return 0;
	}
	return error_set(error, -EINVAL, "Unknown heading. The only one is [%s], and it may be left out.", heading);
}

static int parse_line(const struct config_syntax *syntax, char *line, void *userdata, struct error *error)
{
	if (!*line || starts_comment(*line))
		return 0;
	if (*line == '[')
		return parse_heading(syntax->heading, strip_comment(line), error);

	char *equals = strchr(line, '='), *value = NULL;
	if (!equals)
		return error_set(error, -EINVAL, "'%.80s' is not a setting. Write it as 'name = value'.", line);

	*equals = 0;

	for (char *p = line; *p; p++)
		*p = *p == '_' ? '-' : tolower((unsigned char)*p);

	int r = unquote(trim(equals + 1), &value, error);

	return r < 0 ? r : syntax->take_setting(trim(line), value, userdata, error);
}

static int convert_utf16(const void *data, size_t size, struct buffer *into)
{
	size_t room = 2 * size;
	char *in = (char *)data, *out = (char *)buffer_reserve(into, room);

	if (!out)
		return -ENOMEM;

	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	if ((intptr_t)converter == -1)
		return negative_errno();

	int r = iconv(converter, &in, &size, &out, &room) == (size_t)-1 ? -EILSEQ : 0;

	iconv_close(converter);
	into->size = out - (char *)into->data;
	return r;
}

/* Gives the file as a C string in UTF-8. */
static int decode(const void *data, size_t size, struct buffer *into)
{
	if (size >= 2 && (memcmp(data, "\xff\xfe", 2) == 0 || memcmp(data, "\xfe\xff", 2) == 0)) {
		int r = convert_utf16(data, size, into);
		if (r < 0)
			return r;
	} else {
		buffer_append(into, data, size);
	}

	char *text = buffer_string(into);
	if (!text)
		return -ENOMEM;
	if (strlen(text) != into->size)
		return -EILSEQ;

	/* Text that was pasted from a web page has these where it shows spaces. */
	for (char *p = text; (p = strstr(p, NO_BREAK_SPACE));)
		memset(p, ' ', strlen(NO_BREAK_SPACE));
	return 0;
}

int config_syntax_parse(const struct config_syntax *syntax, const void *data, size_t size, const char *origin,
			void *userdata, struct error *error)
{
	_cleanup_(buffer_free) struct buffer text = {};
	struct error cause;

	int r = decode(data, size, &text);
	if (r < 0)
		return error_set(error, r, "Cannot read %s as text: %m. Save it as UTF-8.", origin);

	char *next = (char *)text.data;

	for (unsigned number = 1; *next; number++) {
		char *line = next + (startswith(next, UTF8_BOM) ? strlen(UTF8_BOM) : 0);
		char *end = line + strcspn(line, "\r\n");

		next = end + (startswith(end, "\r\n") ? 2 : *end ? 1 : 0);
		*end = 0;

		r = parse_line(syntax, trim(line), userdata, &cause);
		if (r < 0)
			return error_set(error, r, "%s:%u: %s", origin, number, cause.message);
	}
	return 0;
}
