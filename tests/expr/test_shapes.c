/* Which jobs need no program, and what the source of the others depends on. */
#include <stdlib.h>

#include "kernels/cpu/cpu.h"
#include "kernels/expr/source.h"
#include "kernels/task.h"
#include "tests/expr/lowering.h"
#include "tests/support/harness.h"

static uniqd_job job_for(uniqd_type type, const char *text) {
    static const uniqd_scalar parameter = {UNIQD_SIGNED, .as.i = 5};
    uniqd_job job = {.operation = UNIQD_OP_COUNT, .input = {type, .length = 9}};
    job.predicate = (uniqd_predicate){.text = text, .parameters = &parameter, 1};
    if (strchr(text, 'x')) return job;
    job.operation = UNIQD_OP_EQUAL;
    job.other = job.input;
    return job;
}

static bool is_precompiled(const uniqd_job *job) {
    const struct predicate predicate = lowered(job);
    program_free(predicate.program);
    return predicate.width != 0;
}

static const struct {
    const char *text;
    uniqd_type type;
    bool precompiled;
} texts[] = {
    {"x > 10", UNIQD_I32, true},
    {"3 < x <= 7", UNIQD_F16, true},
    {"x != $0", UNIQD_U64, true},
    {"not isnan(x)", UNIQD_F64, true},
    {"isfinite(x) && x >= -1.0 / 3", UNIQD_F32, true},
    {"!x", UNIQD_BOOL, true},
    {"~isnan(x) & (x > 0)", UNIQD_F32, true},
    {"x < 3 || x > 7", UNIQD_I8, true},
    {"x in (3, 4, 5)", UNIQD_I8, true},
    {"(b) == a", UNIQD_F32, true},
    {"x < 3 || x > 7", UNIQD_F32, false},
    {"x in (3, 5)", UNIQD_I8, false},
    {"a == a", UNIQD_F32, false},
    {"a != b", UNIQD_I32, false},
};

START_TEST(one_range_or_plain_equality_is_precompiled) {
    uniqd_job job = job_for(texts[_i].type, texts[_i].text);
    ck_assert_msg(is_precompiled(&job) == texts[_i].precompiled, "%s", texts[_i].text);
    job.input.stride = 16;
    ck_assert(!is_precompiled(&job));
}
END_TEST

static const struct {
    const char *name;
    uniqd_field second; /* after an i32 */
    uint64_t offset;
    uniqd_equality equality;
    bool precompiled;
} records[] = {
    {"integers", {NULL, UNIQD_U16, 4, 2}, .precompiled = true},
    {"floats by their bits", {NULL, UNIQD_F32, 4, 0}, 0, UNIQD_BITWISE, true},
    {"floats", {NULL, UNIQD_F32, 4, 0}, .precompiled = false},
    {"bools", {NULL, UNIQD_BOOL, 4, 4}, .precompiled = false},
    {"padding", {NULL, UNIQD_U16, 4, 0}, .precompiled = false},
    {"misaligned", {NULL, UNIQD_U32, 4, 0}, 4, .precompiled = false},
};

START_TEST(a_record_that_is_one_word_is_precompiled) {
    const uniqd_field fields[] = {{.type = UNIQD_I32}, records[_i].second};
    const uniqd_array array = {UNIQD_RECORD, 9, .offset = records[_i].offset,
                               .record = &(uniqd_record){8, 2, fields}};
    uniqd_job job = {.operation = UNIQD_OP_EQUAL,
                     .input = array,
                     .other = array,
                     .equality = records[_i].equality};
    ck_assert_msg(is_precompiled(&job) == records[_i].precompiled, "%s", records[_i].name);
    job.other.offset = 4; /* so what was just cached does not do */
    ck_assert(!is_precompiled(&job));
}
END_TEST

static char *source_of(const uniqd_job *job) {
    const struct predicate predicate = lowered(job);
    char *source = program_source(predicate.program);
    program_free(predicate.program);
    ck_assert_ptr_nonnull(source);
    return source;
}

static const struct {
    uniqd_type type;
    const char *texts[4];
} shapes[] = {
    {UNIQD_I32,
     {"x % 7 == 0 && x > 10", "x % 1024 == 3 && x > 3", "x % -1 == 9 && x > -100000",
      "x%0 == $0 and x > 0.5"}},
    {UNIQD_I32, {"a // 10 < b", "a // 1 < b", "a // 0 < b", "a // -2000000000 < b"}},
    {UNIQD_U64, {"x % 10 < 9", "x % 1 < 1", "x % 4096 < 0", "x % 1000003 < $0"}},
    {UNIQD_U8, {"x * 3 + 1 > 7", "x * 0 + 0 > 0", "x * -1 + 1 > 1", "x * $0 + 300 > -9"}},
    {UNIQD_F32, {"x * 2 == 1", "x * 0.1 == nan", "x * 0 == 1e300", "x * -inf == $0"}},
};

START_TEST(other_literals_give_the_same_source) {
    uniqd_job job = job_for(shapes[_i].type, shapes[_i].texts[0]);
    char *first = source_of(&job);
    for (size_t i = 1; i < COUNT_OF(shapes[_i].texts); i++) {
        job.predicate.text = shapes[_i].texts[i];
        char *other = source_of(&job);
        ck_assert_msg(strcmp(first, other) == 0, "%s", job.predicate.text);
        free(other);
    }
    free(first);
}
END_TEST

