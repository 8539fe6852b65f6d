/* Drives the fuzz target briefly without libFuzzer, on damaged copies of valid expressions. */
#include <stdlib.h>

#include "tests/expr/problem.h"
#include "tests/fuzz/damage.h"
#include "tests/fuzz/expression.h"
#include "tests/support/harness.h"

enum { EXPRESSIONS = 1500, DAMAGES = 8, LONGEST_PIECE = 12 };

static const char *const pieces[] = {"(", ")",     "[",    "]", "'",    "\\",  ".", ",",
                                     "!", " not ", " in ", "$", "0x",   "e",   "/", "x",
                                     "a", "b",     "-",    "<", "\033", "\377"};

START_TEST(damaged_expressions_are_run_or_refused) {
    struct rng rng = rng_for(0);
    struct problem *problem = test_alloc(sizeof *problem);
    for (int i = 0; i < EXPRESSIONS; i++) {
        problem_draw(problem, &rng);
        uint8_t input[FUZZ_HEADER_BYTES + UNIQD_MAX_TEXT + DAMAGES * LONGEST_PIECE] = {
            (uint8_t)(problem->job.input.type - 1), (uint8_t)problem->job.other.type};
        char *text = (char *)input + FUZZ_HEADER_BYTES;
        size_t length = (size_t)(stpcpy(text, problem->text) - text);
        for (int round = 0; round < DAMAGES;
             round++, length = damage(text, length, RNG_PICK(&rng, pieces), &rng))
            if (LLVMFuzzerTestOneInput(input, FUZZ_HEADER_BYTES + length)) ck_abort();
    }
    free(problem);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("fuzz-expression");
    tcase_add_test(test_case(suite, "fuzz-expression"), damaged_expressions_are_run_or_refused);
    return suite;
}
