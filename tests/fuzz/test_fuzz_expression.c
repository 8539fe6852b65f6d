/* Drives the fuzz target briefly without libFuzzer, on damaged copies of valid expressions. */
#include <stdlib.h>

#include "tests/expr/generate.h"
#include "tests/fuzz/expression.h"
#include "tests/fuzz/mutate.h"
#include "tests/support/harness.h"

enum { EXPRESSIONS = 1500, MUTATIONS = 8, LONGEST_TOKEN = 12 };

static const char *const tokens[] = {"(", ")",     "[",    "]", "'",    "\\",  ".", ",",
                                     "!", " not ", " in ", "$", "0x",   "e",   "/", "x",
                                     "a", "b",     "-",    "<", "\033", "\377"};

START_TEST(damaged_expressions_are_run_or_refused) {
    struct rng rng = rng_for(0);
    struct expr_case *expr = test_alloc(sizeof *expr);
    for (int i = 0; i < EXPRESSIONS; i++) {
        expr_case_generate(expr, &rng);
        uint8_t input[FUZZ_HEADER_BYTES + UNIQD_MAX_TEXT + MUTATIONS * LONGEST_TOKEN] = {
            (uint8_t)(expr->job.input.type - 1), (uint8_t)expr->job.other.type};
        char *text = (char *)input + FUZZ_HEADER_BYTES;
        size_t length = (size_t)(stpcpy(text, expr->text) - text);
        for (int round = 0; round < MUTATIONS;
             round++, length = mutate(text, length, RNG_PICK(&rng, tokens), &rng))
            if (LLVMFuzzerTestOneInput(input, FUZZ_HEADER_BYTES + length)) ck_abort();
    }
    free(expr);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("fuzz-expression");
    tcase_add_test(test_case(suite, "fuzz-expression"), damaged_expressions_are_run_or_refused);
    return suite;
}
