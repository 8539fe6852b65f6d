/* Each form of a program's kernel compiles, which needs NVRTC but no GPU. */
#include <stdlib.h>

#include "kernels/cuda/jit/compile.h"
#include "kernels/expr/lower.h"
#include "kernels/expr/program.h"
#include "proto/model/array.h"
#include "proto/util/base.h"
#include "tests/support/harness.h"

/* They differ in how a compaction loads its tiles, or in what that compiles to. */
static const unsigned architectures[] = {90, 80, 75, 86, 89, 100, 120};

static const uniqd_record pixel = {.size = 3}, widest = {.size = MAX_COMPACTED_BYTES};
static const uniqd_field nullable_fields[] = {{.type = UNIQD_I32}, {NULL, UNIQD_MISSING, 4, 0}};
static const uniqd_record nullable = {8, COUNT_OF(nullable_fields), nullable_fields};

static const uniqd_record eleven = {.size = 11};

static const struct kernel_form {
    uniqd_array input;
    const char *text;
    struct program_use use;
    unsigned span;
} forms[] = {
    {{.type = UNIQD_I32}, "x % 7 == 0 && x > 10", {NULL, SOURCE_ELEMENT, .alignment = 4}, 4},
    {{.type = UNIQD_F16}, "abs(a - b) < 0.5", {NULL, SOURCE_PAIR, .alignment = 2}, 8},
    {{.type = UNIQD_U8}, "a >> 4 == b >> 4", {NULL, SOURCE_NEIGHBOURS, .alignment = 1}, 16},
    {{.type = UNIQD_F64, .stride = 9},
     "floor(x) % 2 == 1",
     {NULL, SOURCE_ELEMENT, .alignment = 1},
     1},
    {{.type = UNIQD_RECORD, .record = &pixel}, NULL, {NULL, SOURCE_NEIGHBOURS, .alignment = 1}, 1},
    {{.type = UNIQD_RECORD, .record = &pixel},
     NULL,
     {NULL, SOURCE_NEIGHBOURS, 1, .compacts = true},
     1},
    {{.type = UNIQD_RECORD, .record = &widest},
     NULL,
     {NULL, SOURCE_NEIGHBOURS, 16, .compacts = true},
     1},
    {{.type = UNIQD_I32}, "x % 7 == 0", {NULL, SOURCE_ELEMENT, 4, .compacts = true}, 4},
    {{.type = UNIQD_U8},
     "a // 3 % 5 + a // 7 * 3 - a // 9 == b // 3 % 5 + b // 7 * 3 - b // 9",
     {NULL, SOURCE_NEIGHBOURS, 1, .compacts = true, .aux = ALL_AUX},
     16},
    {{.type = UNIQD_F16},
     "abs(a - b) < 0.5",
     {NULL, SOURCE_PAIR, 2, .a_type = UNIQD_F16, .b_type = UNIQD_F16},
     8},
    {{.type = UNIQD_F64, .stride = 16},
     "a < b",
     {NULL, SOURCE_PAIR, 8, .a_type = UNIQD_F64, .b_type = UNIQD_F64},
     1},
    {{.type = UNIQD_F8E4M3}, "f8e5m2(x * 3) > 1", {NULL, SOURCE_ELEMENT, .alignment = 1}, 1},
    {{.type = UNIQD_F8E5M2},
     "abs(a - b) < 0.5",
     {NULL, SOURCE_PAIR, 1, .a_type = UNIQD_F8E5M2, .b_type = UNIQD_F8E5M2},
     16},
    {{.type = UNIQD_C64}, "abs(x) > x.real", {NULL, SOURCE_ELEMENT, .alignment = 8}, 2},
    {{.type = UNIQD_C128},
     "abs(a) == abs(b)",
     {NULL, SOURCE_PAIR, 16, .a_type = UNIQD_C128, .b_type = UNIQD_C128},
     1},
    {{.type = UNIQD_TIME},
     NULL,
     {NULL, SOURCE_PAIR, 8, .a_type = UNIQD_TIME, .b_type = UNIQD_TIME},
     2},
    {{.type = UNIQD_RECORD, .record = &nullable},
     "x not in (1, 2, 3)",
     {NULL, SOURCE_ELEMENT, .alignment = 8},
     2},
    {{.type = UNIQD_RECORD, .record = &pixel},
     NULL,
     {NULL, SOURCE_PAIR, 1, .a_type = UNIQD_RECORD, .b_type = UNIQD_RECORD},
     1},
    {{.type = UNIQD_RECORD, .record = &pixel},
     NULL,
     {NULL, SOURCE_NEIGHBOURS, 16, .columns = {{1, 1, 1}, {0, 1, 2}}},
     8},
    {{.type = UNIQD_RECORD, .record = &eleven},
     NULL,
     {NULL, SOURCE_PAIR, 1, .columns = {{1, 8, 2, 0, 1, 8, 2}, {0, 1, 9, 0, 0, 1, 9}}},
     1},
    {{.type = UNIQD_RECORD, .record = &eleven},
     NULL,
     {NULL, SOURCE_NEIGHBOURS, 1, .compacts = true, .columns = {{1, 8, 2, 0, 4}, {0, 1, 9}}},
     1},
};

