/* What a client sees when its daemon dies. */
#include <stdlib.h>

#include "tests/client/cases.h"
#include "tests/client/fixture.h"

static void crash_and_restart(struct test_daemon *daemon) {
    test_daemon_kill(daemon);
    test_daemon_restart(daemon);
}

START_TEST(jobs_in_flight_are_lost_and_never_sent_again) {
    const struct client_fixture fixture = fixture_open(_i);
    const uniqd_array shared = shared_steps(fixture.client, SMALL);
    freeze(fixture.daemon);
    submit(fixture.client, count_runs(shared));
    const uint64_t writer = submit(fixture.client, unique_in_place(shared));
    crash_and_restart(fixture.daemon);
    for (int i = 0; i < 2; i++) {
        const uniqd_completion done = collect(fixture.client);
        EXPECT(done.status, UNIQD_E_LOST, uniqd_address(fixture.client));
        ck_assert_int_eq(strstr(err.message, "undefined") != NULL, done.ticket == writer);
    }
    const uniqd_report report = report_of(fixture.client);
    ck_assert_int_eq(report.pid, fixture.daemon->pid);
    ck_assert_uint_eq(report.jobs_active + report.devices[0].jobs_done, 0);
    expect_steps(shared, SMALL, STEP);
    fixture_close(fixture);
}
END_TEST

START_TEST(the_next_call_reconnects_and_shares_again) {
    const struct client_fixture fixture = fixture_open(_i);
    const uniqd_array shared = shared_steps(fixture.client, LARGE);
    const uniqd_array host = host_steps(LARGE);
    for (int restarts = 0; restarts < 2; restarts++) {
        ck_assert_int_eq(expect_runs(fixture.client, shared), UNIQD_ON_CPU);
        ck_assert_int_eq(expect_runs(fixture.client, host), UNIQD_ON_CPU);
        crash_and_restart(fixture.daemon);
    }
    expect_runs(fixture.client, shared);
    ck_assert_uint_eq(report_of(fixture.client).arrays, _i == TEST_TCP ? 0 : 1);
    free(host.data);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_resident_handle_goes_stale) {
    const struct client_fixture fixture = fixture_open(_i);
    const uniqd_array old = resident_steps(fixture.client, SMALL);
    crash_and_restart(fixture.daemon);
    const uniqd_array successor = resident_steps(fixture.client, SMALL);
    EXPECT(uniqd_unique(fixture.client, old, &(uniqd_result){0}, &err), UNIQD_E_STALE, NULL);
    EXPECT(uniqd_free(fixture.client, old, &err), UNIQD_E_STALE, NULL);
    expect_runs(fixture.client, successor);
    fixture_close(fixture);
}
END_TEST

START_TEST(while_the_daemon_is_away_nothing_falls_back) {
    const struct client_fixture fixture = fixture_open(TEST_UNIX);
    const uniqd_array shared = shared_steps(fixture.client, SMALL);
    test_daemon_kill(fixture.daemon);
    EXPECT(uniqd_unique(fixture.client, shared, &(uniqd_result){0}, &err), UNIQD_E_UNAVAILABLE,
           fixture.daemon->unix_url);
    test_daemon_restart(fixture.daemon);
    expect_runs(fixture.client, shared);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_gpu_fault_fails_the_job_and_the_next_daemon_serves) {
    const struct client_fixture fixture = fixture_with(
        _i, (struct test_daemon_options){.gpus = TEST_SIMULATED_GPUS,
                                         .environment = {"UNIQD_SIMULATED_FAULT_AT=1"}});
    const uniqd_array shared = shared_steps(fixture.client, SMALL);
    const uniqd_status status =
        uniqd_unique_count(fixture.client, shared, &(uniqd_result){0}, &err);
    if (status != UNIQD_E_LOST) EXPECT(status, UNIQD_E_DEVICE, NULL);
    ck_assert_int_ne(test_daemon_end(fixture.daemon, 0), 0);
    fixture.daemon->options.environment[0] = NULL;
    test_daemon_restart(fixture.daemon);
    ck_assert_int_eq(expect_runs(fixture.client, shared), UNIQD_ON_GPU);
    fixture_close(fixture);
}
END_TEST

void add_daemon_loss_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, jobs_in_flight_are_lost_and_never_sent_again, 0, TEST_TRANSPORTS);
    tcase_add_loop_test(tcase, the_next_call_reconnects_and_shares_again, 0, TEST_TRANSPORTS);
    tcase_add_loop_test(tcase, a_resident_handle_goes_stale, 0, TEST_TRANSPORTS);
    tcase_add_test(tcase, while_the_daemon_is_away_nothing_falls_back);
    tcase_add_loop_test(tcase, a_gpu_fault_fails_the_job_and_the_next_daemon_serves, 0,
                        TEST_TRANSPORTS);
}
