/* How long arrays last, and where jobs on them run. */
#include <stdlib.h>

#include "tests/client/cases.h"
#include "tests/client/fixture.h"

static const struct test_daemon_options with_gpus = {.gpus = TEST_SIMULATED_GPUS};

START_TEST(a_resident_array_lasts_until_it_is_freed) {
    const struct client_fixture fixture = fixture_with(_i, with_gpus);
    const uniqd_array resident = resident_steps(fixture.client, LARGE);
    const uniqd_array host = host_steps(LARGE);
    uniqd_result result;
    MUST(uniqd_unique(fixture.client, resident, &result, &err));
    MUST(uniqd_copy(fixture.client, uniqd_subarray(resident, 0, result.count), host, &err));
    expect_steps(host, LARGE / STEP, 1);
    MUST(uniqd_free(fixture.client, resident, &err));
    EXPECT(uniqd_unique_count(fixture.client, resident, &result, &err), UNIQD_E_HANDLE, NULL);
    EXPECT(uniqd_free(fixture.client, resident, &err), UNIQD_E_HANDLE, NULL);
    free(host.data);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_copy_out_of_range_changes_nothing) {
    const struct client_fixture fixture = fixture_open(_i);
    const uniqd_array resident = resident_steps(fixture.client, UINT64_C(2) * LARGE);
    uniqd_array longer = resident;
    longer.length++;
    void *zeros = test_alloc(longer.length * sizeof(int32_t));
    const uniqd_array from = uniqd_view(UNIQD_I32, zeros, longer.length);
    EXPECT(uniqd_copy(fixture.client, from, longer, &err), UNIQD_E_INVALID, NULL);
    EXPECT(uniqd_copy(fixture.client, from, resident, &err), UNIQD_E_INVALID, NULL);
    expect_runs(fixture.client, resident);
    free(zeros);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_shared_array_is_freed_whole_and_after_its_jobs) {
    const struct client_fixture fixture = fixture_open(_i);
    const uniqd_array shared = shared_steps(fixture.client, LARGE);
    EXPECT(uniqd_free(fixture.client, uniqd_subarray(shared, 1, 1), &err), UNIQD_E_INVALID,
           "starts");
    submit(fixture.client, unique_in_place(shared));
    MUST(uniqd_free(fixture.client, shared, &err));
    EXPECT(uniqd_free(fixture.client, shared, &err), UNIQD_E_INVALID, NULL);
    ck_assert_uint_eq(collect(fixture.client).result.count, LARGE / STEP);
    if (fixture.daemon) ck_assert_uint_eq(report_of(fixture.client).arrays, 0);
    fixture_close(fixture);
}
END_TEST

START_TEST(auto_runs_a_job_where_its_arrays_are) {
    const struct client_fixture fixture = fixture_with(_i, with_gpus);
    uniqd_client *client =
        connect_with(OPTIONS(.address = uniqd_address(fixture.client), .token = TEST_TOKEN));
    const uniqd_array host = host_steps(SMALL);
    ck_assert_int_eq(expect_runs(client, host), UNIQD_ON_CALLER);
    ck_assert_int_eq(expect_runs(client, shared_steps(client, SMALL)), UNIQD_ON_CALLER);
    ck_assert_int_eq(expect_runs(client, resident_steps(fixture.client, SMALL)), UNIQD_ON_GPU);
    free(host.data);
    uniqd_close(client);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_place_that_cannot_be_had_is_an_error) {
    const struct client_fixture fixture = fixture_open(_i);
    const char *why = fixture.daemon ? "no GPU" : "needs a daemon";
    const uniqd_array host = host_steps(LARGE);
    uniqd_array resident;
    uniqd_result result;
    uniqd_job job = unique_in_place(host);
    job.on = UNIQD_ON_GPU;
    EXPECT(uniqd_run(fixture.client, &job, &result, &err), UNIQD_E_UNAVAILABLE, why);
    expect_steps(host, LARGE, STEP);
    EXPECT(uniqd_upload(fixture.client, host, UNIQD_ON_GPU, &resident, &err), UNIQD_E_UNAVAILABLE,
           why);

    job = count_runs(resident_steps(fixture.client, SMALL));
    job.on = fixture.daemon ? UNIQD_ON_CALLER : UNIQD_ON_CPU;
    EXPECT(uniqd_run(fixture.client, &job, &result, &err),
           fixture.daemon ? UNIQD_E_INVALID : UNIQD_E_UNAVAILABLE, "daemon");
    free(host.data);
    fixture_close(fixture);
}
END_TEST

void add_array_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, a_resident_array_lasts_until_it_is_freed, 0, ALL_TRANSPORTS);
    tcase_add_loop_test(tcase, a_copy_out_of_range_changes_nothing, 0, ALL_TRANSPORTS);
    tcase_add_loop_test(tcase, a_shared_array_is_freed_whole_and_after_its_jobs, 0, ALL_TRANSPORTS);
    tcase_add_loop_test(tcase, auto_runs_a_job_where_its_arrays_are, 0, TEST_TRANSPORTS);
    tcase_add_loop_test(tcase, a_place_that_cannot_be_had_is_an_error, 0, ALL_TRANSPORTS);
}
