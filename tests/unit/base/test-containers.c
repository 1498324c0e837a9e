#include "base/buffer.h"
#include "base/cursor.h"
#include "base/map.h"
#include "base/vector.h"
#include "tests/unit/unit.h"

static void test_map_agrees_with_an_array_under_churn(void **state)
{
	_cleanup_(map_free) struct map m = {};
	bool present[512] = {};
	unsigned seed = 1;

	for (int i = 0; i < 100000; i++) {
		size_t key = rand_r(&seed) % ELEMENTSOF(present);

		assert_ptr_equal(map_get(&m, key), present[key] ? &present[key] : NULL);
		if (present[key])
			assert_ptr_equal(map_remove(&m, key), &present[key]);
		else
			assert_ok(map_put(&m, key, &present[key]));
		present[key] = !present[key];
	}
}

static bool is_odd(void *value, void *userdata)
{
	return *(int *)value % 2;
}

static void test_map_remove_if_takes_every_match(void **state)
{
	_cleanup_(map_free) struct map m = {};
	int numbers[1000], sum = 0;

	for (int i = 0; i < 1000; i++) {
		numbers[i] = i;
		assert_ok(map_put(&m, i, &numbers[i]));
	}
	map_remove_if(&m, is_odd, NULL);

	MAP_FOREACH (int, number, &m)
		sum += *number;
	assert_int_equal(m.n, 500);
	assert_int_equal(sum, 499 * 500);
}

static void test_vector_splice_keeps_both_ends(void **state)
{
	_cleanup_(vector_freep) VECTOR(char) v = {};

	for (const char *c = "abcde"; *c; c++)
		assert_ok(vector_push(&v, *c));
	assert_ok(vector_reserve(&v, 1));
	vector_splice(&v, 1, 2, 3);
	memcpy(v.items + 1, "XYZ", 3);

	assert_int_equal(v.n, 6);
	assert_memory_equal(v.items, "aXYZde", 6);
	assert_int_equal(vector_reserve(&v, SIZE_MAX), -ENOMEM);
}

static void test_buffer_printf_grows_to_fit(void **state)
{
	_cleanup_(buffer_free) struct buffer b = {};

	buffer_printf(&b, "%1000d", 7);
	buffer_consume(&b, 998);
	assert_string_equal(buffer_string(&b), " 7");
}

static void test_cursor_stays_put_on_a_short_read(void **state)
{
	static const uint8_t bytes[] = { 0xac, 0x82, 0x01 };

	for (size_t size = 0; size < sizeof(bytes); size++) {
		struct cursor c = cursor_over(bytes, size), part;
		const char *string;
		uint64_t value;

		assert_int_equal(cursor_varint(&c, &value), -EBADMSG);
		assert_int_equal(cursor_read(&c, &value), -EBADMSG);
		assert_int_equal(cursor_string(&c, &string), -EBADMSG);
		assert_int_equal(cursor_take_array(&c, UINT64_C(1) << 61, 8, &part), -EBADMSG);
		assert_int_equal(c.left, size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_map_agrees_with_an_array_under_churn),
		cmocka_unit_test(test_map_remove_if_takes_every_match),
		cmocka_unit_test(test_vector_splice_keeps_both_ends),
		cmocka_unit_test(test_buffer_printf_grows_to_fit),
		cmocka_unit_test(test_cursor_stays_put_on_a_short_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
