/* The running test's own files as objects. */
#pragma once

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>

#include "../unit.h"

#include "object/chunk.h"
#include "object/object.h"

struct place {
	uintptr_t address;
	const char *path;
	uint64_t offset;
};

static inline int find_place(struct dl_phdr_info *info, size_t size, void *userdata)
{
	struct place *place = userdata;

	for (const Elf64_Phdr *p = info->dlpi_phdr; p < info->dlpi_phdr + info->dlpi_phnum; p++) {
		uint64_t at = place->address - info->dlpi_addr - p->p_vaddr;

		if (p->p_type == PT_LOAD && at < p->p_filesz) {
			place->path = *info->dlpi_name ? info->dlpi_name : "/proc/self/exe";
			place->offset = p->p_offset + at;
			return 1;
		}
	}
	return 0;
}

static inline struct place place_of(const void *address)
{
	struct place place = { .address = (uintptr_t)address, .path = "" };

	assert_true(dl_iterate_phdr(find_place, &place));
	return place;
}

static inline struct object *open_object(const char *path)
{
	struct object *o = NULL;

	assert_ok(object_open(open(path, O_RDONLY | O_CLOEXEC), &o));
	return o;
}

static inline struct chunk *chunk_at(struct object *o, uint64_t position)
{
	_cleanup_(buffer_free) struct buffer bytes = {};
	struct chunk *c = NULL;

	assert_ok(object_chunk(o, position >> CHUNK_SHIFT, &bytes));
	assert_ok(chunk_decode(cursor_over(bytes.data, bytes.size), &c));
	return c;
}

static inline int memory_file(const void *data, size_t size)
{
	int fd = memfd_create("test", MFD_CLOEXEC);

	assert_int_equal(pwrite(fd, data, size, 0), size);
	return fd;
}