static char *source_of(const struct kernel_form *form, const char *text, unsigned *span) {
    uniqd_job job = {.input = form->input, .predicate.text = text};
    job.input.length = 2;
    if (form->use.source == SOURCE_PAIR) job.other = job.input;
    struct predicate predicate;
    uniqd_error err;
    ck_assert_msg(lower_job(&job, form->use.source, &predicate, &err) == UNIQD_OK, "%s",
                  err.message);
    struct program_use use = form->use;
    use.program = predicate.program;
    use.packed = array_is_packed(&job.input);
    char *source = kernel_source(&use, span);
    ck_assert_ptr_nonnull(source);
    program_free(predicate.program);
    return source;
}

static void expect_to_compile(const struct kernel_form *form, unsigned architecture) {
    unsigned span;
    char *source = source_of(form, form->text, &span);
    ck_assert_uint_eq(span, form->span);
    uniqd_error err;
    struct cubin cubin;
    ck_assert_msg(compile_kernel(source, architecture, &cubin, &err) == UNIQD_OK, "%s",
                  err.message);
    ck_assert_mem_eq(cubin.bytes, "\177ELF", 4);
    /* For a kernel that calls one of these, the driver takes gigabytes of the GPU. */
    static const char routine[] = "__cuda_syscall";
    ck_assert_ptr_null(memmem(cubin.bytes, cubin.size, routine, strlen(routine)));
    free(cubin.bytes);
    free(source);
}

START_TEST(a_form_compiles) {
    expect_to_compile(&forms[_i], architectures[_i % COUNT_OF(architectures)]);
}
END_TEST

START_TEST(a_compaction_compiles_for_each_architecture) {
    const struct kernel_form *form = forms;
    while (!form->use.compacts) form++;
    expect_to_compile(form, architectures[_i]);
    while (!form->use.compacts || !form->use.columns.widths[0]) form++;
    expect_to_compile(form, architectures[_i]);
}
END_TEST

START_TEST(the_probe_finds_an_architecture_that_nvrtc_lacks) {
    uniqd_error err;
    ck_assert_int_eq(compiler_probe(90, &err), UNIQD_OK);
    ck_assert_int_ne(compiler_probe(990, &err), UNIQD_OK);
    ck_assert_ptr_nonnull(strstr(err.message, "architecture"));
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
    struct nvrtc nvrtc;
    if (nvrtc_find(NVRTC_OF_SYSTEM, 90, &nvrtc, &err) != UNIQD_OK) test_skip_program(err.message);
    Suite *suite = suite_create("compile");
    TCase *tcase = test_case(suite, "compile");
    test_add_rows(tcase, a_form_compiles, forms);
    test_add_rows(tcase, a_compaction_compiles_for_each_architecture, architectures);
    tcase_add_test(tcase, the_probe_finds_an_architecture_that_nvrtc_lacks);
    tcase_add_test(tcase, other_literals_give_the_same_kernel);
    return suite;
}
