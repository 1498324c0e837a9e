#include <jansson.h>

#include "export/emit.h"
#include "export/export.h"
#include "tests/unit/profile/build.h"

typedef int exporter(const struct profile *, bool, struct buffer *);

static json_t *export_json(exporter *export, const struct profile *p)
{
	_cleanup_(buffer_free) struct buffer text = {};

	assert_ok(export(p, false, &text));

	json_t *json = json_loadb((char *)text.data, text.size, JSON_REJECT_DUPLICATES, NULL);

	assert_non_null(json);
	return json;
}

static void assert_member(const json_t *object, const char *key, const char *expected)
{
	_cleanup_free_ char *text =
		json_dumps(json_object_get(object, key), JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(10));

	assert_non_null(text);
	assert_string_equal(text, expected);
}

static json_t *item_of(const json_t *object, const char *key, size_t index)
{
	return json_array_get(json_object_get(object, key), index);
}

static void test_strings_cannot_end_a_script_or_steer_a_terminal(void **state)
{
	_cleanup_(buffer_free) struct buffer b = {};

	emit_string(&b, NULL, "</script><!--\"\\\n\033[2J\xff");
	assert_string_equal(buffer_string(&b), "\"\\u003c/script>\\u003c!--\\\"\\\\??[2J\ufffd\"");
}

static void test_numbers_are_exact_and_commas_come_between_values(void **state)
{
	_cleanup_(buffer_free) struct buffer b = {};

	emit_open(&b, NULL, '[');
	emit_integer(&b, NULL, INT64_MIN);
	emit_integer(&b, NULL, 0);
	emit_milliseconds(&b, NULL, 2000001);
	emit_repeated(&b, NULL, "null", 0);
	emit_string(&b, NULL, "[");
	emit_repeated(&b, NULL, "1", 2);
	assert_string_equal(buffer_string(&b), "[-9223372036854775808,0,2.000001,[],\"[\",[1,1]");
}

static void test_speedscope_samples_are_in_the_order_of_time(void **state)
{
	_cleanup_(profile_freep) struct profile *p = profile_starting(1000, 10);

	add_stack(p, "app", "late", 5, 3);
	add_stack(p, "app", "soon", 1, 2);

	json_auto_t *file = export_json(export_speedscope, p);

	assert_member(item_of(file, "profiles", 0), "samples", "[[0,2],[0,1]]");
	assert_member(item_of(file, "profiles", 0), "weights", "[20000000,30000000]");
	assert_member(item_of(file, "profiles", 0), "endValue", "50000000");
	assert_member(item_of(json_object_get(file, "shared"), "frames", 2), "name", "\"soon\"");
}

static void test_firefox_samples_are_spread_over_their_second_by_weight(void **state)
{
	_cleanup_(profile_freep) struct profile *p = profile_starting(1000, 10);

	add_stack(p, "app", "main|a", 2, 1);
	add_stack(p, "app", "main|b", 2, 3);
	add_stack(p, "app", "main", 9, 1);

	json_auto_t *file = export_json(export_firefox, p);
	const json_t *samples = json_object_get(item_of(file, "threads", 0), "samples");

	assert_member(samples, "time", "[2249.99975,2999.999,9999.999]");
	assert_member(samples, "weight", "[10,30,10]");
	assert_member(samples, "stack", "[1,2,0]");
	assert_member(json_object_get(json_object_get(file, "shared"), "stackTable"), "prefix", "[null,0,0]");
}

static void test_firefox_keeps_two_programs_of_one_pid_apart(void **state)
{
	_cleanup_(profile_freep) struct profile *p = profile_starting(1000, 10);

	add_stack(p, "sh", "main", 0, 1);
	add_stack(p, "make", "main", 1, 1);

	json_auto_t *file = export_json(export_firefox, p);

	assert_member(item_of(file, "threads", 0), "pid", "\"7\"");
	assert_member(item_of(file, "threads", 1), "pid", "\"7.1\"");
	assert_member(item_of(file, "threads", 1), "processName", "\"make\"");
}

static void test_counts_do_not_pass_for_time(void **state)
{
	_cleanup_(profile_freep) struct profile *p = profile_starting(0, 0);
	_cleanup_(buffer_free) struct buffer svg = {};

	profile_info(p)->counts_only = profile_info(p)->untimed = true;
	add_stack(p, "app", "main", 0, 3);

	json_auto_t *speedscope = export_json(export_speedscope, p), *firefox = export_json(export_firefox, p);

	assert_member(item_of(speedscope, "profiles", 0), "unit", "\"none\"");
	assert_member(item_of(speedscope, "profiles", 0), "weights", "[3]");
	assert_member(json_object_get(item_of(firefox, "threads", 0), "samples"), "weightType", "\"samples\"");
	assert_ok(export_svg(p, false, &svg));
	assert_non_null(strstr(buffer_string(&svg), "main (3 samples, 100.00%)"));
}

static void test_empty_profile_makes_whole_files(void **state)
{
	_cleanup_(profile_freep) struct profile *p = profile_starting(1000, 10);
	_cleanup_(buffer_free) struct buffer svg = {};
	json_auto_t *speedscope = export_json(export_speedscope, p), *firefox = export_json(export_firefox, p);

	assert_member(item_of(speedscope, "profiles", 0), "samples", "[]");
	assert_member(json_object_get(item_of(firefox, "threads", 0), "samples"), "length", "0");
	assert_ok(export_svg(p, false, &svg));
	assert_non_null(strstr(buffer_string(&svg), "No samples"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_strings_cannot_end_a_script_or_steer_a_terminal),
		cmocka_unit_test(test_numbers_are_exact_and_commas_come_between_values),
		cmocka_unit_test(test_speedscope_samples_are_in_the_order_of_time),
		cmocka_unit_test(test_firefox_samples_are_spread_over_their_second_by_weight),
		cmocka_unit_test(test_firefox_keeps_two_programs_of_one_pid_apart),
		cmocka_unit_test(test_counts_do_not_pass_for_time),
		cmocka_unit_test(test_empty_profile_makes_whole_files),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
