/* Where auto runs a job. */
#include <signal.h>
#include <stdlib.h>

#include "tests/client/auto.h"
#include "tests/client/cases.h"
#include "tests/support/dial.h"

enum { LONG = 4 << 20 };

START_TEST(a_short_job_on_a_shared_array_needs_no_daemon) {
    const struct client_fixture fixture = auto_fixture(_i, TEST_SIMULATED_GPUS, "1");
    const uniqd_array shared = shared_steps(fixture.client, SMALL);
    freeze(fixture.daemon);
    ck_assert_int_eq(expect_runs(fixture.client, shared), UNIQD_ON_CALLER);
    kill(fixture.daemon->pid, SIGCONT);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_short_job_follows_one_in_flight_on_its_array) {
    const struct client_fixture fixture = auto_fixture(TEST_UNIX, TEST_NO_GPU, "1");
    const uniqd_array busy = shared_steps(fixture.client, SMALL);
    const uniqd_array other = shared_steps(fixture.client, SMALL);
    submit(fixture.client, unique_in_place(busy));
    ck_assert_int_eq(expect_runs(fixture.client, other), UNIQD_ON_CALLER);
    const uniqd_job count_kept = count_runs(uniqd_subarray(busy, 0, SMALL / STEP));
    const uniqd_result behind = run(fixture.client, count_kept);
    ck_assert_uint_eq(behind.count, SMALL / STEP);
    ck_assert_int_eq(behind.ran_on, UNIQD_ON_CPU);
    collect(fixture.client);
    ck_assert_int_eq(run(fixture.client, count_kept).ran_on, UNIQD_ON_CALLER);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_reduction_of_host_memory_stays_on_cores_that_outrun_the_link) {
    const struct client_fixture fixture = auto_fixture(TEST_UNIX, TEST_SIMULATED_GPUS, "16");
    const uniqd_array host = host_steps(LONG), shared = shared_steps(fixture.client, LONG);
    for (int i = 0; i < MANY_REPEATS; i++) {
        ck_assert_int_eq(expect_runs(fixture.client, host), UNIQD_ON_CALLER);
        ck_assert_int_eq(expect_runs(fixture.client, shared), UNIQD_ON_CPU);
    }
    free(host.data);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_shared_array_that_keeps_coming_back_is_pinned) {
    const struct client_fixture fixture = auto_fixture(TEST_UNIX, TEST_SIMULATED_GPUS, "1");
    const uniqd_array part = uniqd_subarray(shared_steps(fixture.client, 4 * LONG), 0, LONG);
    ck_assert_int_eq(run_until_placed(fixture.client, count_runs(part), UNIQD_ON_GPU),
                     UNIQD_ON_CPU);
    fixture_close(fixture);
}
END_TEST

START_TEST(an_expression_that_keeps_coming_back_is_compiled) {
    const struct client_fixture fixture = auto_fixture(TEST_UNIX, TEST_SIMULATED_GPUS, "1");
    const uniqd_array resident = resident_steps(fixture.client, SMALL);
    ck_assert_int_eq(
        run_until_placed(fixture.client, count_where(resident, HEAVIER(3)), UNIQD_ON_GPU),
        UNIQD_ON_CPU);
    ck_assert_int_eq(run(fixture.client, count_where(resident, HEAVIER(5))).ran_on, UNIQD_ON_GPU);
    ck_assert_int_eq(run(fixture.client, count_where(resident, HEAVY)).ran_on, UNIQD_ON_CPU);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_heavy_job_on_a_host_array_goes_to_a_gpu_and_needs_none) {
    const struct client_fixture fixture = auto_fixture(TEST_UNIX, TEST_SIMULATED_GPUS, "1");
    const uniqd_array host = host_steps(LARGE);
    const uniqd_job job = count_where(host, HEAVIER(3));
    ck_assert_int_eq(run_until_placed(fixture.client, job, UNIQD_ON_GPU), UNIQD_ON_CALLER);
    const uint64_t count = run(fixture.client, job).count;
    test_daemon_kill(fixture.daemon);
    const uniqd_result alone = run(fixture.client, job);
    ck_assert(alone.ran_on == UNIQD_ON_CALLER && alone.count == count);
    free(host.data);
    fixture_close(fixture);
}
END_TEST

