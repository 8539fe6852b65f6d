/* Drives the fuzz target briefly without libFuzzer, on random actions. */
#include "tests/fuzz/mailbox.h"
#include "tests/support/harness.h"
#include "tests/support/random.h"

enum { ROUNDS = 100, ACTIONS = 600 };

static const struct {
    unsigned sends_in_ten;
    bool has_small_frames, corrupts;
} rows[] = {
    {3, false, false}, {8, false, false}, {9, true, false}, {4, true, true}, {7, false, true}};

START_TEST(random_actions_find_no_fault) {
    struct rng rng = rng_for((uint64_t)_i);
    struct fuzz_counts total = {0};
    for (int round = 0; round < ROUNDS; round++) {
        uint8_t actions[ACTIONS][ACTION_BYTES];
        rng_fill(&rng, actions, sizeof actions);
        for (int i = 0; i < ACTIONS; i++) {
            actions[i][0] = (uint8_t)rng_between(&rng, ACTION_TAKE, ACTION_WAKE);
            if (rng_below(&rng, 10) < rows[_i].sends_in_ten) actions[i][0] = ACTION_SEND;
            if (actions[i][0] == ACTION_SEND && rows[_i].has_small_frames) actions[i][1] = 0;
            if (rows[_i].corrupts && rng_one_in(&rng, 50)) actions[i][0] = ACTION_CORRUPT;
        }
        const struct fuzz_counts stats = fuzz_mailbox(actions[0], sizeof actions);
        total.entries += stats.entries;
        total.packets += stats.packets;
        total.corruptions += stats.corruptions;
    }
    ck_assert_uint_gt(total.entries, ROUNDS);
    ck_assert_uint_gt(total.packets, ROUNDS);
    ck_assert_int_eq(total.corruptions > 0, rows[_i].corrupts);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("fuzz-mailbox");
    test_add_rows(test_case(suite, "fuzz-mailbox"), random_actions_find_no_fault, rows);
    return suite;
}
