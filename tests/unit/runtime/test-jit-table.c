#include <stdio.h>

#include "../unit.h"

#include "runtime/jit/table.h"

/* The name is the time. */
static void define(struct jit_table *t, uint64_t start, uint32_t size, uint64_t time_ns)
{
	char name[32];

	snprintf(name, sizeof(name), "%llu", (unsigned long long)time_ns);
	assert_ok(jit_table_add(t, &(struct jit_code){ start, time_ns, time_ns, size, .name = name, .file = "" }));
}

/* 0 for no name. */
static uint64_t defined_at(struct jit_table *t, uint64_t address, uint64_t time_ns)
{
	const struct jit_code *code;

	return jit_table_find(t, address, time_ns, false, &code) == JIT_NAMED ? strtoull(code->name, NULL, 10) : 0;
}

static void test_present_is_always_known_and_the_past_never_wrong(void **state)
{
	enum {
		N = 20000,
		SPAN = 100000
	};
	static uint32_t starts[N + 1], sizes[N + 1];
	unsigned seed = 1, n_recent = 0;
	struct jit_pool pool;

	jit_pool_init(&pool, SIZE_MAX);
	_cleanup_(jit_table_freep) struct jit_table *t = jit_table_new(&pool);

	for (uint64_t now = 1; now <= N; now++) {
		starts[now] = rand_r(&seed) % SPAN;
		sizes[now] = 1 + rand_r(&seed) % (now % 100 == 0 ? 20000 : 300);
		define(t, starts[now], sizes[now], now);

		uint64_t address = rand_r(&seed) % SPAN, age = now % 3 == 0 ? 0 : rand_r(&seed) % MIN(now, 1000);
		uint64_t expected = now - age, found = defined_at(t, address, now - age);
		while (expected > 0 && address - starts[expected] >= sizes[expected])
			expected--;

		if (age < 32 || found != 0)
			assert_int_equal(found, expected);
		n_recent += age > 0 && age < 32;
	}
	assert_true(n_recent > 100);
	assert_true(pool.bytes < 400 * KIB);
}

static void test_first_definition_names_the_past_only_on_request(void **state)
{
	const struct jit_code *code;
	struct jit_pool pool;

	jit_pool_init(&pool, SIZE_MAX);
	_cleanup_(jit_table_freep) struct jit_table *t = jit_table_new(&pool);

	define(t, 0x1000, 16, 20);
	define(t, 0x1000, 16, 30);
	assert_int_equal(defined_at(t, 0x1000, 10), 0);
	assert_int_equal(jit_table_find(t, 0x1000, 10, true, &code), JIT_NAMED);
	assert_string_equal(code->name, "20");
}

static void test_flood_costs_its_own_cold_names(void **state)
{
	struct jit_pool pool;

	jit_pool_init(&pool, MIB);
	_cleanup_(jit_table_freep) struct jit_table *modest = jit_table_new(&pool), *flood = jit_table_new(&pool);

	define(modest, 0x1000, 16, 1);
	for (uint64_t i = 1; i < 100000; i++) {
		define(flood, i * 0x100, 0x100, i);
		assert_int_equal(defined_at(flood, 0x100, i), 1);
		jit_pool_trim(&pool);
		assert_true(pool.bytes <= MIB);
	}
	assert_int_equal(defined_at(modest, 0x1000, 1), 1);
	assert_int_equal(defined_at(flood, 0x100000, UINT64_MAX), 0);
	assert_true(pool.n_evictions > 0);
}

static void test_snapshots_do_not_pile_up(void **state)
{
	struct jit_pool pool;
	size_t after_two = 0;

	jit_pool_init(&pool, SIZE_MAX);
	_cleanup_(jit_table_freep) struct jit_table *t = jit_table_new(&pool);

	for (uint64_t time_ns = 1; time_ns <= 9; time_ns++) {
		jit_table_supersede(t, time_ns);
		for (uint64_t i = 0; i < 1000; i++)
			define(t, time_ns * MIB + i * 0x100, 0x100, time_ns);
		if (time_ns == 2)
			after_two = pool.bytes;
	}
	assert_true(pool.bytes < after_two * 5 / 4);
	assert_int_equal(defined_at(t, 8 * MIB, 8), 8);
	assert_int_equal(defined_at(t, 8 * MIB, 9), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_present_is_always_known_and_the_past_never_wrong),
		cmocka_unit_test(test_first_definition_names_the_past_only_on_request),
		cmocka_unit_test(test_flood_costs_its_own_cold_names),
		cmocka_unit_test(test_snapshots_do_not_pile_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
