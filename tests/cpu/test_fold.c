/* Folding the flags of a record's parts, for every number of parts. */
#include "kernels/cpu/isa.h"
#include "kernels/expr/program.h"
#include "proto/util/base.h"
#include "tests/cpu/random_slices.h"

enum { MOST_GROUPS = 130, MASK_WORDS = MOST_GROUPS / 64 + 1 };

static const enum cpu_isa isas[] = {CPU_PORTABLE, CPU_AVX2, CPU_AVX512};

static void try_parts(const struct isa *isa, unsigned parts) {
    struct rng rng = rng_for(parts);
    for (size_t groups = 1; groups <= MOST_GROUPS; groups++) {
        uint64_t bits[MASK_WORDS * MAX_PARTS + 1] = {0}, wanted[MASK_WORDS] = {0}, mask[MASK_WORDS];
        for (size_t bit = 0; bit < groups * parts; bit++) {
            if (!rng_one_in(&rng, groups % 4 ? parts + 1 : 2)) continue;
            bits[bit / 64] |= UINT64_C(1) << bit % 64;
            wanted[bit / parts / 64] |= UINT64_C(1) << bit / parts % 64;
        }
        memset(mask, 0xff, sizeof mask);
        isa->fold(bits, parts, groups, mask);
        ck_assert_mem_eq(mask, wanted, divide_up(groups, 64) * sizeof *mask);
    }
}

START_TEST(a_group_is_flagged_if_any_part_is) {
    const struct isa *isa = find_isa(isas[_i]);
    if (!isa) test_skip("this CPU lacks the instructions");
    for (unsigned parts = 1; isa && parts <= MAX_PARTS; parts++) try_parts(isa, parts);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("cpu-fold");
    test_add_rows(test_case(suite, "fold"), a_group_is_flagged_if_any_part_is, isas);
    return suite;
}
