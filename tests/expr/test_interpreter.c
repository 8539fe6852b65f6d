/* The interpreter, in each instruction set, against plain arithmetic.
 *
 * UNIQD_TEST_SEED picks another sample, and UNIQD_TEST_EXPRESSIONS its size.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "proto/model/names.h"
#include "tests/differential/reference.h"
#include "tests/differential/values.h"
#include "tests/expr/format.h"
#include "tests/expr/generate.h"
#include "tests/expr/lowering.h"
#include "tests/support/harness.h"

enum { WORDS = EXPR_LENGTH / 64 + 1 };

static const char *name_of(enum vector_width width) {
    return width == VECTORS_AVX512 ? "avx512" : width == VECTORS_AVX2 ? "avx2" : "portable";
}

START_TEST(random_expressions_give_the_reference_bits) {
    struct rng rng = rng_for(0);
    struct expr_case *expr = test_alloc(sizeof *expr);
    for (uint64_t left = test_setting("UNIQD_TEST_EXPRESSIONS", 5000); left; left--) {
        expr_case_generate(expr, &rng);
        const struct predicate predicate = lowered(&expr->job);
        if (!predicate.program && predicate.source == SOURCE_PAIR)
            continue; /* a == b is precompiled */
        for (enum vector_width width = 0; width <= widest_vectors(); width++) {
            uint64_t mask[WORDS];
            memset(mask, 0xff, sizeof mask);
            compute_flags(&expr->job, &predicate, width, mask);
            expr_case_check(expr, mask, name_of(width));
        }
        program_free(predicate.program);
    }
    free(expr);
}
END_TEST

static const uniqd_type dividend_types[] = {UNIQD_I8, UNIQD_I32, UNIQD_U32, UNIQD_I64, UNIQD_U64};

static uniqd_scalar integer_scalar(long double value) {
    return value < 0 ? (uniqd_scalar){UNIQD_SIGNED, .as.i = (int64_t)value}
                     : (uniqd_scalar){UNIQD_UNSIGNED, .as.u = (uint64_t)value};
}

/* Powers of two and their neighbours are where multipliers go wrong. */
static uniqd_scalar draw_divisor(struct rng *rng, uniqd_type type) {
    const uint64_t power = UINT64_C(1) << rng_below(rng, 63);
    const uint64_t size = power - 1 + rng_below(rng, rng_one_in(rng, 2) ? 3 : power);
    return integer_scalar(rng_one_in(rng, 3) && type != UNIQD_U64 ? -(long double)size : size);
}

START_TEST(known_divisors_divide_exactly) {
    struct rng rng = rng_for(1 + (uint64_t)_i);
    const uniqd_type type = dividend_types[_i];
    static const enum node_form forms[] = {FORM_FLOOR_OVER, FORM_MODULO, FORM_DIV, FORM_REM};
    struct expr_case *expr = test_alloc(sizeof *expr);
    char *data = expr->sides[0].data;
    expr->job =
        (uniqd_job){.operation = UNIQD_OP_COUNT, .input = {type, EXPR_LENGTH, .data = data}};
    for (int round = 0; round < 1500; round++) {
        const struct node x = {FORM_MEMBER, .member.type = (uint16_t)type};
        const struct node divisor = {FORM_LITERAL, .literal = draw_divisor(&rng, type)};
        const struct node result = {RNG_PICK(&rng, forms), 2, .children = {&x, &divisor}};
        const uint64_t centre =
            round % 2 ? special_element(&rng, type) : random_element(&rng, type);
        for (uint64_t i = 0; i < EXPR_LENGTH; i++)
            element_set(data, type_size(type), i,
                        centre + (i / 3 - 30) * divisor.literal.as.u + i % 3 - 1);

        const char *elements[2] = {data + rng_below(&rng, EXPR_LENGTH) * type_size(type)};
        const struct node sample = {FORM_LITERAL,
                                    .literal = integer_scalar(evaluate(&result, elements).value)};
        const struct node root = {FORM_CHAIN, 2, .children = {&result, &sample},
                                  .comparisons[1] = rng_between(&rng, UNIQD_EQ, UNIQD_LE)};
        expr_case_format(expr, &root, &rng);
        for (uint64_t i = 0; i < EXPR_LENGTH; i++) {
            elements[0] = data + i * type_size(type);
            expr->is_hit[i] = evaluate(&root, elements).value != 0;
        }
        const struct predicate predicate = lowered(&expr->job);
        uint64_t mask[WORDS];
        compute_flags(&expr->job, &predicate, widest_vectors(), mask);
        expr_case_check(expr, mask, "the interpreter");
        program_free(predicate.program);
    }
    free(expr);
}
END_TEST

