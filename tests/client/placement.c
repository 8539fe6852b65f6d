/* Where auto runs a job. */
#include <signal.h>
#include <stdlib.h>

#include "tests/client/auto.h"

enum { LONG = 4 << 20 };

START_TEST(a_short_job_on_a_shared_array_needs_no_daemon) {
    const struct scene scene = auto_scene(_i, TEST_SIMULATED_GPUS, "1");
    const uniqd_array shared = shared_steps(scene.client, SMALL);
    freeze(scene.daemon);
    ck_assert_int_eq(expect_runs(scene.client, shared), UNIQD_ON_CALLER);
    kill(scene.daemon->pid, SIGCONT);
    scene_close(scene);
}
END_TEST

START_TEST(a_short_job_follows_one_in_flight_on_its_array) {
    const struct scene scene = auto_scene(TEST_UNIX, TEST_NO_GPU, "1");
    const uniqd_array busy = shared_steps(scene.client, SMALL);
    const uniqd_array other = shared_steps(scene.client, SMALL);
    submit(scene.client, unique_in_place(busy));
    ck_assert_int_eq(expect_runs(scene.client, other), UNIQD_ON_CALLER);
    const uniqd_job count_kept = count_runs(uniqd_subarray(busy, 0, SMALL / STEP));
    const uniqd_result behind = run(scene.client, count_kept);
    ck_assert_uint_eq(behind.count, SMALL / STEP);
    ck_assert_int_eq(behind.ran_on, UNIQD_ON_CPU);
    collect(scene.client);
    ck_assert_int_eq(run(scene.client, count_kept).ran_on, UNIQD_ON_CALLER);
    scene_close(scene);
}
END_TEST

START_TEST(a_scan_of_host_memory_stays_on_cores_that_outrun_the_link) {
    const struct scene scene = auto_scene(TEST_UNIX, TEST_SIMULATED_GPUS, "16");
    const uniqd_array host = host_steps(LONG), shared = shared_steps(scene.client, LONG);
    for (int i = 0; i < MANY_RETURNS; i++) {
        ck_assert_int_eq(expect_runs(scene.client, host), UNIQD_ON_CALLER);
        ck_assert_int_eq(expect_runs(scene.client, shared), UNIQD_ON_CPU);
    }
    free(host.data);
    scene_close(scene);
}
END_TEST

START_TEST(a_shared_array_that_keeps_coming_back_is_pinned) {
    const struct scene scene = auto_scene(TEST_UNIX, TEST_SIMULATED_GPUS, "1");
    const uniqd_array part = uniqd_subarray(shared_steps(scene.client, 4 * LONG), 0, LONG);
    ck_assert_int_eq(settle(scene.client, count_runs(part), UNIQD_ON_GPU), UNIQD_ON_CPU);
    scene_close(scene);
}
END_TEST

START_TEST(a_shape_that_keeps_coming_back_is_compiled) {
    const struct scene scene = auto_scene(TEST_UNIX, TEST_SIMULATED_GPUS, "1");
    const uniqd_array resident = resident_steps(scene.client, SMALL);
    ck_assert_int_eq(settle(scene.client, count_where(resident, HEAVIER(3)), UNIQD_ON_GPU),
                     UNIQD_ON_CPU);
    ck_assert_int_eq(run(scene.client, count_where(resident, HEAVIER(5))).ran_on, UNIQD_ON_GPU);
    ck_assert_int_eq(run(scene.client, count_where(resident, HEAVY)).ran_on, UNIQD_ON_CPU);
    scene_close(scene);
}
END_TEST

START_TEST(a_heavy_job_on_a_host_array_goes_to_a_gpu_and_needs_none) {
    const struct scene scene = auto_scene(TEST_UNIX, TEST_SIMULATED_GPUS, "1");
    const uniqd_array host = host_steps(LARGE);
    const uniqd_job job = count_where(host, HEAVIER(3));
    ck_assert_int_eq(settle(scene.client, job, UNIQD_ON_GPU), UNIQD_ON_CALLER);
    const uint64_t count = run(scene.client, job).count;
    test_daemon_kill(scene.daemon);
    const uniqd_result alone = run(scene.client, job);
    ck_assert(alone.ran_on == UNIQD_ON_CALLER && alone.count == count);
    free(host.data);
    scene_close(scene);
}
END_TEST

