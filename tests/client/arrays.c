/* How long arrays last, and where jobs on them run. */
#include <stdlib.h>

#include "tests/client/scene.h"

static const struct test_daemon_options with_gpus = {.gpus = TEST_SIMULATED_GPUS};

START_TEST(a_resident_array_lasts_until_it_is_freed) {
    const struct scene scene = scene_with(_i, with_gpus);
    const uniqd_array resident = resident_steps(scene.client, LARGE);
    const uniqd_array host = host_steps(LARGE);
    uniqd_result result;
    MUST(uniqd_unique(scene.client, resident, &result, &err));
    MUST(uniqd_copy(scene.client, uniqd_subarray(resident, 0, result.count), host, &err));
    expect_steps(host, LARGE / STEP, 1);
    MUST(uniqd_free(scene.client, resident, &err));
    EXPECT(uniqd_unique_count(scene.client, resident, &result, &err), UNIQD_E_HANDLE, NULL);
    EXPECT(uniqd_free(scene.client, resident, &err), UNIQD_E_HANDLE, NULL);
    free(host.data);
    scene_close(scene);
}
END_TEST

START_TEST(a_copy_out_of_range_changes_nothing) {
    const struct scene scene = scene_open(_i);
    const uniqd_array resident = resident_steps(scene.client, UINT64_C(2) * LARGE);
    uniqd_array longer = resident;
    longer.length++;
    void *zeros = test_alloc(longer.length * sizeof(int32_t));
    const uniqd_array from = uniqd_view(UNIQD_I32, zeros, longer.length);
    EXPECT(uniqd_copy(scene.client, from, longer, &err), UNIQD_E_INVALID, NULL);
    EXPECT(uniqd_copy(scene.client, from, resident, &err), UNIQD_E_INVALID, NULL);
    expect_runs(scene.client, resident);
    free(zeros);
    scene_close(scene);
}
END_TEST

START_TEST(a_shared_array_is_freed_whole_and_after_its_jobs) {
    const struct scene scene = scene_open(_i);
    const uniqd_array shared = shared_steps(scene.client, LARGE);
    EXPECT(uniqd_free(scene.client, uniqd_subarray(shared, 1, 1), &err), UNIQD_E_INVALID, "starts");
    submit(scene.client, unique_in_place(shared));
    MUST(uniqd_free(scene.client, shared, &err));
    EXPECT(uniqd_free(scene.client, shared, &err), UNIQD_E_INVALID, NULL);
    ck_assert_uint_eq(collect(scene.client).result.count, LARGE / STEP);
    if (scene.daemon) ck_assert_uint_eq(report_of(scene.client).arrays, 0);
    scene_close(scene);
}
END_TEST

START_TEST(auto_runs_a_job_where_its_arrays_are) {
    const struct scene scene = scene_with(_i, with_gpus);
    uniqd_client *client =
        connect_with(OPTIONS(.address = uniqd_address(scene.client), .token = TEST_TOKEN));
    const uniqd_array host = host_steps(SMALL);
    ck_assert_int_eq(expect_runs(client, host), UNIQD_ON_CALLER);
    ck_assert_int_eq(expect_runs(client, shared_steps(client, SMALL)), UNIQD_ON_CALLER);
    ck_assert_int_eq(expect_runs(client, resident_steps(scene.client, SMALL)), UNIQD_ON_GPU);
    free(host.data);
    uniqd_close(client);
    scene_close(scene);
}
END_TEST

START_TEST(a_place_that_cannot_be_had_is_an_error) {
    const struct scene scene = scene_open(_i);
    const char *why = scene.daemon ? "no GPU" : "needs a daemon";
    const uniqd_array host = host_steps(LARGE);
    uniqd_array resident;
    uniqd_result result;
    uniqd_job job = unique_in_place(host);
    job.on = UNIQD_ON_GPU;
    EXPECT(uniqd_run(scene.client, &job, &result, &err), UNIQD_E_UNAVAILABLE, why);
    expect_steps(host, LARGE, STEP);
    EXPECT(uniqd_upload(scene.client, host, UNIQD_ON_GPU, &resident, &err), UNIQD_E_UNAVAILABLE,
           why);

    job = count_runs(resident_steps(scene.client, SMALL));
    job.on = scene.daemon ? UNIQD_ON_CALLER : UNIQD_ON_CPU;
    EXPECT(uniqd_run(scene.client, &job, &result, &err),
           scene.daemon ? UNIQD_E_INVALID : UNIQD_E_UNAVAILABLE, "daemon");
    free(host.data);
    scene_close(scene);
}
END_TEST

void add_array_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, a_resident_array_lasts_until_it_is_freed, 0, ALL_WAYS);
    tcase_add_loop_test(tcase, a_copy_out_of_range_changes_nothing, 0, ALL_WAYS);
    tcase_add_loop_test(tcase, a_shared_array_is_freed_whole_and_after_its_jobs, 0, ALL_WAYS);
    tcase_add_loop_test(tcase, auto_runs_a_job_where_its_arrays_are, 0, TEST_WAYS);
    tcase_add_loop_test(tcase, a_place_that_cannot_be_had_is_an_error, 0, ALL_WAYS);
}
