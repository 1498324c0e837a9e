/* The processes as they were at the last event: a pure state machine over events in time order. */
#pragma once

#include "base/clock.h"
#include "process/image.h"

#define MODEL_IMAGES_MAX 65536

/* An image stays for this long after its end, since a task is still sampled after its exit record. */
#define MODEL_LINGER_NS (1 * NSEC_PER_SEC)

/* Any of these may be NULL. */
struct model_observer {
	void (*forked)(const struct image *parent, struct image *child, void *userdata);
	void (*mapped)(struct image *image, const struct region *region, void *userdata); /* Again with each scan. */
	void (*ended)(struct image *image, void *userdata);

	/* Its runtime[] must go: the last reference has gone, or it has turned out to be another program. */
	void (*cleared)(struct image *image, void *userdata);
	void *userdata;
};

struct model {
	struct map images; /* By PID: the latest of each. */
	struct list ended; /* Oldest first. */
	struct model_observer observer;
	uint64_t last_id;
	uint64_t gap_until_ns;
	uint64_t n_overflows; /* Events that a cap, or want of memory, kept out. */
};

void model_init(struct model *m, struct model_observer observer);

/* References to images must be dropped first. */
void model_done(struct model *m);

/* Takes what it needs from the event, and ignores those that are not about processes. */
void model_apply(struct model *m, const struct event *e);

/* The latest image under that PID, perhaps one that has ended, or NULL. */
struct image *model_find(const struct model *m, pid_t pid);

/* The image that runs under that PID at that time: an unknown one if there was none. NULL if there is no room. */
struct image *model_image(struct model *m, pid_t pid, uint64_t time_ns);

/* For a process that has gone, or has left the scope, without an exit record. */
void model_end(struct model *m, struct image *image, uint64_t time_ns);

/* Forgets the images that ended long enough before that time. */
void model_expire(struct model *m, uint64_t time_ns);

/* Both take NULL. */
struct image *image_ref(struct image *image);
void image_unref(struct image *image);

/* Makes the image at least that uncertain, until a scan that begins after `time_ns`. */
void image_doubt(struct image *image, enum image_state state, uint64_t time_ns);
