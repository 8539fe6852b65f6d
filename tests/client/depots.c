/* Host arrays that are too large for scratch, and so wait in a resident array. */
#include <stdlib.h>

#include "tests/client/scene.h"

enum { HUGE_BYTES = HUGE * sizeof(int32_t) };

static const struct test_daemon_options machines[] = {
    {.gpus = TEST_NO_GPU},
    {.gpus = TEST_SIMULATED_GPUS, .arguments = {"--limit", "gpu_memory=100%"}},
    /* Room for the arrays, but none to spare. */
    {.gpus = TEST_SIMULATED_GPUS, .arguments = {"--limit", "gpu_memory=30M"}},
};
enum { ROOMY = 1, CRAMPED = 2 };

static uint64_t used(uniqd_client *client, uniqd_resource resource) {
    return report_of(client).users[0].used[resource];
}

START_TEST(large_arrays_go_there_and_back_and_leave_only_scratch) {
    const struct scene scene = scene_with(_i % TEST_WAYS, machines[_i / TEST_WAYS]);
    const uniqd_array input = host_steps(HUGE), counts = host_steps(HUGE / STEP + 1);
    uniqd_job job = unique_in_place(input);
    job.counts = counts;
    uniqd_result result;
    MUST(uniqd_run(scene.client, &job, &result, &err));
    ck_assert(result.count == HUGE / STEP && result.ran_on == scene.place);
    const int32_t *values = input.data, *lengths = counts.data;
    uint64_t i = 0;
    while (i < HUGE / STEP && values[i] == (int32_t)i && lengths[i] == STEP) i++;
    ck_assert_uint_eq(i, HUGE / STEP);
    ck_assert(values[i] == (int32_t)i / STEP && lengths[i] == (int32_t)i / STEP);

    const uniqd_array backwards = uniqd_strided(uniqd_subarray(input, HUGE - 1, 1), HUGE, -4);
    MUST(uniqd_find(scene.client, backwards, uniqd_int(0), &result, &err));
    ck_assert_uint_eq(result.index, HUGE - 1);
    ck_assert_uint_eq(used(scene.client, UNIQD_RESOURCE_GPU_BYTES), 0);
    ck_assert_uint_le(used(scene.client, UNIQD_RESOURCE_HOST_BYTES), 25 * MIB);
    free(input.data);
    free(counts.data);
    scene_close(scene);
}
END_TEST

START_TEST(they_wait_on_a_gpu_only_if_it_has_room_to_spare) {
    const struct scene scene = scene_with(TEST_UNIX, machines[_i]);
    const uniqd_array host = host_steps(HUGE);
    submit(scene.client, count_runs(host));
    ck_assert_int_eq(used(scene.client, UNIQD_RESOURCE_GPU_BYTES) >= HUGE_BYTES, _i == ROOMY);
    ck_assert_uint_eq(collect(scene.client).result.count, HUGE / STEP);
    free(host.data);
    scene_close(scene);
}
END_TEST

START_TEST(a_job_can_be_stopped_on_its_way) {
    const struct scene scene = scene_with(_i, machines[ROOMY]);
    unsigned times_asked = 0;
    uniqd_job job = unique_in_place(host_steps(HUGE));
    job.should_stop = stop_at_the_third;
    job.stop_context = &times_asked;
    EXPECT(uniqd_run(scene.client, &job, &(uniqd_result){0}, &err), UNIQD_E_CANCELLED, NULL);
    ck_assert_uint_eq(times_asked, 3);
    expect_steps(job.input, HUGE, STEP);
    EVENTUALLY(used(scene.client, UNIQD_RESOURCE_GPU_BYTES) == 0);
    free(job.input.data);
    scene_close(scene);
}
END_TEST

START_TEST(an_output_that_cannot_be_fetched_is_lost) {
    const struct scene scene = scene_open(TEST_UNIX);
    const uniqd_array host = host_steps(HUGE);
    submit(scene.client, unique_in_place(host));
    EVENTUALLY(!report_of(scene.client).jobs_active);
    test_daemon_kill(scene.daemon);
    EXPECT(collect(scene.client).status, UNIQD_E_LOST, "undefined");
    free(host.data);
    scene_close(scene);
}
END_TEST

START_TEST(too_small_an_output_holds_the_first_results) {
    const struct scene scene = scene_with(_i, machines[ROOMY]);
    enum { ROOM = HUGE / STEP - 1 };
    const uniqd_array input = host_steps(HUGE), output = host_steps(ROOM + 1);
    uniqd_job job = unique_in_place(input);
    job.output = uniqd_subarray(output, 0, ROOM);
    uniqd_result result;
    EXPECT(uniqd_run(scene.client, &job, &result, &err), UNIQD_E_OUTPUT_FULL, NULL);
    ck_assert_uint_eq(result.count, HUGE / STEP);
    expect_steps(output, ROOM, 1);
    ck_assert_int_eq(((const int32_t *)output.data)[ROOM], ROOM / STEP);
    expect_steps(input, HUGE, STEP);
    free(input.data);
    free(output.data);
    scene_close(scene);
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
    const struct scene scene = scene_with(_i % TEST_WAYS, machines[ROOMY]);
    struct crash crash = {scene.daemon, .comes_back = _i / TEST_WAYS};
    uniqd_job job = unique_in_place(host_steps(HUGE));
    job.should_stop = crash_at_the_third;
    job.stop_context = &crash;
    EXPECT(uniqd_run(scene.client, &job, &(uniqd_result){0}, &err),
           crash.comes_back ? UNIQD_OK : UNIQD_E_UNAVAILABLE, NULL);
    if (crash.comes_back) expect_steps(job.input, HUGE / STEP, 1);
    else expect_steps(job.input, HUGE, STEP);
    free(job.input.data);
    scene_close(scene);
}
END_TEST

void add_depot_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, large_arrays_go_there_and_back_and_leave_only_scratch, 0,
                        TEST_WAYS * COUNT_OF(machines));
    tcase_add_loop_test(tcase, they_wait_on_a_gpu_only_if_it_has_room_to_spare, ROOMY, CRAMPED + 1);
    tcase_add_loop_test(tcase, a_job_can_be_stopped_on_its_way, 0, TEST_WAYS);
    tcase_add_test(tcase, an_output_that_cannot_be_fetched_is_lost);
    tcase_add_loop_test(tcase, too_small_an_output_holds_the_first_results, 0, TEST_WAYS);
    tcase_add_loop_test(tcase, a_daemon_that_dies_during_the_upload_spoils_nothing, 0,
                        2 * TEST_WAYS);
}
