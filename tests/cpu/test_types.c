/* Whole jobs on fp8 and complex numbers. */
#include <math.h>
#include <stdio.h>

#include "kernels/passes/finish.h"
#include "kernels/step.h"
#include "tests/cpu/random_slices.h"
#include "tests/differential/reference.h"

static const enum cpu_isa isas[] = {CPU_PORTABLE, CPU_AVX2, CPU_AVX512};
static const uniqd_type fp8_types[] = {UNIQD_F8E4M3, UNIQD_F8E5M2};
static const uniqd_type complex_types[] = {UNIQD_C64, UNIQD_C128};

static uniqd_result run(struct backend *cpu, uniqd_job job) {
    uniqd_result result;
    uniqd_error err;
    job.size = sizeof job;
    if (task_run_on_host(&job, cpu, &result, &err)) ck_abort_msg("%s", err.message);
    return result;
}

static uint64_t count_where(struct backend *cpu, uniqd_array input, const char *text) {
    return run(cpu,
               (uniqd_job){.operation = UNIQD_OP_COUNT, .input = input, .predicate.text = text})
        .count;
}

static uniqd_job diff_of(uniqd_array a, uniqd_array b, uniqd_equality equality) {
    return (uniqd_job){.operation = UNIQD_OP_DIFF, .input = a, .other = b, .equality = equality};
}

enum { PATTERNS = 256, PAIRS = PATTERNS * PATTERNS };

START_TEST(every_fp8_pattern_has_its_value) {
    struct backend *cpu = open_cpu(CPU_BEST, 1);
    const uniqd_type type = fp8_types[_i];
    uint8_t bits[PATTERNS];
    double values[PATTERNS];
    for (unsigned i = 0; i < PATTERNS; i++) values[i] = (double)reference_value(type, bits[i] = i);
    const uniqd_array all = {type, PATTERNS, .data = bits};
    uniqd_job job = diff_of(all, (uniqd_array){UNIQD_F64, PATTERNS, .data = values}, 0);
    const uint64_t nans = type == UNIQD_F8E4M3 ? 2 : 6, infinities = type == UNIQD_F8E4M3 ? 0 : 2;
    ck_assert_uint_eq(run(cpu, job).count, nans);
    ck_assert_uint_eq(run(cpu, job).finite, PATTERNS - nans - infinities);
    char text[96];
    snprintf(text, sizeof text, "isnan(a) and isnan(b) or a == %s(b) and 1 / a == 1 / f32(b)",
             type_name(type));
    job.operation = UNIQD_OP_EQUAL;
    job.predicate.text = text;
    ck_assert(run(cpu, job).equal);
    ck_assert_uint_eq(count_where(cpu, all, "isnan(x)"), nans);
    ck_assert_uint_eq(count_where(cpu, all, "isinf(x)"), infinities);
    ck_assert_uint_eq(count_where(cpu, all, "isfinite(x)"), PATTERNS - nans - infinities);
    ck_assert_uint_eq(count_where(cpu, all, "x < inf"), PATTERNS - nans - infinities / 2);
    ck_assert_uint_eq(count_where(cpu, all, "x"), PATTERNS - 2);
    cpu->ops->close(cpu);
}
END_TEST

START_TEST(every_two_fp8_patterns_compare) {
    struct backend *cpu = open_cpu(isas[_i], 1);
    if (!cpu) return;
    static uint8_t a[PAIRS], b[PAIRS];
    for (size_t t = 0; t < COUNT_OF(fp8_types); t++)
        for (uniqd_equality equality = 0; equality <= UNIQD_BITWISE; equality++) {
            uint64_t differing = 0;
            for (unsigned i = 0; i < PAIRS; i++)
                differing += !reference_same(fp8_types[t], equality, a[i] = i >> 8, b[i] = i);
            const uniqd_job job = diff_of((uniqd_array){fp8_types[t], PAIRS, .data = a},
                                          (uniqd_array){fp8_types[t], PAIRS, .data = b}, equality);
            ck_assert_uint_eq(run(cpu, job).count, differing);
        }
    cpu->ops->close(cpu);
}
END_TEST

/* `to` has room for the parts as they are. */
static uniqd_array complex_array(uniqd_type type, const double *parts, size_t length, void *to) {
    const uniqd_type part = type_part(type);
    for (size_t i = 0; i < 2 * length; i++)
        element_set(to, type_size(part), i, reference_bits(part, parts[i]));
    return (uniqd_array){type, length, .data = to};
}

static const double samples[][2] = {{0, 0},   {-0.0, 0},     {0, 2},        {3, 4},
                                    {3, 4},   {3, -4},       {3, 0},        {NAN, 1},
                                    {2, NAN}, {1, INFINITY}, {1, INFINITY}, {0x3p100, 0x4p100}};
enum { SAMPLES = COUNT_OF(samples) };

