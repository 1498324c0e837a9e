#include "tests/tools/replay/tape.h"

#include <sys/mman.h>

#include "base/clock.h"
#include "base/hash.h"
#include "bpf/records.h"
#include "capture/bpf-record.h"
#include "capture/perf-record.h"

#define RECORDS_MAX (16 * MIB)
#define BYTES_MAX (4 * GIB)

__typeof__(bpf_assembler_take) __real_bpf_assembler_take, __wrap_bpf_assembler_take;
__typeof__(perf_record_decode) __real_perf_record_decode, __wrap_perf_record_decode;

static struct tape *the_tape;

struct tape *tape_new(unsigned n_sample_tracks)
{
	struct tape *tape = mmap(NULL, sizeof(*tape) + RECORDS_MAX * sizeof(*tape->records) + BYTES_MAX,
				 PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (tape == MAP_FAILED)
		return NULL;

	tape->n_sample_tracks = n_sample_tracks;
	return the_tape = tape;
}

static void save(struct tape *tape, unsigned track, uint64_t time_ns, struct cursor bytes)
{
	uint8_t *at = (uint8_t *)(tape->records + RECORDS_MAX) + tape->n_bytes;

	tape->has_overflowed |= tape->n_records == RECORDS_MAX || tape->n_bytes + bytes.left > BYTES_MAX;
	if (tape->has_overflowed)
		return;

	memcpy(at, bytes.at, bytes.left);
	tape->records[tape->n_records++] = (struct tape_record){ time_ns, cursor_over(at, bytes.left), track };
	tape->n_bytes += bytes.left;
	tape->n_sample_bytes += track < tape->n_sample_tracks ? bytes.left : 0;
}

uint64_t __wrap_bpf_assembler_take(struct bpf_assembler *a, struct cursor record, struct sink *sink)
{
	struct record_header header;
	struct cursor c = record;

	/* All pieces of a sample have the same time, and so get the same track. */
	if (the_tape->is_recording && cursor_read(&c, &header) == 0) {
		save(the_tape, hash_bytes(&header.time_ns, sizeof(header.time_ns)) % the_tape->n_sample_tracks,
		     header.time_ns, record);
		the_tape->n_samples += header.type == RECORD_SAMPLE;
	}
	return __real_bpf_assembler_take(a, record, sink);
}

int __wrap_perf_record_decode(struct cursor bytes, struct perf_record *ret)
{
	int r = __real_perf_record_decode(bytes, ret);

	if (the_tape->is_recording && ret->event)
		save(the_tape, the_tape->n_sample_tracks, ret->event->time_ns, bytes);
	return r;
}

void tape_start(struct tape *tape)
{
	tape->start_ns = now_ns(CLOCK_MONOTONIC);
	tape->is_recording = true;
}

static int compare_records(const void *left, const void *right)
{
	const struct tape_record *a = left, *b = right;

	return CMP(a->track, b->track) ?: CMP(a->time_ns, b->time_ns) ?: CMP(a->bytes.at, b->bytes.at);
}

void tape_stop(struct tape *tape, uint64_t rate)
{
	uint64_t elapsed_ns = now_ns(CLOCK_MONOTONIC) - tape->start_ns;

	tape->is_recording = false;
	tape->duration_ns = tape->n_samples * NSEC_PER_SEC / rate;
	qsort(tape->records, tape->n_records, sizeof(*tape->records), compare_records);

	for (struct tape_record *r = tape->records; r < tape->records + tape->n_records; r++)
		r->time_ns = (unsigned __int128)LESS_BY(r->time_ns, tape->start_ns) * tape->duration_ns / elapsed_ns;
}

static const struct tape_record *find_track(const struct tape *tape, unsigned track)
{
	size_t low = 0, high = tape->n_records;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (tape->records[middle].track < track)
			low = middle + 1;
		else
			high = middle;
	}
	return tape->records + low;
}

struct tape_track tape_track(const struct tape *tape, unsigned track)
{
	return (struct tape_track){ find_track(tape, track), find_track(tape, track + 1) };
}
