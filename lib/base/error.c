#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_format(struct error *error, int code, const char *format, ...)
{
	struct error formatted;
	va_list arguments;

	if (!error)
		return;

	va_start(arguments, format);
	errno = abs(code);
	vsnprintf(formatted.message, sizeof(formatted.message), format, arguments);
	va_end(arguments);
	*error = formatted;
}
