/* Jobs that build a hash table: exact answers, and their share of a daemon's time and memory. */
#include <math.h>
#include <stdlib.h>

#include "tests/client/auto.h"
#include "tests/client/cases.h"
#include "tests/client/fixture.h"

#define VALUES(type, ...) UNIQD_VIEW(((type[]){__VA_ARGS__}), COUNT_OF(((type[]){__VA_ARGS__})))
#define HALVES(...)                                                                                \
    uniqd_view(UNIQD_F16, (uint16_t[]){__VA_ARGS__}, COUNT_OF(((uint16_t[]){__VA_ARGS__})))

START_TEST(a_set_of_another_type_is_compared_by_exact_value) {
    const int64_t last_exact = INT64_C(1) << 53;
    const struct {
        uniqd_array input, set;
        const char *mask;
    } pairs[] = {
        {VALUES(int64_t, last_exact, last_exact + 1, INT64_MAX, INT64_MIN),
         VALUES(double, 0x1p53, 0x1p63, -0x1p63), "1001"},
        {VALUES(uint64_t, UINT64_C(1) << 63, UINT64_MAX, 7), VALUES(int64_t, INT64_MIN, -1, 7),
         "001"},
        /* 2048, 0.5, -0.0, infinity */
        {HALVES(0x6800, 0x3800, 0x8000, 0x7c00), VALUES(int32_t, 2048, 0, 1, INT32_MAX), "1010"},
        {VALUES(int32_t, 2048, 2049), HALVES(0x6800), "10"},
        {uniqd_view(UNIQD_BOOL, (uint8_t[]){0, 1, 2}, 3), VALUES(float, 1, 2), "011"},
        {VALUES(float, 0.1F, 0.5F, NAN, -INFINITY), VALUES(double, 0.1, 0.5, NAN, -INFINITY),
         "0101"},
        {VALUES(int32_t, 0), uniqd_view(UNIQD_F64, NULL, 0), "0"},
        {uniqd_view(UNIQD_F64, NULL, 0), VALUES(int32_t, 0), ""},
    };
    const struct client_fixture fixture = fixture_open(_i);
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        bool mask[4] = {0};
        char got[COUNT_OF(mask) + 1] = "";
        uniqd_result result;
        MUST(uniqd_isin(fixture.client, pairs[i].input, pairs[i].set,
                        UNIQD_VIEW(mask, COUNT_OF(mask)), &result, &err));
        uint64_t count = 0;
        for (size_t at = 0; at < pairs[i].input.length; at++) {
            got[at] = mask[at] ? '1' : '0';
            count += mask[at];
        }
        ck_assert_str_eq(got, pairs[i].mask);
        ck_assert_uint_eq(result.count, count);
    }
    fixture_close(fixture);
}
END_TEST

static const uniqd_record widest = {.size = UNIQD_MAX_RECORD_BYTES};

/* Copies of one wide key take a large table and long to hash, but no memory of their own. */
static uniqd_job job_on_copies(uniqd_client *client, uniqd_place on, bool has_set,
                               uint64_t length) {
    uniqd_array key;
    MUST(uniqd_alloc_resident(client, UNIQD_U8, widest.size, on, &key, &err));
    key.type = UNIQD_RECORD;
    key.record = &widest;
    key.length = 1;
    const uniqd_array copies = uniqd_strided(key, length, 0);
    if (has_set) return UNIQD_JOB(.operation = UNIQD_OP_COUNT, .input = key, .set = copies);
    return UNIQD_JOB(.operation = UNIQD_OP_DISTINCT, .input = copies);
}

static const struct hashing_case {
    enum test_gpus gpus;
    bool has_set;
    const char *limit, *refusal;
} cases[] = {
    {TEST_NO_GPU, false, "--limit=user_host_memory=64M", "(user_host_memory)"},
    {TEST_NO_GPU, true, "--limit=user_host_memory=64M", "(user_host_memory)"},
    {TEST_SIMULATED_GPUS, false, "--limit=user_gpu_memory=64M", "(user_gpu_memory)"},
    {TEST_SIMULATED_GPUS, true, "--limit=user_gpu_memory=64M", "(user_gpu_memory)"},
};

static unsigned jobs_begun(uniqd_client *client) {
    uniqd_job_listing jobs;
    MUST(uniqd_list_jobs(client, &jobs, &err));
    unsigned begun = 0;
    for (size_t i = 0; i < jobs.count; i++) begun += jobs.entries[i].done > 0;
    uniqd_job_listing_free(&jobs);
    return begun;
}

