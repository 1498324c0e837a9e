#include "control/varlink.h"

#include <string.h>

#include "tests/unit/unit.h"

static void test_bytes_are_standard_base64(void **state)
{
	static const char *const encoded[] = { "", "Zg==", "Zm8=", "Zm9v", "Zm9v/w==", "Zm9v/wA=" };
	static const char bytes[] = "foo\xff";

	for (size_t n = 0; n < ELEMENTSOF(encoded); n++) {
		_cleanup_(buffer_free) struct buffer decoded = {};
		json_auto_t *string = varlink_bytes(bytes, n);

		assert_string_equal(json_string_value(string), encoded[n]);
		assert_ok(varlink_decode_bytes(string, &decoded));
		assert_int_equal(decoded.size, n);
		assert_memory_equal(buffer_string(&decoded), bytes, n);
	}
}

static void test_only_an_object_with_a_method_is_a_call(void **state)
{
	static const char *const bad[] = {
		"",
		"[]",
		"{}",
		"{\"method\":1}",
		"{\"method\":\"a\",\"parameters\":[]}",
		"{\"method\":\"a\"} x",
		"{\"method\":\"a\",\"method\":\"b\"}",
		"{\"method\":\"\xff\"}",
		"{\"method\":\"a\\u0000b\"}",
	};
	static const char good[] = "{\"method\":\"a.B\",\"parameters\":null,\"oneway\":true}";
	struct varlink_call call;

	for (size_t i = 0; i < ELEMENTSOF(bad); i++)
		assert_int_equal(varlink_parse_call(bad[i], strlen(bad[i]), &call), -EBADMSG);

	assert_ok(varlink_parse_call(good, strlen(good), &call));
	assert_string_equal(call.method, "a.B");
	assert_null(call.parameters);
	assert_true(call.oneway);
	json_decref(call.message);
}

static void test_text_that_is_not_utf8_is_repaired(void **state)
{
	json_auto_t *string = varlink_text("é\xff");

	assert_string_equal(json_string_value(string), "é\uFFFD");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_bytes_are_standard_base64),
		cmocka_unit_test(test_only_an_object_with_a_method_is_a_call),
		cmocka_unit_test(test_text_that_is_not_utf8_is_repaired),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
