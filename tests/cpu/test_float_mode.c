/* The calling thread's floating-point mode changes no answer, and is left as it was. */
#include <fenv.h>
#include <math.h>
#include <stdlib.h>

#include "kernels/cpu/cpu.h"
#include "kernels/step.h"
#include "tests/support/harness.h"

/* Enough for several steps, each on several threads. */
enum { LENGTH = 3 << 20, SMALL_F16 = 0x01f7 /* 3e-5, a subnormal */ };

static void flush_subnormals(void) {
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"(UINT64_C(1) << 24));
#endif
}

static void round_up_always(void) { fesetround(FE_UPWARD); }
static void round_down_always(void) { fesetround(FE_DOWNWARD); }
static void trap(void) { feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW); }

static void (*const modes[])(void) = {flush_subnormals, round_up_always, round_down_always, trap};

/* The back end starts its threads in that mode too. */
static uniqd_result run_in(void (*set_mode)(void), uniqd_job job) {
    struct backend *cpu;
    uniqd_result result;
    uniqd_error err;
    femode_t before = {0}, after = {0};
    ck_assert_int_eq(cpu_open((struct cpu_options){.threads = 3}, &cpu, &err), UNIQD_OK);
    job.size = sizeof job;
    set_mode();
    fegetmode(&before);
    const uniqd_status status = task_run_on_host(&job, cpu, &result, &err);
    fegetmode(&after);
    const volatile double least = 0x1p-1074;
    const bool flushes = least == 0;
    fesetenv(FE_DFL_ENV);
    cpu->ops->close(cpu);
    ck_assert_msg(status == UNIQD_OK, "%s", err.message);
    ck_assert_mem_eq(&before, &after, sizeof(uint16_t));
    ck_assert(flushes == (set_mode == flush_subnormals));
    return result;
}

static uniqd_job diff_of(uniqd_type type, uint64_t length, void *a, void *b) {
    return (uniqd_job){.operation = UNIQD_OP_DIFF,
                       .input = {type, length, .data = a},
                       .other = {type, length, .data = b}};
}

START_TEST(subnormals_have_their_errors) {
    uint16_t *small = test_alloc(LENGTH * sizeof *small),
             *zeros = test_alloc(LENGTH * sizeof *zeros);
    for (size_t i = 0; i < LENGTH; i++) small[i] = SMALL_F16 - (i != LENGTH - 5);
    uniqd_job job = diff_of(UNIQD_F16, LENGTH, small, zeros);
    const uniqd_record record = {2, 1, &(uniqd_field){.type = UNIQD_F16}};
    for (int as_records = 0; as_records < 2; as_records++) {
        const uniqd_result result = run_in(modes[_i], job);
        ck_assert(result.max_abs == SMALL_F16 * 0x1p-24 && result.max_rel == INFINITY);
        ck_assert_uint_eq(result.max_abs_index, LENGTH - 5);
        job.input.type = job.other.type = UNIQD_RECORD;
        job.input.record = job.other.record = &record;
    }
    free(small);
    free(zeros);
}
END_TEST

START_TEST(the_largest_of_subnormal_errors_is_found) {
    double *a = test_alloc(LENGTH * sizeof *a), *b = test_alloc(LENGTH * sizeof *b);
    a[3] = 0x1p-1070;
    a[LENGTH - 3] = 0x1p-1060;
    uniqd_job job = diff_of(UNIQD_F64, LENGTH, a, b);
    const uniqd_result result = run_in(modes[_i], job);
    ck_assert(result.max_abs_index == LENGTH - 3 && result.max_abs == 0x1p-1060);
    job.atol = 0x1p-1065;
    ck_assert_uint_eq(run_in(modes[_i], job).count, 1);
    free(a);
    free(b);
}
END_TEST

START_TEST(errors_round_to_nearest) {
    double a[] = {1, 1}, b[] = {-0x1p-60, 0x1p-60};
    for (int i = 0; i < 2; i++)
        ck_assert(run_in(modes[_i], diff_of(UNIQD_F64, 1, a + i, b + i)).max_abs == 1);
}
END_TEST

START_TEST(expressions_and_values_mean_the_same) {
    double numbers[] = {0.1, 0.3, 0x1p-1070, 0, NAN};
    uint8_t bytes[] = {0, 1};
    const struct {
        uniqd_predicate predicate;
        uint64_t of_numbers, of_bytes;
    } cases[] = {
        {{.text = "x == 0.1 or x == 0.3"}, 2, 0},
        {{.text = "x + 1e-30 == x and x - 1e-30 == x and f32(1) + 1e-30 == 1"}, 2, 1},
        {{.text = "x * 2 > 0 and x / 0.0 > 0"}, 3, 1},
        {{UNIQD_EQ, .value = {UNIQD_REAL, .as.f = 0x1p-1070}}, 1, 0},
        {{UNIQD_LT, .value = {UNIQD_REAL, .as.f = 0x1p-1070}}, 1, 1},
        {{UNIQD_LT, .value = {UNIQD_REAL, .as.f = 1e308}}, 4, 2},
        {{UNIQD_NE, .value = {UNIQD_REAL, .as.f = NAN}}, 5, 2},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uniqd_job job = {.operation = UNIQD_OP_COUNT,
                         .input = {UNIQD_F64, COUNT_OF(numbers), .data = numbers},
                         .predicate = cases[i].predicate};
        ck_assert_uint_eq(run_in(modes[_i], job).count, cases[i].of_numbers);
        job.input = (uniqd_array){UNIQD_U8, COUNT_OF(bytes), .data = bytes};
        ck_assert_uint_eq(run_in(modes[_i], job).count, cases[i].of_bytes);
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("cpu-float-mode");
    TCase *tcase = test_case(suite, "float mode");
    test_add_rows(tcase, subnormals_have_their_errors, modes);
    test_add_rows(tcase, the_largest_of_subnormal_errors_is_found, modes);
    test_add_rows(tcase, errors_round_to_nearest, modes);
    test_add_rows(tcase, expressions_and_values_mean_the_same, modes);
    return suite;
}