/* There are more of them than a device has lanes. */
START_TEST(long_jobs_take_turns_and_can_be_cancelled) {
    enum { JOBS = 6 };
    const struct client_fixture fixture = fixture_with(
        TEST_UNIX,
        (struct test_daemon_options){.gpus = cases[_i].gpus,
                                     .arguments = {"--cpu-threads=2", "--slice-bytes=1048576"}});
    uniqd_job job = job_on_copies(fixture.client, fixture.place, cases[_i].has_set, 1 << 23);
    uint64_t tickets[JOBS];
    for (int i = 0; i < JOBS; i++) tickets[i] = submit(fixture.client, job);
    EVENTUALLY(jobs_begun(fixture.client));

    (cases[_i].has_set ? &job.set : &job.input)->length = 2;
    ck_assert_uint_eq(run(fixture.client, job).count, 1);
    for (int i = 0; i < JOBS; i++) {
        MUST(uniqd_cancel(fixture.client, tickets[i], &err));
        EXPECT(collect(fixture.client).status, UNIQD_E_CANCELLED, NULL);
    }
    fixture_close(fixture);
}
END_TEST

START_TEST(a_table_is_charged_to_its_user) {
    const struct client_fixture fixture =
        fixture_with(TEST_UNIX, (struct test_daemon_options){.gpus = cases[_i].gpus,
                                                             .arguments = {cases[_i].limit}});
    uniqd_job job = job_on_copies(fixture.client, fixture.place, cases[_i].has_set, 1 << 24);
    EXPECT(uniqd_run(fixture.client, &job, &(uniqd_result){0}, &err), UNIQD_E_LIMIT,
           cases[_i].refusal);
    (cases[_i].has_set ? &job.set : &job.input)->length = 1000;
    ck_assert_uint_eq(run(fixture.client, job).count, 1);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_table_takes_up_to_2_to_the_31_keys) {
    const struct client_fixture fixture = fixture_open(TRANSPORT_EMBEDDED);
    const uniqd_job job = job_on_copies(fixture.client, UNIQD_ON_AUTO, _i, (UINT64_C(1) << 31) + 1);
    EXPECT(uniqd_run(fixture.client, &job, &(uniqd_result){0}, &err), UNIQD_E_LIMIT, "2^31");
    fixture_close(fixture);
}
END_TEST

/* Rows of two steps come in equal pairs. What is past the outputs' ends must stay as it was. */
START_TEST(whole_rows_come_back_by_every_transfer) {
    const struct client_fixture fixture = fixture_open(_i % ALL_TRANSPORTS);
    const uint64_t length = (uint64_t[]){SMALL, LARGE, HUGE / 2}[_i / ALL_TRANSPORTS];
    const uint64_t rows = length / 2, kept = rows / 2;
    uniqd_job job = UNIQD_JOB(.operation = UNIQD_OP_DISTINCT, .input = host_steps(length),
                              .row_length = 2, .whole_rows = true, .unsorted = true);
    ck_assert_uint_eq(uniqd_output_capacity(fixture.client, &job, sizeof(int32_t)), rows);
    job.output = host_steps(length);
    job.output_offsets = host_steps(rows + 1);
    job.inverse = host_steps(rows);
    uniqd_result result;
    MUST(uniqd_run(fixture.client, &job, &result, &err));
    ck_assert(result.count == kept && result.index == 2 * kept);
    expect_steps(job.output, 2 * kept, 2);
    expect_steps(job.inverse, rows, 2);
    const int32_t *output = job.output.data, *offsets = job.output_offsets.data;
    ck_assert_uint_eq(output[2 * kept], 2 * kept / STEP);
    ck_assert_uint_eq(offsets[kept], 2 * kept);
    ck_assert_uint_eq(offsets[kept + 1], (kept + 1) / STEP);
    free(job.input.data);
    free(job.output.data);
    free(job.output_offsets.data);
    free(job.inverse.data);
    fixture_close(fixture);
}
END_TEST

void add_hashing_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, whole_rows_come_back_by_every_transfer, 0, 3 * ALL_TRANSPORTS);
    tcase_add_loop_test(tcase, a_set_of_another_type_is_compared_by_exact_value, 0, ALL_TRANSPORTS);
    test_add_rows(tcase, long_jobs_take_turns_and_can_be_cancelled, cases);
    test_add_rows(tcase, a_table_is_charged_to_its_user, cases);
    tcase_add_loop_test(tcase, a_table_takes_up_to_2_to_the_31_keys, false, true + 1);
}
