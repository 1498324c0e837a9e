#include "objects.h"

static const char symbols[] = "0000000000000000 A fixed_percpu_data\n"
			      "ffffffff81000000 T _stext\n"
			      "ffffffff81000000 T startup_64\n"
			      "ffffffff810000f0 T __pfx_schedule\n"
			      "ffffffff81000100 T schedule\n"
			      "not a line\n"
			      "ffffffff81000200 T _etext\n"
			      "ffffffff82000000 D jiffies\n"
			      "ffffffffc0002000 t nft_do_chain\t[nf_tables]\n"
			      "ffffffffc0001000 t crc_last\t[crc32]\n"
			      "ffffffffc0100000 t bpf_prog_0123456789abcdef_filter\t[bpf]\n"
			      "ffffffffc0200000 t bpf_trampoline_1\t[bpf]";

static void assert_name(struct object *o, uint64_t address, const char *name)
{
	_cleanup_(chunk_freep) struct chunk *c = chunk_at(o, address);

	assert_string_equal(chunk_function(c, address).name ?: "", name);
}

static void test_functions_of_the_kernel_and_its_modules(void **state)
{
	_cleanup_(object_freep) struct object *o = NULL;

	assert_ok(object_open_kernel(memory_file(symbols, strlen(symbols)), &o));
	assert_name(o, 0xffffffff81000000, "startup_64");
	assert_name(o, 0xffffffff810001ff, "schedule");
	assert_name(o, 0xffffffff81000200, "");
	assert_name(o, 0xffffffff82000000, "");
	assert_name(o, 0xffffffffc0001010, "crc_last");
	assert_name(o, 0xffffffffc0002010, "nft_do_chain");
	assert_name(o, 0xffffffffc0010000, "");
	assert_name(o, 0xffffffffc0100000, "");
	assert_name(o, 0xffffffffc0200000, "bpf_trampoline_1");
}

static void test_another_set_of_modules_is_another_object(void **state)
{
	_cleanup_(object_freep) struct object *all = NULL, *fewer = NULL;

	assert_ok(object_open_kernel(memory_file(symbols, strlen(symbols)), &all));
	assert_ok(object_open_kernel(memory_file(symbols, strstr(symbols, "ffffffffc") - symbols), &fewer));
	assert_int_not_equal(object_info(all)->identity, object_info(fewer)->identity);
}

static void test_hidden_addresses_are_told_from_no_symbols(void **state)
{
	static const char hidden[] = "0000000000000000 T schedule\n";
	struct object *o = NULL;

	assert_int_equal(object_open_kernel(memory_file(hidden, strlen(hidden)), &o), -EPERM);
	assert_int_equal(object_open_kernel(memory_file("", 0), &o), -ENODATA);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_functions_of_the_kernel_and_its_modules),
		cmocka_unit_test(test_another_set_of_modules_is_another_object),
		cmocka_unit_test(test_hidden_addresses_are_told_from_no_symbols),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
