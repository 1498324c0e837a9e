#include "process/space.h"

#include "tests/unit/unit.h"

#define N_ADDRESSES 2000
#define N_MAPPINGS 3000

/* For each address, its place in the file plus one, or 0. */
struct flat_space {
	uint64_t places[N_ADDRESSES];
};

static void assert_same(const struct space *s, const struct flat_space *flat)
{
	for (uint64_t address = 0; address < N_ADDRESSES; address++) {
		const struct mapping *m = space_find(s, address);

		assert_int_equal(m ? address - m->start + m->offset + 1 : 0, flat->places[address]);
	}
}

static void map_at_random(struct space **s, struct flat_space *flat, struct mapped_file *file, unsigned *seed)
{
	uint64_t start = rand_r(seed) % N_ADDRESSES, size = 1 + rand_r(seed) % (rand_r(seed) % 50 ? 5 : 200);
	struct mapping m = { start, MIN(start + size, N_ADDRESSES), rand_r(seed), file };

	assert_ok(space_map(s, &m));
	for (uint64_t address = m.start; address < m.end; address++)
		flat->places[address] = address - m.start + m.offset + 1;
}

static void test_any_mappings_give_what_a_flat_table_does_and_leave_snapshots_alone(void **state)
{
	struct mapped_file file = { .n_refs = 1 };
	struct space *s = NULL, *snapshot = NULL;
	struct flat_space flat = {}, flat_snapshot = {};
	unsigned seed = 1;

	for (int i = 0; i < N_MAPPINGS; i++) {
		map_at_random(&s, &flat, &file, &seed);
		assert_same(s, &flat);

		if (i % 500 == 0) {
			assert_same(snapshot, &flat_snapshot);
			space_unref(TAKE(snapshot, space_ref(s)));
			flat_snapshot = flat;
		}
	}

	space_unref(s);
	space_unref(snapshot);
	assert_int_equal(file.n_refs, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_any_mappings_give_what_a_flat_table_does_and_leave_snapshots_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
