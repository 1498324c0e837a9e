/*
 * Exclusions go by name, not by cgroup ID, so that they hold for a cgroup from the moment it is made. The BPF program
 * and user space derive the same keys from a cgroup's names. A collision can only exclude too much.
 */
#pragma once

#include <linux/types.h>

#define EXCLUSION_NAME_WORDS 32
#define EXCLUSION_DEPTH_MAX 32
#define EXCLUSIONS_MAX 1024

/* The key of the root cgroup's path. */
#define EXCLUSION_ROOT_KEY 1

static inline __u64 exclusion_mix(__u64 key, __u64 word)
{
	key = (key ^ word) * 0x9e3779b97f4a7c15ULL;
	return key ^ (key >> 29);
}

/* The key of a unit, from a name padded with NULs. That of a path mixes its names' keys in, from the root down. */
static inline __u64 exclusion_name_key(const __u64 name[EXCLUSION_NAME_WORDS])
{
	__u64 key = 0;

	for (int i = 0; i < EXCLUSION_NAME_WORDS; i++)
		key = exclusion_mix(key, name[i]);
	return key;
}
