#include "events.h"

static struct mapped_file a = { .n_refs = 1, .inode = 1 }, b = { .n_refs = 1, .inode = 2 };

/* Process 10 has run "first" since time 1, with `a` at 0x1000. */
static int set_up(void **state)
{
	struct model *m = *state = malloc(sizeof(*m));

	model_init(m, (struct model_observer){});
	feed_exec(m, 1, 10, "first");
	feed_mmap(m, 2, 10, 0x1000, 0x2000, &a);
	return 0;
}

static int tear_down(void **state)
{
	model_done(*state);
	free(*state);
	return a.n_refs == 1 && b.n_refs == 1 ? 0 : -1;
}

static void test_fork_copies_as_of_the_fork(void **state)
{
	feed_fork(*state, 3, 10, 11, 11);
	feed_mmap(*state, 4, 10, 0x1000, 0x2000, &b);

	assert_string_equal(model_find(*state, 11)->name, "first");
	assert_ptr_equal(file_at(*state, 11, 0x1000), &a);
	assert_ptr_equal(file_at(*state, 10, 0x1000), &b);
}

static void test_exec_carries_nothing_over(void **state)
{
	uint64_t id = model_find(*state, 10)->id;

	feed_fork(*state, 3, 10, 10, 12);
	feed(*state, (struct event){ 4, EVENT_EXIT, 10 });
	feed_exec(*state, 5, 10, "second");

	const struct image *image = model_find(*state, 10);

	assert_int_not_equal(image->id, id);
	assert_int_equal(image->threads.n, 1);
	assert_int_equal(image->ended_ns, 0);
	assert_null(file_at(*state, 10, 0x1000));
}

static void test_fork_to_a_known_pid_is_a_new_process(void **state)
{
	feed_exec(*state, 3, 20, "other");
	feed_fork(*state, 4, 20, 10, 10);

	assert_string_equal(model_find(*state, 10)->name, "other");
	assert_null(file_at(*state, 10, 0x1000));
}

static void test_process_ends_with_its_last_thread(void **state)
{
	feed_fork(*state, 3, 10, 10, 12);
	feed(*state, (struct event){ 4, EVENT_EXIT, 10 });
	assert_int_equal(model_find(*state, 10)->ended_ns, 0);
	assert_int_equal(image_live_tid(model_find(*state, 10)), 12);

	feed(*state, (struct event){ 5, EVENT_EXIT, 10, 12 });
	model_expire(*state, 6);
	assert_int_equal(model_find(*state, 10)->ended_ns, 5);

	model_expire(*state, 5 + MODEL_LINGER_NS);
	assert_null(model_find(*state, 10));
}

static void test_threads_that_exited_are_forgotten(void **state)
{
	for (int i = 0; i < 10000; i++) {
		uint64_t time_ns = 10 * NSEC_PER_MSEC * (i + 1);

		feed_fork(*state, time_ns, 10, 10, 100 + i);
		feed(*state, (struct event){ time_ns + 1, EVENT_EXIT, 10, 100 + i });
	}
	assert_in_range(model_find(*state, 10)->threads.n, 1, 300);
}

static void test_mapping_splits_what_it_overlaps(void **state)
{
	feed_mmap(*state, 3, 10, 0x1400, 0x1800, &b);

	assert_ptr_equal(file_at(*state, 10, 0x13ff), &a);
	assert_ptr_equal(file_at(*state, 10, 0x1400), &b);
	assert_ptr_equal(file_at(*state, 10, 0x1800), &a);
	assert_int_equal(space_find(model_find(*state, 10)->space, 0x1800)->offset, 0x800);

	feed_mmap(*state, 4, 10, 0x800, 0x3000, &b);
	feed_mmap(*state, 5, 10, 0x800, 0x3000, &b);
	assert_int_equal(model_find(*state, 10)->space->mappings.n, 1);
}

static void test_record_made_during_a_scan_wins(void **state)
{
	feed_mmap(*state, 4, 10, 0x1000, 0x2000, &b);
	feed_scan(*state, 3, 5, 10, 0x1000, &a);
	assert_ptr_equal(file_at(*state, 10, 0x1000), &b);
}

static void test_scan_across_an_exec_is_ignored(void **state)
{
	feed_exec(*state, 4, 10, "second");
	feed_scan(*state, 3, 5, 10, 0x1000, &a);

	assert_string_equal(model_find(*state, 10)->name, "second");
	assert_null(file_at(*state, 10, 0x1000));
}

static void test_only_a_scan_after_a_gap_ends_the_doubt(void **state)
{
	feed(*state, (struct event){ 3, EVENT_GAP, .until_ns = 10 });
	feed_scan(*state, 8, 11, 10, 0x1000, &a);
	assert_int_equal(model_find(*state, 10)->state, IMAGE_UNKNOWN);

	feed_scan(*state, 12, 13, 10, 0x1000, &a);
	assert_int_equal(model_find(*state, 10)->state, IMAGE_KNOWN);
	assert_int_equal(model_find(*state, 10)->confirmed_from_ns, 0);
}

static void test_exec_in_a_gap_is_noticed(void **state)
{
	feed(*state, (struct event){ 3, EVENT_GAP, .until_ns = 10 });
	feed_scan(*state, 12, 13, 10, 0x1000, &b);

	assert_ptr_equal(file_at(*state, 10, 0x1000), &b);
	assert_int_equal(model_find(*state, 10)->confirmed_from_ns, 10);
}

#define MODEL_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		MODEL_TEST(test_fork_copies_as_of_the_fork),
		MODEL_TEST(test_exec_carries_nothing_over),
		MODEL_TEST(test_fork_to_a_known_pid_is_a_new_process),
		MODEL_TEST(test_process_ends_with_its_last_thread),
		MODEL_TEST(test_threads_that_exited_are_forgotten),
		MODEL_TEST(test_mapping_splits_what_it_overlaps),
		MODEL_TEST(test_record_made_during_a_scan_wins),
		MODEL_TEST(test_scan_across_an_exec_is_ignored),
		MODEL_TEST(test_only_a_scan_after_a_gap_ends_the_doubt),
		MODEL_TEST(test_exec_in_a_gap_is_noticed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