START_TEST(other_literals_give_the_same_signature) {
    uniqd_job job = job_for(shapes[_i].type, shapes[_i].texts[0]);
    const struct predicate first = lowered(&job);
    for (size_t i = 1; i < COUNT_OF(shapes[_i].texts); i++) {
        job.predicate.text = shapes[_i].texts[i];
        const struct predicate other = lowered(&job);
        size_t sizes[2];
        const void *a = program_signature(first.program, &sizes[0]),
                   *b = program_signature(other.program, &sizes[1]);
        ck_assert_msg(sizes[0] == sizes[1] && memcmp(a, b, sizes[0]) == 0, "%s",
                      job.predicate.text);
        program_free(other.program);
    }
    program_free(first.program);
}
END_TEST

START_TEST(common_predicates_stay_in_32_bits) {
    uniqd_job jobs[] = {job_for(UNIQD_I32, "x % 1000003 == 0 && x > 10"),
                        job_for(UNIQD_I16, "abs(a - b) < 5"), job_for(UNIQD_F32, "a == b")};
    jobs[2].predicate = (uniqd_predicate){0};
    jobs[2].rtol = 1e-5;
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        char *source = source_of(&jobs[i]);
        ck_assert(strstr(source, "narrow::op_") && !strstr(source, "wide::op_"));
        free(source);
    }
}
END_TEST

START_TEST(neighbouring_integers_share_a_load) {
    const uniqd_array array = {UNIQD_RECORD, 9, .record = &(uniqd_record){.size = 11}};
    char *source =
        source_of(&(uniqd_job){.operation = UNIQD_OP_EQUAL, .input = array, .other = array});
    ck_assert(strstr(source, "bits<uint64_t, 0>") && strstr(source, "bits<uint16_t, 8>") &&
              strstr(source, "bits<uint8_t, 10>"));
    free(source);
}
END_TEST

START_TEST(a_long_array_field_becomes_a_loop) {
    const uniqd_field field = {.type = UNIQD_F32, .count = 256};
    const uniqd_array array = {UNIQD_RECORD, 9, .record = &(uniqd_record){1024, 1, &field}};
    char *source =
        source_of(&(uniqd_job){.operation = UNIQD_OP_EQUAL, .input = array, .other = array});
    ck_assert(strstr(source, "i < 255") && strstr(source, "b.moved(i * 4)"));
    ck_assert_uint_lt(strlen(source), 4096);
    free(source);
}
END_TEST

/* Each change is to what the lowering before it, which is now cached, depends on. */
START_TEST(a_record_that_changes_is_lowered_again) {
    uniqd_field fields[] = {{"p", UNIQD_I32, 0, 0}, {"q", UNIQD_I32, 4, 0}};
    const int32_t element[] = {-1, 1};
    const uniqd_job job = {.operation = UNIQD_OP_COUNT,
                           .input = {UNIQD_RECORD, 1, .data = (void *)element,
                                     .record = &(uniqd_record){8, 2, fields}},
                           .predicate.text = "x.p > 0"};
    const uniqd_field changes[][2] = {{{"p", UNIQD_I32, 0, 0}, {"q", UNIQD_I32, 4, 0}},
                                      {{"q", UNIQD_I32, 0, 0}, {"p", UNIQD_I32, 4, 0}},
                                      {{"p", UNIQD_U32, 0, 0}, {"q", UNIQD_I32, 4, 0}},
                                      {{"p", UNIQD_I32, 4, 0}, {"q", UNIQD_I32, 0, 0}}};
    for (size_t i = 0; i < 2 * COUNT_OF(changes); i++) {
        memcpy(fields, changes[i % COUNT_OF(changes)], sizeof fields);
        const struct predicate predicate = lowered(&job);
        uint64_t flags = 0;
        compute_flags(&job, &predicate, VECTORS_PORTABLE, &flags);
        ck_assert_uint_eq(flags & 1, i % COUNT_OF(changes) != 0);
        program_free(predicate.program);
    }
}
END_TEST

static uint64_t step_length_of(const char *text) {
    static double element;
    uniqd_job job = job_for(UNIQD_F64, text);
    job.input = (uniqd_array){UNIQD_F64, GIB, .data = &element, .stride = UNIQD_BROADCAST};
    struct backend *cpu;
    struct task task;
    ck_assert_int_eq(cpu_open((struct cpu_options){.threads = 1}, &cpu, NULL), UNIQD_OK);
    ck_assert_int_eq(task_open(&task, &job, (struct backend *[ROLE_COUNT]){0}, NULL), UNIQD_OK);
    ck_assert_int_eq(task_place(&task, cpu, NULL), UNIQD_OK);
    const uint64_t length = task.step_length;
    task_close(&task);
    cpu->ops->close(cpu);
    return length;
}

/* A slice cannot be stopped, and one remainder can take over a microsecond. */
START_TEST(a_float_remainder_shortens_the_slices) {
    ck_assert_uint_lt(16 * step_length_of("x % 3e-308 > 0"), step_length_of("x * 3e-308 > 0"));
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("shapes");
    TCase *tcase = test_case(suite, "shapes");
    test_add_rows(tcase, one_range_or_plain_equality_is_precompiled, texts);
    test_add_rows(tcase, a_record_that_is_one_word_is_precompiled, records);
    test_add_rows(tcase, other_literals_give_the_same_source, shapes);
    test_add_rows(tcase, other_literals_give_the_same_signature, shapes);
    tcase_add_test(tcase, common_predicates_stay_in_32_bits);
    tcase_add_test(tcase, neighbouring_integers_share_a_load);
    tcase_add_test(tcase, a_long_array_field_becomes_a_loop);
    tcase_add_test(tcase, a_record_that_changes_is_lowered_again);
    tcase_add_test(tcase, a_float_remainder_shortens_the_slices);
    return suite;
}
