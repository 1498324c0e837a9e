#include "recorder/sites.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/text.h"

static int intern_mapping(struct profile *profile, const char *path, const char *build_id)
{
	int path_id = profile_intern_string(profile, path), build_id_id = profile_intern_string(profile, build_id);

	if (path_id < 0 || build_id_id < 0)
		return -ENOMEM;
	return profile_intern_mapping(profile, &(struct profile_mapping){ path_id, build_id_id });
}

static int intern_native_frame(struct profile *profile, const char *path, const char *build_id, uint64_t position,
			       struct chunk_function function)
{
	char stand_in[NAME_MAX + 32];

	if (!function.name)
		snprintf(stand_in, sizeof(stand_in), "%.255s+0x%" PRIx64, path_basename(path), function.start);

	int mapping = intern_mapping(profile, path, build_id);
	int name = profile_intern_string(profile, function.name ?: stand_in);

	if (mapping < 0 || name < 0)
		return -ENOMEM;

	return profile_intern_frame(profile, &(struct profile_frame){ .offset = position,
								      .mapping = mapping,
								      .name = name,
								      .kind = FRAME_NATIVE,
								      .unnamed = !function.name });
}

int sites_unread_frame(struct window *w, const struct mapping *mapping, uint64_t address)
{
	uint64_t position = mapping_position(mapping, address);

	return intern_native_frame(w->profile, code_file_of(mapping->file)->path, "", position,
				   (struct chunk_function){ .start = position });
}

static bool runs_between_programs(const char *kernel_function)
{
	static const char *const names[] = { "do_exit", "begin_new_exec", "load_elf_binary", "bprm_execve" };

	for (size_t i = 0; i < ELEMENTSOF(names); i++) {
		const char *rest = startswith(kernel_function, names[i]);

		if (rest && (*rest == 0 || *rest == '.'))
			return true;
	}
	return false;
}

static int fill(struct site *site, struct window *w, const struct code_file *file, const struct code_object *object,
		const struct chunk *chunk, uint64_t position)
{
	struct chunk_function function = chunk_function(chunk, position);
	bool is_kernel = file->source == CODE_KERNEL;

	/* A kernel address would give away where the kernel lies in memory, and means nothing after a reboot. */
	int frame = is_kernel ? window_plain_frame(w, FRAME_KERNEL, function.name ?: FRAME_NAME_UNKNOWN, !function.name)
			      : intern_native_frame(w->profile, file->path, object->info.build_id, position, function);
	if (frame < 0)
		return -ENOMEM;

	*site = (struct site){ .position = position, .frame = frame, .rule = *chunk_rule(chunk, position) };
	if (function.name)
		site->flags =
			SITE_NAMED | (is_kernel && runs_between_programs(function.name) ? SITE_BETWEEN_PROGRAMS : 0);
	return 0;
}

static int find_outside_elf(struct sites *sites, struct window *w, const struct site **ret)
{
	if (sites->uncached.window != w->serial) {
		int frame = window_plain_frame(w, FRAME_UNKNOWN, FRAME_NAME_UNKNOWN, false);

		if (frame < 0)
			return -ENOMEM;
		sites->uncached = (struct site){ .window = w->serial, .frame = frame, .rule.kind = RULE_NONE };
	}

	*ret = &sites->uncached;
	return 0;
}

int sites_find(struct sites *sites, struct window *w, const struct mapping *mapping, const struct image *image,
	       uint64_t address, const struct site **ret)
{
	const struct file_version *version = NULL;
	const struct chunk *chunk;

	int r = mapping->file ? mapping_version(mapping, image, &version) : 0;
	if (r < 0)
		return r;
	if (!version || !version->object)
		return find_outside_elf(sites, w, ret);

	uint64_t position = mapping_position(mapping, address);
	struct site *site = &sites->cached[hash_u64(position + (version->id << 40)) % SITES_CACHED];

	if (site->position != position || site->version != (uint32_t)version->id || site->window != w->serial) {
		r = mapping_chunk(mapping, image, version, position, &chunk);
		if (r == 0)
			r = fill(site, w, code_file_of(mapping->file), version->object, chunk, position);
		if (r < 0)
			return r;

		site->version = version->id;
		site->window = w->serial;
	}

	*ret = site;
	return 0;
}
