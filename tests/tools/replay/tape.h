/* The raw records of the rings, in memory that a forked child can fill. The linker leads the decoders through here. */
#pragma once

#include "base/cursor.h"

struct tape_record {
	uint64_t time_ns; /* From the start of the tape, once that has stopped. */
	struct cursor bytes;
	unsigned track;
};

struct tape_track {
	const struct tape_record *next;
	const struct tape_record *end;
};

/* Samples are dealt out to `n_sample_tracks` tracks. The one after those has the task records. */
struct tape {
	unsigned n_sample_tracks;
	bool is_recording;
	bool has_overflowed;
	uint64_t start_ns;
	uint64_t duration_ns;
	size_t n_bytes;
	size_t n_sample_bytes;
	size_t n_samples;
	size_t n_records;
	struct tape_record records[];
};

/* There is one tape for the life of the program. NULL without memory. */
struct tape *tape_new(unsigned n_sample_tracks);

void tape_start(struct tape *tape);

/* Also squeezes the time to that many samples a second: the recorder has had part of the CPUs meanwhile. */
void tape_stop(struct tape *tape, uint64_t rate);

/* In time order. */
struct tape_track tape_track(const struct tape *tape, unsigned track);
