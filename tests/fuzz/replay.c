/*
 * Runs a fuzz target without libFuzzer, so with any compiler.
 *   replay-TARGET FILE...           prints "accepted FILE" or "refused FILE" for each
 *   replay-TARGET --seeds DIRECTORY writes the inputs that the target makes itself
 */
#include <fcntl.h>

#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "fuzz.h"

static int write_seed(const char *directory, unsigned index, const struct buffer *seed)
{
	_cleanup_free_ char *path = NULL;

	if (buffer_error(seed) < 0 || asprintf(&path, "%s/seed-%u", directory, index) < 0)
		return log_oom();

	_cleanup_close_ int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	int r = fd < 0 ? negative_errno() : write_all(fd, seed->data, seed->size);

	return r < 0 ? log_error_errno(r, "Cannot write %s: %m", path) : 0;
}

static int write_seeds(const char *directory)
{
	_cleanup_(buffer_free) struct buffer seed = {};
	int r = 0;

	for (unsigned i = 0; r == 0 && fuzz_seed && fuzz_seed(i, &seed); i++) {
		r = write_seed(directory, i, &seed);
		buffer_clear(&seed);
	}
	return r;
}

static int replay(const char *path)
{
	_cleanup_(buffer_free) struct buffer file = {};

	int r = read_file_at(AT_FDCWD, path, 16 * MIB, &file);
	if (r < 0)
		return log_error_errno(r, "Cannot read %s: %m", path);

	/* The buffer has room to spare, which would hide a read past the end. */
	_cleanup_free_ void *exact = malloc(MAX(file.size, 1));
	if (!exact)
		return log_oom();

	memcpy(exact, file.data, file.size);
	printf("%s %s\n", fuzz_one(cursor_over(exact, file.size)) ? "accepted" : "refused", path);
	return fflush(stdout);
}

int main(int argc, char **argv)
{
	if (argc == 3 && streq(argv[1], "--seeds"))
		return write_seeds(argv[2]) < 0;

	for (int i = 1; i < argc; i++)
		if (replay(argv[i]) < 0)
			return EXIT_FAILURE;
	return EXIT_SUCCESS;
}
