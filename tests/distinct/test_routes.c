/* Which route distinct takes and at what cost, and that each stays in bounds on a changing input.
 * Its answers are the differential test's to check. */
#include <stdlib.h>

#include "kernels/backend/hash_pass.h"
#include "kernels/backend/key_pass.h"
#include "kernels/cpu/cpu.h"
#include "kernels/step.h"
#include "tests/support/harness.h"
#include "tests/support/random.h"

enum observed_route { HISTOGRAM, TABLE, SORT, FIRSTS };

#define FAR_APART UINT64_C(0x9e3779b97f4a7c15)

static const struct route_case {
    const char *name;
    uint64_t length, keys, step, row_length;
    enum observed_route route;
    uint64_t most_scratch;
} route_cases[] = {
    {"ten keys close together", 10, 10, 1, 0, HISTOGRAM, 2 * KIB},
    {"ten keys over a million", 10, 10, 100000, 0, SORT, 4 * KIB},
    {"a small range", 300000, 1000, 1, 0, HISTOGRAM, 256 * KIB},
    {"a small range in three rows", 300000, 1000, 1, 100000, HISTOGRAM, 640 * KIB},
    {"few keys far apart", 300000, 1000, FAR_APART, 0, TABLE, 512 * KIB},
    {"more keys far apart", 600000, 10000, FAR_APART, 0, TABLE, 3 * MIB},
    {"keys that outgrow every table", 300000, 300000, FAR_APART, 0, SORT, 9 * MIB},
    {"short rows", 300000, 1000, 1, 30, SORT, 6 * MIB},
    {"short rows of keys that fill a word", 300000, 1000, FAR_APART, 30, FIRSTS, 15 * MIB},
    {"many keys that repeat", 1200000, 100000, FAR_APART, 0, SORT, 36 * MIB},
};

/* A spy around the CPU back end. */
static struct {
    const struct backend_ops *cpu;
    uint64_t scratch;
    enum observed_route route;
    uint64_t range_scanned, counted; /* elements */
    const uniqd_array *changing;     /* is rewritten before each pass but the key range's */
    bool collides;                   /* every key has one hash */
    struct rng rng;
} spy;

static uniqd_status spy_alloc(struct backend *backend, uint64_t bytes, void **out,
                              uniqd_error *err) {
    spy.scratch += bytes;
    return spy.cpu->alloc(backend, bytes, out, err);
}

static uniqd_status spy_reserve(struct backend *backend, uint64_t bytes, void **out,
                                uniqd_error *err) {
    const uniqd_status status = spy_alloc(backend, bytes, out, err);
    if (status == UNIQD_OK) memset(*out, 0x55, bytes);
    return status;
}

static void change_input(void) {
    for (unsigned i = 0; spy.changing && i < 100; i++)
        ((uint64_t *)spy.changing->data)[rng_below(&spy.rng, spy.changing->length)] =
            rng_next(&spy.rng);
}

static uniqd_status spy_hash_pass(struct backend *backend, unsigned stream,
                                  const struct hash_pass *pass, uint64_t *total, uniqd_error *err) {
    spy.route = FIRSTS;
    change_input();
    struct hash_pass own = *pass;
    if (spy.collides) own.table.multiplier = 0;
    return spy.cpu->hash_pass(backend, stream, &own, total, err);
}

static uniqd_status spy_pass(struct backend *backend, unsigned stream, const struct key_pass *pass,
                             uniqd_error *err) {
    if (pass->kind == KEYS_COUNT || pass->kind == KEYS_PACK)
        spy.route = pass->bins.table ? TABLE : pass->bins.counts ? HISTOGRAM : SORT;
    spy.range_scanned += pass->kind == KEYS_RANGE ? pass->length : 0;
    spy.counted += pass->kind == KEYS_COUNT ? pass->length : 0;
    if (pass->kind != KEYS_RANGE) change_input();
    return spy.cpu->key_pass(backend, stream, pass, err);
}

static uniqd_array numbers(uint64_t length) {
    return (uniqd_array){UNIQD_U64, length, .data = test_alloc(length * sizeof(uint64_t))};
}

static uniqd_job job_of(const struct route_case *route_case) {
    const uint64_t length = route_case->length;
    const uniqd_job job = {.size = sizeof job,
                           .operation = UNIQD_OP_DISTINCT,
                           .input = numbers(length),
                           .output = numbers(length),
                           .counts = numbers(length),
                           .indices = numbers(length),
                           .inverse = numbers(length),
                           .row_length = route_case->row_length};
    for (uint64_t i = 0; i < length; i++)
        ((uint64_t *)job.input.data)[i] = i % route_case->keys * route_case->step;
    return job;
}

static void job_free(uniqd_job *job) {
    FOR_EACH_ROLE (role) free(job_field(job, role)->data);
}

static uint64_t run_with_spy(const uniqd_job *job) {
    struct backend *cpu;
    uniqd_result result = {0};
    uniqd_error err;
    ck_assert_int_eq(cpu_open((struct cpu_options){.threads = 3}, &cpu, &err), UNIQD_OK);
    struct backend_ops ops = *cpu->ops;
    ops.alloc = spy_alloc;
    ops.reserve = spy_reserve;
    ops.key_pass = spy_pass;
    ops.hash_pass = spy_hash_pass;
    spy.cpu = cpu->ops;
    spy.scratch = spy.range_scanned = spy.counted = 0;
    cpu->ops = &ops;
    const uniqd_status status = task_run_on_host(job, cpu, &result, &err);
    if (spy.collides) ck_assert(status == UNIQD_E_INVALID && strstr(err.message, "collided"));
    else ck_assert_msg(status == UNIQD_OK, "%s", err.message);
    ops.close(cpu);
    return result.count;
}