START_TEST(distinct_goes_to_a_gpu_only_if_it_must_sort) {
    const struct scene scene = auto_scene(TEST_UNIX, TEST_SIMULATED_GPUS, "4");
    const uniqd_array shared = shared_steps(scene.client, LARGE);
    const uniqd_job job = UNIQD_JOB(.operation = UNIQD_OP_DISTINCT, .input = shared);
    uint32_t *values = shared.data;
    for (uint32_t i = 0; i < LARGE; i++) values[i] = i % 1000;
    for (int i = 0; i < MANY_RETURNS; i++)
        ck_assert_int_eq(run(scene.client, job).ran_on, UNIQD_ON_CPU);
    for (uint32_t i = 0; i < LARGE; i++) values[i] = i * 2654435761U;
    settle(scene.client, job, UNIQD_ON_GPU);
    scene_close(scene);
}
END_TEST

START_TEST(a_job_follows_most_of_its_bytes) {
    const struct scene scene = auto_scene(TEST_UNIX, TEST_SIMULATED_GPUS, "1");
    uniqd_array narrow, wide;
    MUST(uniqd_alloc_resident(scene.client, UNIQD_I8, LARGE, UNIQD_ON_GPU, &narrow, &err));
    MUST(uniqd_alloc_resident(scene.client, UNIQD_I64, LARGE, UNIQD_ON_GPU, &wide, &err));
    const uint32_t wide_home = run(scene.client, count_runs(wide)).gpu;
    ck_assert_uint_ne(run(scene.client, count_runs(narrow)).gpu, wide_home);
    const uniqd_result both =
        run(scene.client, UNIQD_JOB(.operation = UNIQD_OP_EQUAL, .input = narrow, .other = wide,
                                    .on = UNIQD_ON_GPU));
    ck_assert(both.equal && both.gpu == wide_home);
    scene_close(scene);
}
END_TEST

START_TEST(a_burst_of_jobs_spreads_over_the_gpus) {
    enum { BURST = 8 };
    const struct scene scene = scene_with(
        TEST_UNIX, (struct test_daemon_options){.gpus = TEST_SIMULATED_GPUS,
                                                .environment = {"UNIQD_SIMULATED_DELAY_US=20000"}});
    const uniqd_array shared = shared_steps(scene.client, LARGE);
    expect_runs(scene.client, shared);
    freeze(scene.daemon);
    for (int i = 0; i < BURST; i++) submit(scene.client, count_runs(shared));
    kill(scene.daemon->pid, SIGCONT);
    unsigned jobs_on[2] = {0};
    for (int i = 0; i < BURST; i++) jobs_on[collect(scene.client).result.gpu % 2]++;
    ck_assert(jobs_on[0] && jobs_on[1]);
    scene_close(scene);
}
END_TEST

void add_placement_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, a_short_job_on_a_shared_array_needs_no_daemon, 0, TEST_WAYS);
    tcase_add_test(tcase, a_short_job_follows_one_in_flight_on_its_array);
    tcase_add_test(tcase, a_scan_of_host_memory_stays_on_cores_that_outrun_the_link);
    tcase_add_test(tcase, a_shared_array_that_keeps_coming_back_is_pinned);
    tcase_add_test(tcase, a_shape_that_keeps_coming_back_is_compiled);
    tcase_add_test(tcase, a_heavy_job_on_a_host_array_goes_to_a_gpu_and_needs_none);
    tcase_add_test(tcase, distinct_goes_to_a_gpu_only_if_it_must_sort);
    tcase_add_test(tcase, a_job_follows_most_of_its_bytes);
    tcase_add_test(tcase, a_burst_of_jobs_spreads_over_the_gpus);
}
