/* Lowered predicates, read as kernels/backend/slice.h defines them, against the reference. */
#include <inttypes.h>

#include "kernels/expr/lower.h"
#include "kernels/expr/program.h"
#include "proto/model/names.h"
#include "tests/differential/reference.h"
#include "tests/differential/values.h"
#include "tests/expr/lowering.h"
#include "tests/support/harness.h"

enum { PREDICATES = 600, SAMPLES = 2000, FIRST_VALUES = 256 };

static uint64_t mask_of(const struct predicate *predicate) {
    return UINT64_MAX >> (64 - 8 * predicate->width);
}

static bool differs(const struct predicate *predicate, uint64_t a, uint64_t b) {
    const struct difference *difference = &predicate->difference;
    if (difference->kind == DIFFERENT_BITS) return a != b;
    if (difference->kind == DIFFERENT_TRUTH) return !a != !b;
    const uint64_t size_a = a & mask_of(predicate) >> 1;
    const uint64_t size_b = b & mask_of(predicate) >> 1;
    if (MAX(size_a, size_b) <= difference->nan_above) return a != b && (size_a || size_b);
    return !difference->nans_equal || MIN(size_a, size_b) <= difference->nan_above;
}

/* Types of 8 and 16 bits have all their values tried; wider ones, a sample around one value. */
static uint64_t value_count(uniqd_type type) {
    return type_size(type) <= 2 ? UINT64_C(1) << 8 * type_size(type) : SAMPLES;
}

static uint64_t value_at(struct rng *rng, uniqd_type type, uint64_t index, uint64_t around) {
    if (type_size(type) <= 2) return index;
    const uint64_t mask = type_size(type) == 4 ? UINT32_MAX : UINT64_MAX;
    const uint64_t candidates[] = {(around + rng_below(rng, 5) - 2) & mask,
                                   element_near(rng, type, around), special_element(rng, type),
                                   random_element(rng, type)};
    return RNG_PICK(rng, candidates);
}

static uint64_t any_element(struct rng *rng, uniqd_type type) {
    return rng_one_in(rng, 2) ? special_element(rng, type) : random_element(rng, type);
}

static void check_predicate(struct rng *rng, const uniqd_job *job, uint64_t around) {
    const uniqd_type type = job->input.type;
    const struct predicate predicate = lower_predicate(type, job->predicate, job->equality);
    const struct reference_condition condition = reference_condition(job);
    for (uint64_t i = 0, count = value_count(type); i < count; i++) {
        /* A wrong range shows at its own ends. */
        const uint64_t ends[] = {around, predicate.range.low,
                                 predicate.range.low + predicate.range.span};
        const uint64_t end = ends[i % COUNT_OF(ends)] & mask_of(&predicate);
        const uint64_t x = value_at(rng, type, i, i % 2 ? end : end ^ predicate.range.flip);
        if (is_in_range(&predicate, x) != reference_passes(&condition, x))
            ck_abort_msg("%s %#" PRIx64 ", %s, equality %d: the lowered predicate gives %d",
                         type_name(type), x, describe_predicate(job->predicate).text, job->equality,
                         is_in_range(&predicate, x));
    }
}

START_TEST(a_range_holds_the_elements_that_pass) {
    struct rng rng = rng_for((uint64_t)_i);
    uniqd_job job = {.input.type = all_types[_i]};
    for (int i = 0; i < PREDICATES; i++) {
        const uint64_t around = any_element(&rng, job.input.type);
        choose_predicate(
            &rng, i % 2 ? edge_scalar(&rng) : scalar_near(&rng, job.input.type, around), &job);
        check_predicate(&rng, &job, around);
    }
}
END_TEST

static void check_difference(struct rng *rng, uniqd_type type, uniqd_equality equality,
                             uint64_t a) {
    const struct predicate predicate = lower_difference(SOURCE_PAIR, type, equality);
    for (uint64_t i = 0, count = value_count(type); i < count; i++) {
        const uint64_t b = value_at(rng, type, i, a);
        if ((differs(&predicate, a, b) != predicate.negate) == reference_same(type, equality, a, b))
            ck_abort_msg("%s %#" PRIx64 " and %#" PRIx64 ", equality %d", type_name(type), a, b,
                         equality);
    }
}

START_TEST(a_difference_is_what_the_reference_calls_one) {
    struct rng rng = rng_for((uint64_t)_i);
    const uniqd_type type = all_types[_i];
    for (uniqd_equality equality = 0; equality <= UNIQD_BITWISE; equality++)
        for (uint64_t i = 0; i < FIRST_VALUES / type_size(type); i++)
            check_difference(&rng, type, equality,
                             type_size(type) == 1 ? i : any_element(&rng, type));
}
END_TEST

static struct predicate predicate_of(const char *text, uniqd_type type, int64_t stride,
                                     int64_t parameter) {
    const uniqd_scalar parameters[] = {{UNIQD_SIGNED, .as.i = parameter}};
    const uniqd_job job = {
        .operation = UNIQD_OP_COUNT,
        .input = {type, 2, .stride = stride},
        .predicate = {.text = text, .parameters = parameters, .parameter_count = parameter != 0}};
    return lowered(&job);
}

START_TEST(a_text_that_comes_back_is_read_for_its_own_job) {
    for (int round = 0; round < 2; round++) {
        ck_assert_uint_eq(predicate_of("x == 7", UNIQD_I32, 0, 0).range.low, 7);
        ck_assert_uint_eq(predicate_of("x == 77", UNIQD_I32, 0, 0).range.low, 77);
        ck_assert_uint_eq(predicate_of("x == 7", UNIQD_F32, 0, 0).range.low, 0x40e00000);
        ck_assert_uint_eq(predicate_of("x == $0", UNIQD_I32, 0, 1 + round).range.low, 1 + round);
        const struct predicate strided = predicate_of("x == 7", UNIQD_I32, 8, 0);
        ck_assert_ptr_nonnull(strided.program);
        program_free(strided.program);
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("lower");
    TCase *tcase = test_case(suite, "lower");
    test_add_rows(tcase, a_range_holds_the_elements_that_pass, all_types);
    test_add_rows(tcase, a_difference_is_what_the_reference_calls_one, all_types);
    tcase_add_test(tcase, a_text_that_comes_back_is_read_for_its_own_job);
    return suite;
}
