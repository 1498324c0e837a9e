#include "capture/settings.h"

#include <strings.h>

static const char *const backend_names[] = { [CAPTURE_AUTO] = "auto", [CAPTURE_BPF] = "bpf", [CAPTURE_PERF] = "perf" };

const char *capture_backend_name(enum capture_backend backend)
{
	return backend_names[backend];
}

int capture_backend_parse(const char *name, enum capture_backend *ret)
{
	for (size_t i = 0; i < ELEMENTSOF(backend_names); i++)
		if (strcasecmp(name, backend_names[i]) == 0) {
			*ret = i;
			return 0;
		}
	return -EINVAL;
}