START_TEST(takes_the_cheap_route) {
    const struct route_case *route_case = &route_cases[_i];
    uniqd_job job = job_of(route_case);
    const uint64_t row = route_case->row_length ? route_case->row_length : route_case->length;
    ck_assert_uint_eq(run_with_spy(&job), route_case->length / row * MIN(route_case->keys, row));
    ck_assert_msg(spy.route == route_case->route, "%s: took route %d", route_case->name, spy.route);
    ck_assert_uint_le(spy.scratch, route_case->most_scratch);
    job_free(&job);
}
END_TEST

/* Each has 1000 keys from 10000 on, and one outlier that the sample misses. */
static const struct range_guess {
    const char *name;
    uint64_t outlier, row_length;
    bool holds;
} guesses[] = {
    {"just below the rest", 9990, 0, true},
    {"just above the rest", 11010, 100000, true},
    {"far below", 3, 0, false},
    {"far above, in the last row", 30000, 100000, false},
    {"too far for a histogram", UINT64_MAX, 0, false},
};

START_TEST(reads_the_key_range_only_after_a_wrong_guess) {
    const struct range_guess *guess = &guesses[_i];
    const uint64_t length = 300000, rows = guess->row_length ? length / guess->row_length : 1;
    uniqd_job job =
        job_of(&(struct route_case){"", length, 1000, 1, .row_length = guess->row_length});
    uint64_t *input = job.input.data;
    for (uint64_t i = 0; i < length; i++) input[i] += 10000;
    input[length - 2] = guess->outlier;
    ck_assert_uint_eq(run_with_spy(&job), rows * 1000 + 1);
    ck_assert_msg((spy.range_scanned < length) == guess->holds, "%s", guess->name);
    const uint64_t place = guess->outlier < 10000 ? (rows - 1) * 1000 : rows * 1000;
    ck_assert_uint_eq(((uint64_t *)job.output.data)[place], guess->outlier);
    job_free(&job);
}
END_TEST

START_TEST(a_sample_skips_tables_that_would_fill) {
    const uint64_t length = 600000, keys[] = {8000, length}, counted[] = {length, 0};
    uniqd_job job = job_of(&(struct route_case){"", length, keys[_i], .step = FAR_APART});
    ck_assert_uint_eq(run_with_spy(&job), keys[_i]);
    ck_assert_uint_eq(spy.counted, counted[_i]);
    job_free(&job);
}
END_TEST

/* The sample sees little but the common key. */
START_TEST(a_table_grows_for_keys_that_the_sample_missed) {
    const uint64_t length = 600000, period = 100;
    uniqd_job job = job_of(&(struct route_case){"", length, length, .step = FAR_APART});
    for (uint64_t i = 0; i < length; i++) ((uint64_t *)job.input.data)[i] *= i % period == 0;
    ck_assert_uint_eq(run_with_spy(&job), length / period);
    ck_assert_uint_gt(spy.counted, length);
    ck_assert_int_eq(spy.route, TABLE);
    job_free(&job);
}
END_TEST

static uint64_t highest(const uniqd_array *array) {
    uint64_t most = 0;
    for (uint64_t i = 0; i < array->length; i++) most = MAX(most, ((uint64_t *)array->data)[i]);
    return most;
}

START_TEST(stays_in_bounds_while_the_input_changes) {
    const struct route_case *route_case = &route_cases[_i];
    uniqd_job job = job_of(route_case);
    spy.changing = &job.input;
    spy.rng = rng_for((uint64_t)_i);
    ck_assert_uint_le(run_with_spy(&job), route_case->length);
    spy.changing = NULL;
    ck_assert_uint_le(highest(&job.counts), route_case->length);
    ck_assert_uint_lt(highest(&job.indices), route_case->length);
    ck_assert_uint_lt(highest(&job.inverse), route_case->length);
    job_free(&job);
}
END_TEST

/* In one table, and in partitions. */
START_TEST(a_chain_that_is_too_long_is_an_error) {
    const uint64_t length = _i ? 1 << 20 : MAX_CHAIN + 100;
    uniqd_job job = job_of(&(struct route_case){"", length, length, .step = FAR_APART});
    job.unsorted = spy.collides = true;
    run_with_spy(&job);
    spy.collides = false;
    job_free(&job);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("distinct");
    TCase *tcase = test_case(suite, "routes");
    test_add_rows(tcase, takes_the_cheap_route, route_cases);
    test_add_rows(tcase, reads_the_key_range_only_after_a_wrong_guess, guesses);
    tcase_add_loop_test(tcase, a_sample_skips_tables_that_would_fill, 0, 2);
    tcase_add_test(tcase, a_table_grows_for_keys_that_the_sample_missed);
    test_add_rows(tcase, stays_in_bounds_while_the_input_changes, route_cases);
    tcase_add_loop_test(tcase, a_chain_that_is_too_long_is_an_error, 0, 2);
    return suite;
}