START_TEST(distinct_goes_to_a_gpu_only_if_it_must_sort) {
    const struct client_fixture fixture = auto_fixture(TEST_UNIX, TEST_SIMULATED_GPUS, "4");
    const uniqd_array shared = shared_steps(fixture.client, LARGE);
    const uniqd_job job = UNIQD_JOB(.operation = UNIQD_OP_DISTINCT, .input = shared);
    uint32_t *values = shared.data;
    for (uint32_t i = 0; i < LARGE; i++) values[i] = i % 1000;
    for (int i = 0; i < MANY_REPEATS; i++)
        ck_assert_int_eq(run(fixture.client, job).ran_on, UNIQD_ON_CPU);
    for (uint32_t i = 0; i < LARGE; i++) values[i] = i * 2654435761U;
    run_until_placed(fixture.client, job, UNIQD_ON_GPU);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_short_distinct_stays_on_the_gpu_that_has_its_array) {
    const struct client_fixture fixture = auto_fixture(TEST_UNIX, TEST_SIMULATED_GPUS, "16");
    const uniqd_job job =
        UNIQD_JOB(.operation = UNIQD_OP_DISTINCT, .input = resident_steps(fixture.client, 6000));
    ck_assert_int_eq(run(fixture.client, job).ran_on, UNIQD_ON_GPU);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_job_follows_most_of_its_bytes) {
    const struct client_fixture fixture = auto_fixture(TEST_UNIX, TEST_SIMULATED_GPUS, "1");
    uniqd_array narrow, wide;
    MUST(uniqd_alloc_resident(fixture.client, UNIQD_I8, LARGE, UNIQD_ON_GPU, &narrow, &err));
    MUST(uniqd_alloc_resident(fixture.client, UNIQD_I64, LARGE, UNIQD_ON_GPU, &wide, &err));
    const uint32_t wide_gpu = run(fixture.client, count_runs(wide)).gpu;
    ck_assert_uint_ne(run(fixture.client, count_runs(narrow)).gpu, wide_gpu);
    const uniqd_result both =
        run(fixture.client, UNIQD_JOB(.operation = UNIQD_OP_EQUAL, .input = narrow, .other = wide,
                                      .on = UNIQD_ON_GPU));
    ck_assert(both.equal && both.gpu == wide_gpu);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_burst_of_jobs_spreads_over_the_gpus) {
    enum { BURST = 8 };
    const struct client_fixture fixture =
        fixture_with(TEST_UNIX, (struct test_daemon_options){.gpus = TEST_SIMULATED_GPUS,
                                                             .environment = {pausable_gpus()}});
    const uniqd_array shared = shared_steps(fixture.client, LARGE);
    expect_runs(fixture.client, shared);
    pause_gpus();
    for (int i = 0; i < BURST; i++) submit(fixture.client, count_runs(shared));
    MUST(uniqd_ping(fixture.client, &err));
    resume_gpus();
    unsigned jobs_on[2] = {0};
    for (int i = 0; i < BURST; i++) jobs_on[collect(fixture.client).result.gpu % 2]++;
    ck_assert(jobs_on[0] && jobs_on[1]);
    fixture_close(fixture);
}
END_TEST

void add_placement_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, a_short_job_on_a_shared_array_needs_no_daemon, 0, TEST_TRANSPORTS);
    tcase_add_test(tcase, a_short_job_follows_one_in_flight_on_its_array);
    tcase_add_test(tcase, a_reduction_of_host_memory_stays_on_cores_that_outrun_the_link);
    tcase_add_test(tcase, a_shared_array_that_keeps_coming_back_is_pinned);
    tcase_add_test(tcase, an_expression_that_keeps_coming_back_is_compiled);
    tcase_add_test(tcase, a_heavy_job_on_a_host_array_goes_to_a_gpu_and_needs_none);
    tcase_add_test(tcase, distinct_goes_to_a_gpu_only_if_it_must_sort);
    tcase_add_test(tcase, a_short_distinct_stays_on_the_gpu_that_has_its_array);
    tcase_add_test(tcase, a_job_follows_most_of_its_bytes);
    tcase_add_test(tcase, a_burst_of_jobs_spreads_over_the_gpus);
}
