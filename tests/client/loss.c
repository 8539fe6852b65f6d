/* What a client sees when its daemon dies. */
#include <stdlib.h>

#include "tests/client/scene.h"

static void crash_and_restart(struct test_daemon *daemon) {
    test_daemon_kill(daemon);
    test_daemon_restart(daemon);
}

START_TEST(jobs_in_flight_are_lost_and_never_sent_again) {
    const struct scene scene = scene_open(_i);
    const uniqd_array shared = shared_steps(scene.client, SMALL);
    freeze(scene.daemon);
    submit(scene.client, count_runs(shared));
    const uint64_t writer = submit(scene.client, unique_in_place(shared));
    crash_and_restart(scene.daemon);
    for (int i = 0; i < 2; i++) {
        const uniqd_completion done = collect(scene.client);
        EXPECT(done.status, UNIQD_E_LOST, uniqd_address(scene.client));
        ck_assert_int_eq(strstr(err.message, "undefined") != NULL, done.ticket == writer);
    }
    const uniqd_report report = report_of(scene.client);
    ck_assert_int_eq(report.pid, scene.daemon->pid);
    ck_assert_uint_eq(report.jobs_active + report.devices[0].jobs_done, 0);
    expect_steps(shared, SMALL, STEP);
    scene_close(scene);
}
END_TEST

START_TEST(the_next_call_reconnects_and_shares_again) {
    const struct scene scene = scene_open(_i);
    const uniqd_array shared = shared_steps(scene.client, LARGE);
    const uniqd_array host = host_steps(LARGE);
    for (int restarts = 0; restarts < 2; restarts++) {
        ck_assert_int_eq(expect_runs(scene.client, shared), UNIQD_ON_CPU);
        ck_assert_int_eq(expect_runs(scene.client, host), UNIQD_ON_CPU);
        crash_and_restart(scene.daemon);
    }
    expect_runs(scene.client, shared);
    ck_assert_uint_eq(report_of(scene.client).arrays, _i == TEST_TCP ? 0 : 1);
    free(host.data);
    scene_close(scene);
}
END_TEST

START_TEST(a_resident_handle_goes_stale) {
    const struct scene scene = scene_open(_i);
    const uniqd_array old = resident_steps(scene.client, SMALL);
    crash_and_restart(scene.daemon);
    const uniqd_array successor = resident_steps(scene.client, SMALL);
    EXPECT(uniqd_unique(scene.client, old, &(uniqd_result){0}, &err), UNIQD_E_STALE, NULL);
    EXPECT(uniqd_free(scene.client, old, &err), UNIQD_E_STALE, NULL);
    expect_runs(scene.client, successor);
    scene_close(scene);
}
END_TEST

START_TEST(while_the_daemon_is_away_nothing_falls_back) {
    const struct scene scene = scene_open(TEST_UNIX);
    const uniqd_array shared = shared_steps(scene.client, SMALL);
    test_daemon_kill(scene.daemon);
    EXPECT(uniqd_unique(scene.client, shared, &(uniqd_result){0}, &err), UNIQD_E_UNAVAILABLE,
           scene.daemon->unix_url);
    test_daemon_restart(scene.daemon);
    expect_runs(scene.client, shared);
    scene_close(scene);
}
END_TEST

START_TEST(a_gpu_fault_fails_the_job_and_the_next_daemon_serves) {
    const struct scene scene =
        scene_with(_i, (struct test_daemon_options){.gpus = TEST_SIMULATED_GPUS,
                                                    .environment = {"UNIQD_SIMULATED_FAULT_AT=1"}});
    const uniqd_array shared = shared_steps(scene.client, SMALL);
    const uniqd_status status = uniqd_unique_count(scene.client, shared, &(uniqd_result){0}, &err);
    if (status != UNIQD_E_LOST) EXPECT(status, UNIQD_E_DEVICE, NULL);
    ck_assert_int_ne(test_daemon_end(scene.daemon, 0), 0);
    scene.daemon->options.environment[0] = NULL;
    test_daemon_restart(scene.daemon);
    ck_assert_int_eq(expect_runs(scene.client, shared), UNIQD_ON_GPU);
    scene_close(scene);
}
END_TEST

void add_loss_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, jobs_in_flight_are_lost_and_never_sent_again, 0, TEST_WAYS);
    tcase_add_loop_test(tcase, the_next_call_reconnects_and_shares_again, 0, TEST_WAYS);
    tcase_add_loop_test(tcase, a_resident_handle_goes_stale, 0, TEST_WAYS);
    tcase_add_test(tcase, while_the_daemon_is_away_nothing_falls_back);
    tcase_add_loop_test(tcase, a_gpu_fault_fails_the_job_and_the_next_daemon_serves, 0, TEST_WAYS);
}
