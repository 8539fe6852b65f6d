/* Folding the marks of a record's parts, for every number of parts. */
#include "kernels/cpu/fold.h"
#include "kernels/expr/program.h"
#include "proto/base.h"
#include "tests/support/harness.h"
#include "tests/support/random.h"

enum { MOST_GROUPS = 130, MASK_WORDS = MOST_GROUPS / 64 + 1 };

START_TEST(a_group_is_marked_if_any_part_is) {
    const unsigned parts = (unsigned)_i;
    struct rng rng = rng_for(parts);
    for (size_t groups = 1; groups <= MOST_GROUPS; groups++) {
        uint64_t bits[MASK_WORDS * MAX_PARTS + 1] = {0}, wanted[MASK_WORDS] = {0}, mask[MASK_WORDS];
        for (size_t bit = 0; bit < groups * parts; bit++) {
            if (!rng_one_in(&rng, groups % 4 ? parts + 1 : 2)) continue;
            bits[bit / 64] |= UINT64_C(1) << bit % 64;
            wanted[bit / parts / 64] |= UINT64_C(1) << bit / parts % 64;
        }
        memset(mask, 0xff, sizeof mask);
        fold_marks(bits, parts, groups, mask);
        ck_assert_mem_eq(mask, wanted, divide_up(groups, 64) * sizeof *mask);
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("cpu-fold");
    tcase_add_loop_test(test_case(suite, "fold"), a_group_is_marked_if_any_part_is, 1,
                        MAX_PARTS + 1);
    return suite;
}
