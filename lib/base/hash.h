/* Hashes for in-memory tables. Their values differ between runs, so that nobody can prepare colliding keys. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint64_t hash_bytes(const void *data, size_t size);

/* Any address that moves with ASLR serves as the seed. */
#define HASH_SEED ((uint64_t)(uintptr_t)hash_bytes)

static inline uint64_t hash_u64(uint64_t value)
{
	unsigned __int128 product = (unsigned __int128)(value ^ HASH_SEED) * UINT64_C(0x9e3779b97f4a7c15);

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}
