#include "base/clock.h"
#include "base/macro.h"
#include "base/parse.h"
#include "tests/unit/unit.h"

static void expect(int (*parse)(const char *, uint64_t *), const char *text, int64_t expected)
{
	uint64_t value = 0;
	int r = parse(text, &value);

	assert_int_equal(r < 0 ? r : (int64_t)value, expected);
}

static void test_durations(void **state)
{
	expect(parse_duration, "90s", 90 * NSEC_PER_SEC);
	expect(parse_duration, " 90 ", 90 * NSEC_PER_SEC);
	expect(parse_duration, "1min", NSEC_PER_MINUTE);
	expect(parse_duration, "1h30m", 90 * NSEC_PER_MINUTE);
	expect(parse_duration, "1.5 Hours", 90 * NSEC_PER_MINUTE);
	expect(parse_duration, "", -EINVAL);
	expect(parse_duration, "-1s", -EINVAL);
	expect(parse_duration, "1 30m", -EINVAL);
	expect(parse_duration, "3 fortnights", -EINVAL);
	expect(parse_duration, "300y", -ERANGE);
}

static void test_sizes(void **state)
{
	expect(parse_size, "4096", 4096);
	expect(parse_size, "2G", 2 * GIB);
	expect(parse_size, "2GiB", 2 * GIB);
	expect(parse_size, "500 MB", 500 * MIB);
	expect(parse_size, "0.5k", 512);
	expect(parse_size, "1G1", -EINVAL);
	expect(parse_size, "99999999999999999999", -ERANGE);
}

static int parse_digit(const char *text, uint64_t *ret)
{
	return parse_unsigned(text, 1, 9, ret);
}

static void test_integers(void **state)
{
	expect(parse_digit, "09", 9);
	expect(parse_digit, "0", -ERANGE);
	expect(parse_digit, "10", -ERANGE);
	expect(parse_digit, "-1", -EINVAL);
	expect(parse_digit, "1x", -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_durations),
		cmocka_unit_test(test_sizes),
		cmocka_unit_test(test_integers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
