/* Each form of a program's kernel compiles, which needs NVRTC but no GPU. */
#include <stdlib.h>

#include "kernels/cuda/compile.h"
#include "kernels/expr/program.h"
#include "kernels/lower.h"
#include "proto/array.h"
#include "tests/support/harness.h"

enum { OLDEST_ARCHITECTURE = 75, NEWER_ARCHITECTURE = 90 };

static const uniqd_record pixel = {.size = 3};

static const struct form {
    enum source source;
    uniqd_array input;
    const char *text;
    unsigned alignment, span;
} forms[] = {
    {SOURCE_ELEMENT, {.type = UNIQD_I32}, "x % 7 == 0 && x > 10", 4, 4},
    {SOURCE_PAIR, {.type = UNIQD_F16}, "abs(a - b) < 0.5", 2, 8},
    {SOURCE_NEIGHBOURS, {.type = UNIQD_U8}, "a >> 4 == b >> 4", 1, 16},
    {SOURCE_ELEMENT, {.type = UNIQD_F64, .stride = 9}, "floor(x) % 2 == 1", 1, 1},
    {SOURCE_NEIGHBOURS, {.type = UNIQD_RECORD, .record = &pixel}, NULL, 1, 1},
};

static char *source_of(const struct form *form, const char *text, unsigned *span) {
    uniqd_job job = {.input = form->input, .predicate.text = text};
    job.input.length = 2;
    if (form->source == SOURCE_PAIR) job.other = job.input;
    struct test test;
    uniqd_error err;
    ck_assert_msg(lower_job(&job, form->source, &test, &err) == UNIQD_OK, "%s", err.message);
    const struct program_use use = {test.program, form->source, form->alignment,
                                    array_is_packed(&job.input)};
    char *source = kernel_source(&use, span);
    ck_assert_ptr_nonnull(source);
    program_free(test.program);
    return source;
}

START_TEST(a_form_compiles) {
    unsigned span;
    char *source = source_of(&forms[_i], forms[_i].text, &span), *cubin;
    ck_assert_uint_eq(span, forms[_i].span);
    uniqd_error err;
    const unsigned architecture = _i % 2 ? OLDEST_ARCHITECTURE : NEWER_ARCHITECTURE;
    ck_assert_msg(compile_kernel(source, architecture, &cubin, &err) == UNIQD_OK, "%s",
                  err.message);
    ck_assert_mem_eq(cubin, "\177ELF", 4);
    free(cubin);
    free(source);
}
END_TEST

START_TEST(other_literals_give_the_same_kernel) {
    unsigned span;
    char *first = source_of(forms, forms->text, &span);
    char *second = source_of(forms, "x % 1000 == 0 && x > 3", &span);
    ck_assert(strcmp(first, second) == 0);
    free(first);
    free(second);
}
END_TEST

Suite *test_suite(void) {
    uniqd_error err;
    if (compiler_load(&err) != UNIQD_OK) test_skip_program(err.message);
    Suite *suite = suite_create("compile");
    TCase *tcase = test_case(suite, "compile");
    test_add_rows(tcase, a_form_compiles, forms);
    tcase_add_test(tcase, other_literals_give_the_same_kernel);
    return suite;
}
