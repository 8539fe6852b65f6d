/* The differential test's cases of hashing again, with one hash for every key. */
#include "tests/differential/case_sets.h"
#include "tests/differential/zero_seeds.h"

/* The time is quadratic, and a table gives up on a chain of 4096 keys. */
enum { LONGEST = 1000 };

static const struct test_backend backends[] = {
    {"caller", UNIQD_ON_CALLER, .gpus = TEST_NO_GPU},
    {"simulated", UNIQD_ON_GPU, TEST_SIMULATED_GPUS, .program = "tests/uniqd-simulated-colliding"},
    {"simulated-enqueued", UNIQD_ON_STREAM, TEST_SIMULATED_GPUS, .style = ENQUEUED},
    {"gpu", UNIQD_ON_GPU, TEST_REAL_GPUS, .program = "tests/uniqd-colliding"},
    {"enqueued", UNIQD_ON_STREAM, TEST_REAL_GPUS, .style = ENQUEUED},
};

static void try_colliding(int backend, void (*try_cases)(struct target *, struct rng *, uint64_t)) {
    struct target target;
    if (!target_open(&target, &backends[backend], NULL)) return;
    struct rng rng = rng_for((uint64_t)backend);
    try_cases(&target, &rng, LONGEST);
    const bool has_collided =
        target.uniqd ? test_daemon_logged(target.uniqd, ZERO_SEEDS_NOTICE) : has_given_zero_seeds;
    ck_assert_msg(has_collided, "the tables had random seeds");
    target_close(&target);
}

START_TEST(distinct_is_exact) { try_colliding(_i, try_hashed_distinct); }
END_TEST

START_TEST(sets_are_exact) { try_colliding(_i, try_sets); }
END_TEST

START_TEST(whole_rows_are_exact) { try_colliding(_i, try_whole_rows); }
END_TEST

START_TEST(adds_are_exact) { try_colliding(_i, try_adds); }
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("collisions");
    for (int i = 0; i < (int)COUNT_OF(backends); i++) {
        add_backend_test(suite, &backends[i], "hashed", distinct_is_exact, i);
        add_backend_test(suite, &backends[i], "sets", sets_are_exact, i);
        add_backend_test(suite, &backends[i], "whole-rows", whole_rows_are_exact, i);
        if (backends[i].on != UNIQD_ON_STREAM)
            add_backend_test(suite, &backends[i], "add", adds_are_exact, i);
    }
    return suite;
}
