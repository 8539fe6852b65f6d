/* Drives the fuzz target briefly without libFuzzer, on damaged copies of valid expressions. It
 * also writes its seeds to the folder $UNIQD_FUZZ_CORPUS, for libFuzzer to start from. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/expr/generate.h"
#include "tests/fuzz/expression.h"
#include "tests/fuzz/mutate.h"
#include "tests/support/harness.h"

enum { EXPRESSIONS = 1500, MUTATIONS = 8, LONGEST_TOKEN = 12 };

static const char *const tokens[] = {"(", ")",     "[",    "]", "'",    "\\",  ".", ",",
                                     "!", " not ", " in ", "$", "0x",   "e",   "/", "x",
                                     "a", "b",     "-",    "<", "\033", "\377"};

/* For what the generator does not write. */
static const struct seed {
    uint8_t input, other;
    const char *text;
} seeds[] = {
    {FUZZ_TEXT, .text = "x in ('', 'Oslo', \"S\xc3\xa3o\") or x != 'a\\'b'"},
    {FUZZ_TEXT, FUZZ_TEXT, "a == b"},
    {UNIQD_U32, FUZZ_TEXT, "a > 1 and b == ''"},
    {FUZZ_NULLABLE, .text = "isnan(x) or x * 2 not in (1, $0)"},
    {FUZZ_NULLABLE, UNIQD_F64, "a == b"},
    {FUZZ_TABLE, .text = "x.s == x.t and not (x.p > 3) or x.day < 19000 or x['s'] == 'a'"},
    {FUZZ_TABLE, FUZZ_TABLE, "a == b or a.s != b.t and a.day - b.day > 1"},
    {UNIQD_TIME, UNIQD_DURATION, "isnan(a) or a + b >= $0"},
    {UNIQD_C128, UNIQD_C64, "a == b or abs(a) > b.real * a.imag"},
    {UNIQD_F8E4M3, UNIQD_F8E5M2, "f32(a) < b"},
};

static void run_and_damage(struct seed seed, const char *corpus_name, struct rng *rng) {
    uint8_t input[FUZZ_HEADER_BYTES + UNIQD_MAX_TEXT + MUTATIONS * LONGEST_TOKEN] = {seed.input,
                                                                                     seed.other};
    char *text = (char *)input + FUZZ_HEADER_BYTES;
    size_t length = (size_t)(stpcpy(text, seed.text) - text);
    const char *corpus = getenv("UNIQD_FUZZ_CORPUS");
    if (corpus && corpus_name)
        test_write_file(path_join(corpus, corpus_name).text, input, FUZZ_HEADER_BYTES + length);
    for (int round = 0; round < MUTATIONS;
         round++, length = mutate(text, length, RNG_PICK(rng, tokens), rng))
        if (LLVMFuzzerTestOneInput(input, FUZZ_HEADER_BYTES + length)) ck_abort();
}

START_TEST(damaged_expressions_are_run_or_refused) {
    struct rng rng = rng_for(0);
    struct expr_case *expr = test_alloc(sizeof *expr);
    for (int i = 0; i < EXPRESSIONS; i++) {
        expr_case_generate(expr, &rng);
        const uniqd_job *job = &expr->job;
        run_and_damage(
            (struct seed){(uint8_t)job->input.type, (uint8_t)job->other.type, expr->text}, NULL,
            &rng);
    }
    free(expr);
}
END_TEST

START_TEST(seeds_are_run_or_refused_on_any_elements) {
    struct rng rng = rng_for((uint64_t)_i);
    char name[16];
    snprintf(name, sizeof name, "seed-%d", _i);
    for (int i = 0; i < EXPRESSIONS / 10; i++) run_and_damage(seeds[_i], i ? NULL : name, &rng);
    for (unsigned input = 1; input < FUZZ_CHOICES; input++)
        for (unsigned other = 0; other < FUZZ_CHOICES; other++)
            run_and_damage((struct seed){(uint8_t)input, (uint8_t)other, seeds[_i].text}, NULL,
                           &rng);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("fuzz-expression");
    TCase *tcase = test_case(suite, "fuzz-expression");
    tcase_add_test(tcase, damaged_expressions_are_run_or_refused);
    test_add_rows(tcase, seeds_are_run_or_refused_on_any_elements, seeds);
    return suite;
}