static const int64_t strides[] = {2, 4, 6, -2, -4, 0, 50};

/* The elements end, and then start, at the edge of what is mapped. */
START_TEST(it_touches_only_the_elements_and_their_words) {
    enum { LONGEST = 1100, GUARD = 64 * KIB };
    const int64_t stride = strides[_i];
    char *guarded = mmap(NULL, 3 * (size_t)GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *page = guarded + GUARD;
    ck_assert(guarded != MAP_FAILED && mprotect(page, GUARD, PROT_READ | PROT_WRITE) == 0);
    struct rng rng = rng_for(0);
    rng_fill(&rng, page, GUARD);
    const struct predicate predicate = lowered(&(uniqd_job){
        .operation = UNIQD_OP_COUNT, .input.type = UNIQD_U16, .predicate.text = "x % 3 != 1"});

    for (size_t length = 1; length <= LONGEST; length++) {
        const struct span span = span_of(length, stride, 2);
        const char *first = length % 3 ? page + GUARD - span.high : page - span.low;
        uint64_t got[LONGEST / 64 + 2], wanted[COUNT_OF(got)];
        memset(wanted, 0xaa, sizeof wanted);
        memset(wanted, 0, divide_up(length, 64) * sizeof *wanted);
        for (size_t i = 0; i < length; i++)
            wanted[i / 64] |= (uint64_t)(element_get(first + (int64_t)i * stride, 2, 0) % 3 != 1)
                              << i % 64;
        for (enum vector_width width = 0; width <= widest_vectors(); width++) {
            memset(got, 0xaa, sizeof got);
            program_evaluate(width, predicate.program, first, stride, NULL, 0, length, got);
            if (memcmp(got, wanted, sizeof got) != 0)
                ck_abort_msg("%s, %zu elements", name_of(width), length);
        }
    }
    program_free(predicate.program);
    munmap(guarded, 3 * (size_t)GUARD);
}
END_TEST

static const char *const keyed_texts[] = {"a // 10 == b // 10", "a * a + 1 < b * b + 1",
                                          "a * 3 + 1 < b * 3 + 2", "f32(a) / 7 >= f32(b) / 7 + 1",
                                          "(a & 7) + (a >> 3) != (b & 7) + (b >> 3) or a < b"};

/* Neighbours share their keys, which the same elements in two arrays cannot. */
START_TEST(neighbours_get_the_bits_of_two_arrays) {
    enum { LONGEST = 1100, WORDS_OF_LONGEST = LONGEST / 64 + 1 };
    struct rng rng = rng_for(_i);
    const struct predicate predicate = lowered(&(uniqd_job){.operation = UNIQD_OP_EQUAL,
                                                            .input.type = UNIQD_I32,
                                                            .other.type = UNIQD_I32,
                                                            .predicate.text = keyed_texts[_i]});
    for (size_t length = 1; length <= LONGEST; length++) {
        int32_t *all = test_alloc((length + 1) * sizeof *all), later[LONGEST];
        for (size_t i = 0; i <= length; i++) all[i] = (int32_t)rng_below(&rng, 40) - 20;
        memcpy(later, all + 1, length * sizeof *all);
        uint64_t got[WORDS_OF_LONGEST] = {0}, wanted[WORDS_OF_LONGEST] = {0};
        program_evaluate(widest_vectors(), predicate.program, (char *)all, 4, (char *)later, 4,
                         length, wanted);
        for (enum vector_width width = 0; width <= widest_vectors(); width++) {
            program_evaluate(width, predicate.program, (char *)all, 4, (char *)(all + 1), 4, length,
                             got);
            if (memcmp(got, wanted, sizeof got) != 0)
                ck_abort_msg("%s, %s, %zu elements", keyed_texts[_i], name_of(width), length);
        }
        free(all);
    }
    program_free(predicate.program);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("interpreter");
    TCase *tcase = test_case(suite, "interpreter");
    tcase_add_test(tcase, random_expressions_give_the_reference_bits);
    test_add_rows(tcase, known_divisors_divide_exactly, dividend_types);
    test_add_rows(tcase, it_touches_only_the_elements_and_their_words, strides);
    test_add_rows(tcase, neighbours_get_the_bits_of_two_arrays, keyed_texts);
    return suite;
}