static const struct {
    const char *text;
    uint64_t count;
} counts[] = {{NULL, 10},
              {"x", 10},
              {"not bool(x)", 2},
              {"x == 3", 1},
              {"x in (0, 3)", 3},
              {"x != x", 2},
              {"x.real == 3", 4},
              {"x.imag < 0", 1},
              {"abs(x) == 5", 3},
              {"isnan(x)", 2},
              {"isinf(x)", 2},
              {"isfinite(x)", 8},
              {"abs(x) == 0x5p100", 1}};

START_TEST(complex_numbers_pass_predicates) {
    struct backend *cpu = open_cpu(CPU_BEST, 1);
    double buffer[2 * SAMPLES];
    const uniqd_array all =
        complex_array(complex_types[_i], (const double *)samples, SAMPLES, buffer);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        ck_assert_msg(count_where(cpu, all, counts[i].text) == counts[i].count, "row %zu", i);
    uniqd_job job = {.operation = UNIQD_OP_FIND,
                     .input = all,
                     .predicate = {UNIQD_EQ, .value = {UNIQD_SIGNED, .as.i = 3}}};
    ck_assert_uint_eq(run(cpu, job).index, 6);
    cpu->ops->close(cpu);
}
END_TEST

START_TEST(complex_numbers_form_runs) {
    struct backend *cpu = open_cpu(CPU_BEST, 1);
    double buffer[2 * SAMPLES], kept[2 * SAMPLES];
    const uniqd_type type = complex_types[_i];
    uniqd_job job = {.operation = UNIQD_OP_UNIQUE,
                     .input = complex_array(type, (const double *)samples, SAMPLES, buffer),
                     .output = {type, SAMPLES, .data = kept}};
    ck_assert_uint_eq(run(cpu, job).count, SAMPLES - 3);
    ck_assert_mem_eq((char *)kept + type_size(type), (char *)buffer + 2 * type_size(type),
                     2 * type_size(type));
    job.equality = UNIQD_NANS_EQUAL;
    ck_assert_uint_eq(run(cpu, job).count, SAMPLES - 4);
    job.equality = UNIQD_BITWISE;
    ck_assert_uint_eq(run(cpu, job).count, SAMPLES - 2);
    cpu->ops->close(cpu);
}
END_TEST

START_TEST(complex_tolerances_and_errors_use_the_modulus) {
    struct backend *cpu = open_cpu(CPU_BEST, 1);
    const double a[] = {1, 1, 9, 12, NAN, 0, 1, INFINITY}, b[] = {1, 1, 6, 8, 0, 0, 1, INFINITY};
    double buffers[2][COUNT_OF(a)];
    uniqd_job job = diff_of(complex_array(complex_types[_i], a, 4, buffers[0]),
                            complex_array(UNIQD_C64, b, 4, buffers[1]), 0);
    const uniqd_result result = run(cpu, job);
    ck_assert(result.count == 2 && result.nans == 1 && result.finite == 2);
    ck_assert(result.max_abs == 5 && result.max_rel == 0.5 && result.max_abs_index == 1);
    ck_assert(result.mean_abs == 2.5);
    ck_assert_double_eq_tol(result.cosine, 152 / sqrt(227 * 102), 1e-12);
    const struct {
        double rtol, atol;
        uint64_t count;
    } tolerances[] = {{0, 5, 1}, {0, 4.5, 2}, {0.5, 0, 1}, {0.49, 0, 2}, {0.25, 2.5, 1}};
    for (size_t i = 0; i < COUNT_OF(tolerances); i++) {
        job.rtol = tolerances[i].rtol;
        job.atol = tolerances[i].atol;
        ck_assert_uint_eq(run(cpu, job).count, tolerances[i].count);
    }
    cpu->ops->close(cpu);
}
END_TEST

START_TEST(a_complex_fill_has_no_imaginary_part) {
    const uniqd_type type = complex_types[_i];
    const double before[] = {1, 2, 3, 4, 5, 6}, after[] = {1, 2, 7, 0, 7, 0};
    double got[COUNT_OF(before)], want[COUNT_OF(after)];
    const struct writer to = {complex_array(type, before, 3, got).data, 3, type_size(type)};
    fill_from(&to, 1, reference_bits(type_part(type), 7), 0, 1);
    ck_assert_mem_eq(got, complex_array(type, after, 3, want).data, 3 * type_size(type));
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("cpu types");
    TCase *fp8 = test_case(suite, "fp8"), *complex = test_case(suite, "complex");
    test_add_rows(fp8, every_fp8_pattern_has_its_value, fp8_types);
    test_add_rows(fp8, every_two_fp8_patterns_compare, isas);
    test_add_rows(complex, complex_numbers_pass_predicates, complex_types);
    test_add_rows(complex, complex_numbers_form_runs, complex_types);
    test_add_rows(complex, complex_tolerances_and_errors_use_the_modulus, complex_types);
    test_add_rows(complex, a_complex_fill_has_no_imaginary_part, complex_types);
    return suite;
}
