/* The reader's jobs. */
#include <elf.h>
#include <malloc.h>
#include <sys/auxv.h>

#include "helper/workers.h"
#include "object/object.h"
#include "runtime/runtime.h"

static int open_own_vdso(struct object **ret)
{
	const Elf64_Ehdr *header =
		(const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR); /* NOLINT(performance-no-int-to-ptr) */

	if (!header)
		return -ENOENT;

	/* The section headers come last. */
	return object_open_memory(header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize, ret);
}

static int open_object(struct worker *w, const struct identify_request *asked, struct object **ret)
{
	if (asked->source == CODE_VDSO)
		return open_own_vdso(ret);

	int fd = descriptors_take(&w->descriptors, asked->handle);
	if (fd < 0)
		return fd;

	return asked->source == CODE_KERNEL ? object_open_kernel(fd, ret) : object_open(fd, ret);
}

static void append_findings(struct object *object, struct buffer *reply)
{
	for (const struct runtime *const *runtime = runtimes; *runtime; runtime++) {
		_cleanup_(buffer_free) struct buffer findings = {};

		if ((*runtime)->inspect)
			(*runtime)->inspect(object, &findings);

		uint32_t size = buffer_error(&findings) < 0 || findings.size > RUNTIME_FINDINGS_MAX ? 0 : findings.size;

		buffer_append(reply, &size, sizeof(size));
		buffer_append(reply, findings.data, size);
	}
}

int reader_identify(struct worker *w, struct cursor request, struct buffer *reply)
{
	_cleanup_(object_freep) struct object *object = NULL;
	struct identify_request asked;

	int r = cursor_read(&request, &asked);
	if (r == 0)
		r = open_object(w, &asked, &object);
	if (r < 0)
		return r;

	buffer_append(reply, object_info(object), sizeof(struct object_info));
	if (asked.source == CODE_FILE)
		append_findings(object, reply);

	r = map_put(&w->objects, asked.handle, object);
	if (r == 0)
		TAKE_PTR(object);
	return r;
}

int reader_add_debug(struct worker *w, struct cursor request, struct buffer *reply)
{
	struct debug_handles asked;

	if (cursor_read(&request, &asked) < 0)
		return -EBADMSG;

	_cleanup_close_ int fd = descriptors_take(&w->descriptors, asked.debug_file);
	struct object *object = map_get(&w->objects, asked.object);

	if (fd < 0 || !object)
		return -EBADF;
	return object_add_debug_file(object, TAKE_FD(fd));
}

int reader_chunk(struct worker *w, struct cursor request, struct buffer *reply)
{
	struct chunk_request asked;

	if (cursor_read(&request, &asked) < 0)
		return -EBADMSG;

	struct object *object = map_get(&w->objects, asked.handle);

	return object ? object_chunk(object, asked.index, reply) : -EBADF;
}

int reader_step(struct worker *w, struct cursor request, struct buffer *reply)
{
	_cleanup_(stack_copy_free) struct stack_copy stack = {};
	struct step_request asked;

	if (cursor_read(&request, &asked) < 0)
		return -EBADMSG;

	struct object *object = map_get(&w->objects, asked.handle);

	int r = object ? stack_copy_add(&stack, asked.stack_address, request.at, request.left) : -EBADF;
	if (r == 0)
		r = object_step(object, asked.offset, asked.exact, &stack, &asked.regs);

	buffer_append(reply, &asked.regs, sizeof(asked.regs));
	return r;
}

int reader_close(struct worker *w, struct cursor request, struct buffer *reply)
{
	uint64_t handle;

	if (cursor_read(&request, &handle) < 0)
		return -EBADMSG;

	_cleanup_(object_freep) struct object *object = map_remove(&w->objects, handle);
	_cleanup_close_ int unclaimed = object ? -1 : descriptors_take(&w->descriptors, handle);

	return 0;
}

int reader_trim(struct worker *w, struct cursor request, struct buffer *reply)
{
	MAP_FOREACH (struct object, object, &w->objects)
		object_trim(object);
	malloc_trim(0);
	return 0;
}
