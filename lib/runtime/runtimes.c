#include "runtime/runtime.h"

#include "runtime/jit/jit.h"
#include "runtime/python/python.h"

const struct runtime *const runtimes[RUNTIMES_MAX + 1] = {
	&jit_runtime,
	&python_runtime,
	NULL,
};

static int ask(const struct runtime_host *host, unsigned job, struct cursor request, helper_handler done,
	       void *userdata)
{
	uint64_t index = host->index;

	return helpers_call(host->helpers, &(struct helper_call){ job, &index, sizeof(index), request.at, request.left,
								  done, userdata });
}

int runtime_ask_opener(const struct runtime_host *host, struct cursor request, helper_handler done, void *userdata)
{
	return ask(host, JOB_RUNTIME_OPEN, request, done, userdata);
}

int runtime_ask_reader(const struct runtime_host *host, struct cursor request, helper_handler done, void *userdata)
{
	return ask(host, JOB_RUNTIME_READ, request, done, userdata);
}
