/* Drives the fuzz target briefly without libFuzzer, on random moves. */
#include "tests/fuzz/mailbox.h"
#include "tests/support/harness.h"
#include "tests/support/random.h"

enum { GAMES = 100, MOVES = 600 };

static const struct {
    unsigned sends_in_ten;
    bool has_small_frames, scribbles;
} rows[] = {
    {3, false, false}, {8, false, false}, {9, true, false}, {4, true, true}, {7, false, true}};

START_TEST(random_moves_find_no_fault) {
    struct rng rng = rng_for((uint64_t)_i);
    struct tally total = {0};
    for (int game = 0; game < GAMES; game++) {
        uint8_t moves[MOVES][MOVE_BYTES];
        rng_fill(&rng, moves, sizeof moves);
        for (int i = 0; i < MOVES; i++) {
            moves[i][0] = (uint8_t)rng_between(&rng, MOVE_TAKE, MOVE_WAKE);
            if (rng_below(&rng, 10) < rows[_i].sends_in_ten) moves[i][0] = MOVE_SEND;
            if (moves[i][0] == MOVE_SEND && rows[_i].has_small_frames) moves[i][1] = 0;
            if (rows[_i].scribbles && rng_one_in(&rng, 50)) moves[i][0] = MOVE_SCRIBBLE;
        }
        const struct tally tally = fuzz_mailbox(moves[0], sizeof moves);
        total.entries += tally.entries;
        total.packets += tally.packets;
        total.corruptions += tally.corruptions;
    }
    ck_assert_uint_gt(total.entries, GAMES);
    ck_assert_uint_gt(total.packets, GAMES);
    ck_assert_int_eq(total.corruptions > 0, rows[_i].scribbles);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("fuzz-mailbox");
    test_add_rows(test_case(suite, "fuzz-mailbox"), random_moves_find_no_fault, rows);
    return suite;
}
