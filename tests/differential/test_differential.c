/* Every operation, type, back end and transport, against the reference.
 *
 * CK_RUN_CASE picks a back end, UNIQD_TEST_SEED another sample, and UNIQD_TEST_ROUNDS its size.
 * CK_INCLUDE_TAGS leaves only some tests; docs/testing.md lists the tags.
 * Under compute-sanitizer, which UNIQD_TEST_WRAPPER puts in front of the daemon, use 1 round.
 * Each test starts at most one daemon, since that is slow on a GPU, and goes on past a failed case.
 */
#include "tests/differential/case_sets.h"

/* Each test and back end has its own sample. */
static struct rng sample(int backend, uint64_t test) {
    return rng_for(test * COUNT_OF(test_backends) + (uint64_t)backend);
}

START_TEST(default_slices) {
    struct target target;
    if (!target_open(&target, &test_backends[_i], NULL)) return;
    struct rng rng = sample(_i, 0);
    try_regressions(&target);
    /* A real GPU has the most code that depends on the length. */
    try_short_arrays(&target, &rng, test_rounds() * (is_real_gpu(&target) ? 2 : 1));
    try_long_arrays(&target, &rng, 128 * KIB, 16 * MIB);
    try_aux(&target, &rng);
    try_long_aux(&target, &rng, 256 * KIB, 16 * MIB);
    try_bad_offsets(&target, &rng);
    try_signatures(&target, &rng, 1);
    if (target.native_storage == IN_GPU) try_sparse_fetches(&target, &rng);
    try_in_place_under_load(&target);
    if (is_real_gpu(&target)) {
        try_full_grid(&target, &rng);
        try_many_tiles(&target, &rng);
        try_long_aux(&target, &rng, 64 * MIB, 64 * MIB);
    }
    target_close(&target);
}
END_TEST

START_TEST(single_passes) {
    struct target target;
    if (!target_open(&target, &test_backends[_i], NULL)) return;
    struct rng rng = sample(_i, 4);
    try_single_passes(&target, &rng, is_real_gpu(&target) ? 12 * MIB : 256 * KIB);
    target_close(&target);
}
END_TEST

START_TEST(shortest_slices) {
    struct target target;
    if (!target_open(&target, &test_backends[_i], "4096")) return;
    struct rng rng = sample(_i, 1);
    try_short_arrays(&target, &rng, divide_up(rounds_for(&target), 2));
    try_long_arrays(&target, &rng, 128 * KIB, 256 * KIB);
    try_aux(&target, &rng);
    try_bad_offsets(&target, &rng);
    try_key_ranges(&target, &rng, 100000);
    try_signatures(&target, &rng, is_real_gpu(&target) ? 8 : 3);
    try_single_passes(&target, &rng, 64 * KIB);
    target_close(&target);
}
END_TEST

/* Several slices, each of several tiles or chunks. */
START_TEST(medium_slices) {
    struct target target;
    if (!target_open(&target, &test_backends[_i], "1048576")) return;
    struct rng rng = sample(_i, 2);
    try_long_arrays(&target, &rng, 512 * KIB, 4 * MIB);
    try_long_aux(&target, &rng, MIB, 4 * MIB);
    try_long_rows(&target, &rng);
    try_in_place_under_load(&target);
    target_close(&target);
}
END_TEST

START_TEST(routes_of_distinct) {
    struct target target;
    if (!target_open(&target, &test_backends[_i], NULL)) return;
    struct rng rng = sample(_i, 3);
    try_key_ranges(&target, &rng, test_backends[_i].isa ? 200000 : UINT64_MAX);
    target_close(&target);
}
END_TEST

static void try_on(int backend, uint64_t test, const char *slice_bytes,
                   void (*try_cases)(struct target *, struct rng *, uint64_t), uint64_t longest) {
    struct target target;
    if (!target_open(&target, &test_backends[backend], slice_bytes)) return;
    struct rng rng = sample(backend, test);
    try_cases(&target, &rng, longest);
    target_close(&target);
}

START_TEST(hashed_distinct) { try_on(_i, 5, NULL, try_hashed_distinct, UINT64_MAX); }
END_TEST

START_TEST(sets) { try_on(_i, 6, NULL, try_sets, UINT64_MAX); }
END_TEST

START_TEST(hashed_distinct_in_slices) { try_on(_i, 7, "4096", try_hashed_distinct, 20000); }
END_TEST

START_TEST(sets_in_slices) { try_on(_i, 8, "4096", try_sets, 20000); }
END_TEST

START_TEST(bincount) { try_on(_i, 10, NULL, try_bincount, UINT64_MAX); }
END_TEST

START_TEST(bincount_in_slices) { try_on(_i, 11, "4096", try_bincount, 20000); }
END_TEST

START_TEST(adds) { try_on(_i, 12, NULL, try_adds, 6000); }
END_TEST

START_TEST(long_hashing) {
    struct target target;
    if (!target_open(&target, &test_backends[_i], NULL)) return;
    struct rng rng = sample(_i, 9);
    try_long_hashing(&target, &rng);
    target_close(&target);
}
END_TEST

static void add_tagged(Suite *suite, int backend, const char *tag, const TTest *test) {
    add_backend_test(suite, &test_backends[backend], tag, test, backend);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("differential");
    for (int i = 0; i < (int)COUNT_OF(test_backends); i++) {
        add_tagged(suite, i, "distinct", routes_of_distinct);
        add_tagged(suite, i, "single", single_passes);
        add_tagged(suite, i, NULL, default_slices);
        add_tagged(suite, i, "hashed", hashed_distinct);
        add_tagged(suite, i, "sets", sets);
        add_tagged(suite, i, "bincount", bincount);
        if (!test_backends[i].isa) add_tagged(suite, i, "add", adds);
        if (test_backends[i].on == UNIQD_ON_CALLER) continue;
        if (test_backends[i].on == UNIQD_ON_GPU) add_tagged(suite, i, "steps", long_hashing);
        /* The instruction sets share the code that hashes. */
        if (!test_backends[i].isa || strcmp(test_backends[i].isa, "portable") == 0) {
            add_tagged(suite, i, "hashed-sliced", hashed_distinct_in_slices);
            add_tagged(suite, i, "sets-sliced", sets_in_slices);
            add_tagged(suite, i, "bincount-sliced", bincount_in_slices);
        }
        add_tagged(suite, i, NULL, shortest_slices);
        add_tagged(suite, i, NULL, medium_slices);
    }
    add_stream_tests(suite);
    add_common_tests(suite);
    return suite;
}
