/* Host arrays that are too large for scratch, and so are staged in a resident array. */
#include <stdlib.h>

#include "tests/client/cases.h"
#include "tests/client/fixture.h"

enum { HUGE_BYTES = HUGE * sizeof(int32_t) };

static const struct test_daemon_options machines[] = {
    {.gpus = TEST_NO_GPU},
    {.gpus = TEST_SIMULATED_GPUS, .arguments = {"--limit", "gpu_memory=100%"}},
    /* The arrays fit, but with no margin. */
    {.gpus = TEST_SIMULATED_GPUS, .arguments = {"--limit", "gpu_memory=30M"}},
};
enum { LARGE_GPU = 1, SMALL_GPU = 2 };

static uint64_t used(uniqd_client *client, uniqd_resource resource) {
    return report_of(client).users[0].used[resource];
}

START_TEST(large_arrays_go_there_and_back_and_leave_only_scratch) {
    const struct client_fixture fixture =
        fixture_with(_i % TEST_TRANSPORTS, machines[_i / TEST_TRANSPORTS]);
    const uniqd_array input = host_steps(HUGE), counts = host_steps(HUGE / STEP + 1);
    uniqd_job job = unique_in_place(input);
    job.counts = counts;
    uniqd_result result;
    MUST(uniqd_run(fixture.client, &job, &result, &err));
    ck_assert(result.count == HUGE / STEP && result.ran_on == fixture.place);
    const int32_t *values = input.data, *lengths = counts.data;
    uint64_t i = 0;
    while (i < HUGE / STEP && values[i] == (int32_t)i && lengths[i] == STEP) i++;
    ck_assert_uint_eq(i, HUGE / STEP);
    ck_assert(values[i] == (int32_t)i / STEP && lengths[i] == (int32_t)i / STEP);

    const uniqd_array backwards = uniqd_strided(uniqd_subarray(input, HUGE - 1, 1), HUGE, -4);
    MUST(uniqd_find(fixture.client, backwards, uniqd_int(0), &result, &err));
    ck_assert_uint_eq(result.index, HUGE - 1);
    ck_assert_uint_eq(used(fixture.client, UNIQD_RESOURCE_GPU_BYTES), 0);
    ck_assert_uint_le(used(fixture.client, UNIQD_RESOURCE_HOST_BYTES), 25 * MIB);
    free(input.data);
    free(counts.data);
    fixture_close(fixture);
}
END_TEST

START_TEST(they_are_staged_on_a_gpu_only_if_it_has_ample_memory) {
    const struct client_fixture fixture = fixture_with(TEST_UNIX, machines[_i]);
    const uniqd_array host = host_steps(HUGE);
    submit(fixture.client, count_runs(host));
    ck_assert_int_eq(used(fixture.client, UNIQD_RESOURCE_GPU_BYTES) >= HUGE_BYTES, _i == LARGE_GPU);
    ck_assert_uint_eq(collect(fixture.client).result.count, HUGE / STEP);
    free(host.data);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_job_can_be_stopped_during_the_upload) {
    const struct client_fixture fixture = fixture_with(_i, machines[LARGE_GPU]);
    unsigned times_asked = 0;
    uniqd_job job = unique_in_place(host_steps(HUGE));
    job.should_stop = stop_at_the_third;
    job.stop_context = &times_asked;
    EXPECT(uniqd_run(fixture.client, &job, &(uniqd_result){0}, &err), UNIQD_E_CANCELLED, NULL);
    ck_assert_uint_eq(times_asked, 3);
    expect_steps(job.input, HUGE, STEP);
    EVENTUALLY(used(fixture.client, UNIQD_RESOURCE_GPU_BYTES) == 0);
    free(job.input.data);
    fixture_close(fixture);
}
END_TEST

START_TEST(an_output_that_cannot_be_fetched_is_lost) {
    const struct client_fixture fixture = fixture_open(TEST_UNIX);
    const uniqd_array host = host_steps(HUGE);
    submit(fixture.client, unique_in_place(host));
    EVENTUALLY(!report_of(fixture.client).jobs_active);
    test_daemon_kill(fixture.daemon);
    EXPECT(collect(fixture.client).status, UNIQD_E_LOST, "undefined");
    free(host.data);
    fixture_close(fixture);
}
END_TEST

START_TEST(too_small_an_output_holds_the_first_results) {
    const struct client_fixture fixture = fixture_with(_i, machines[LARGE_GPU]);
    enum { CAPACITY = HUGE / STEP - 1 };
    const uniqd_array input = host_steps(HUGE), output = host_steps(CAPACITY + 1);
    uniqd_job job = unique_in_place(input);
    job.output = uniqd_subarray(output, 0, CAPACITY);
    uniqd_result result;
    EXPECT(uniqd_run(fixture.client, &job, &result, &err), UNIQD_E_OUTPUT_FULL, NULL);
    ck_assert_uint_eq(result.count, HUGE / STEP);
    expect_steps(output, CAPACITY, 1);
    ck_assert_int_eq(((const int32_t *)output.data)[CAPACITY], CAPACITY / STEP);
    expect_steps(input, HUGE, STEP);
    free(input.data);
    free(output.data);
    fixture_close(fixture);
}
END_TEST

struct crash {
    struct test_daemon *daemon;
    bool comes_back;
    unsigned times_asked;
};

static bool crash_at_the_third(void *context) {
    struct crash *crash = context;
    if (!stop_at_the_third(&crash->times_asked) || crash->times_asked > 3) return false;
    test_daemon_kill(crash->daemon);
    if (crash->comes_back) test_daemon_restart(crash->daemon);
    return false;
}

/* The job itself has not been sent by then, so it is not lost. */
START_TEST(a_daemon_that_dies_during_the_upload_spoils_nothing) {
    const struct client_fixture fixture = fixture_with(_i % TEST_TRANSPORTS, machines[LARGE_GPU]);
    struct crash crash = {fixture.daemon, .comes_back = _i / TEST_TRANSPORTS};
    uniqd_job job = unique_in_place(host_steps(HUGE));
    job.should_stop = crash_at_the_third;
    job.stop_context = &crash;
    EXPECT(uniqd_run(fixture.client, &job, &(uniqd_result){0}, &err),
           crash.comes_back ? UNIQD_OK : UNIQD_E_UNAVAILABLE, NULL);
    if (crash.comes_back) expect_steps(job.input, HUGE / STEP, 1);
    else expect_steps(job.input, HUGE, STEP);
    free(job.input.data);
    fixture_close(fixture);
}
END_TEST

void add_staging_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, large_arrays_go_there_and_back_and_leave_only_scratch, 0,
                        TEST_TRANSPORTS * COUNT_OF(machines));
    tcase_add_loop_test(tcase, they_are_staged_on_a_gpu_only_if_it_has_ample_memory, LARGE_GPU,
                        SMALL_GPU + 1);
    tcase_add_loop_test(tcase, a_job_can_be_stopped_during_the_upload, 0, TEST_TRANSPORTS);
    tcase_add_test(tcase, an_output_that_cannot_be_fetched_is_lost);
    tcase_add_loop_test(tcase, too_small_an_output_holds_the_first_results, 0, TEST_TRANSPORTS);
    tcase_add_loop_test(tcase, a_daemon_that_dies_during_the_upload_spoils_nothing, 0,
                        2 * TEST_TRANSPORTS);
}
