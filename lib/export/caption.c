#include "export/caption.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

static _printf_(4, 5) void add_figure(struct caption *c, const char *label, bool doubtful, const char *format, ...)
{
	struct caption_figure *figure = &c->figures[c->n_figures++];
	va_list arguments;

	*figure = (struct caption_figure){ .label = label, .doubtful = doubtful };
	va_start(arguments, format);
	vsnprintf(figure->value, sizeof(figure->value), format, arguments);
	va_end(arguments);
}

static _printf_(2, 3) int add_notice(struct caption *c, const char *format, ...)
{
	va_list arguments;

	if (vector_reserve(&c->notices, 1) < 0)
		return -ENOMEM;

	va_start(arguments, format);
	int length = vasprintf(&c->notices.items[c->notices.n], format, arguments);
	va_end(arguments);
	if (length < 0)
		return -ENOMEM;

	c->notices.n++;
	return 0;
}

static void append_part(struct buffer *b, const char *part)
{
	if (!isempty(part))
		buffer_printf(b, "%s%s", b->size > 0 ? " · " : "", part);
}

static int set_subject(struct caption *c, const struct profile *p)
{
	const struct profile_info *info = profile_info(p);
	_cleanup_(buffer_free) struct buffer subject = {};

	append_part(&subject, profile_string(p, info->host));
	append_part(&subject, profile_string(p, info->scope));
	VECTOR_FOREACH (filter, &info->filters)
		append_part(&subject, profile_string(p, *filter));

	c->subject = buffer_string(&subject) ? strdup((char *)subject.data) : NULL;
	return c->subject ? 0 : -ENOMEM;
}

int caption_init(struct caption *c, const struct profile *p)
{
	const struct profile_info *info = profile_info(p);

	*c = (struct caption){ .range = timestamp_range(
				       (struct span){ info->start_ns, info->start_ns + info->duration_ns }) };
	add_figure(c, "CPU time", false, "%s", duration_text(profile_cpu_ns(p)).text);
	VECTOR_FOREACH (note, &info->notes)
		if (add_notice(c, "%s", profile_string(p, *note)) < 0)
			return -ENOMEM;
	return set_subject(c, p);
}

void caption_free(struct caption *c)
{
	VECTOR_FOREACH (notice, &c->notices)
		free(*notice);
	vector_free(&c->notices);
	free(TAKE_PTR(c->subject));
}

void caption_append_figures(struct buffer *b, const struct caption *c)
{
	for (size_t i = 0; i < c->n_figures; i++)
		buffer_printf(b, "%s%s: %s", i > 0 ? " · " : "", c->figures[i].label, c->figures[i].value);
}
