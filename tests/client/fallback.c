/* Jobs that auto sent to a daemon which then stops, dies or cancels them. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "tests/client/auto.h"
#include "tests/client/cases.h"

/* The daemon's threads are many, so that it always seems sooner. */
static struct client_fixture eager_fixture(void) {
    return auto_fixture(TEST_UNIX, TEST_NO_GPU, "16");
}

/* Keeps the first thousand steps, at great cost. */
static uniqd_job heavy_select(uniqd_array input, uniqd_array output) {
    return UNIQD_JOB(.operation = UNIQD_OP_SELECT, .input = input, .output = output,
                     .predicate = uniqd_where("x < 1000 || (" HEAVY ") && x < 0"));
}

enum { KEPT = 1000 * STEP };

static void wake_and_drain(struct client_fixture fixture) {
    kill(fixture.daemon->pid, SIGCONT);
    EVENTUALLY(report_of(fixture.client).jobs_active == 0);
}

START_TEST(a_stopped_daemons_job_is_taken_back_and_its_late_work_harms_nothing) {
    const struct client_fixture fixture = eager_fixture();
    const uint64_t length = _i == 2 ? HUGE : LARGE;
    const uniqd_array resident = resident_steps(fixture.client, SMALL);
    const uniqd_array input = _i == 1 ? shared_steps(fixture.client, length) : host_steps(length);
    const uniqd_array output = _i == 1 ? shared_steps(fixture.client, KEPT) : host_steps(KEPT);
    const uniqd_job job = heavy_select(input, output);
    run_until_placed(fixture.client, job, UNIQD_ON_CPU);
    const uint64_t arrays = report_of(fixture.client).arrays;

    freeze(fixture.daemon);
    usleep(20000); /* for which its last sign of life still counts */
    for (int i = 0; i < 2; i++) {
        memset(output.data, 0xff, KEPT * sizeof(int32_t));
        const uniqd_result result = run(fixture.client, job);
        ck_assert(result.ran_on == UNIQD_ON_CALLER && result.count == KEPT);
        expect_steps(output, KEPT, STEP);
    }
    memset(output.data, 0, KEPT * sizeof(int32_t));
    wake_and_drain(fixture);
    expect_steps(output, KEPT, KEPT);
    expect_runs(fixture.client, resident);
    EVENTUALLY(report_of(fixture.client).arrays <= arrays);
    run_until_placed(fixture.client, job, UNIQD_ON_CPU);
    expect_steps(output, KEPT, STEP);
    if (_i != 1) free(input.data), free(output.data);
    fixture_close(fixture);
}
END_TEST

START_TEST(freeing_does_not_wait_for_a_stopped_daemon) {
    const struct client_fixture fixture = eager_fixture();
    const uniqd_array arrays[] = {shared_steps(fixture.client, SMALL),
                                  resident_steps(fixture.client, SMALL)};
    freeze(fixture.daemon);
    MUST(uniqd_free(fixture.client, arrays[_i], &err));
    MUST(uniqd_free(fixture.client, arrays[!_i], &err));
    wake_and_drain(fixture);
    EVENTUALLY(report_of(fixture.client).arrays == 0);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_stopped_daemons_job_keeps_its_deadline_and_can_be_stopped) {
    const struct client_fixture fixture = eager_fixture();
    uniqd_job job = count_where(shared_steps(fixture.client, LARGE), HEAVY);
    run_until_placed(fixture.client, job, UNIQD_ON_CPU);
    freeze(fixture.daemon);
    job.timeout_us = _i ? 0 : 900000; /* over before the daemon counts as silent */
    job.should_stop = _i ? stop_at_the_third : NULL;
    job.stop_context = &(unsigned){0};
    EXPECT(uniqd_run(fixture.client, &job, &(uniqd_result){0}, &err),
           _i ? UNIQD_E_CANCELLED : UNIQD_E_DEADLINE, _i ? NULL : "900000 us");
    wake_and_drain(fixture);
    fixture_close(fixture);
}
END_TEST

struct job_interrupter {
    struct test_daemon *daemon;
    bool kills;
};

static void *end_next_job(void *context) {
    const struct job_interrupter *interrupter = context;
    uniqd_client *client = connect_with(OPTIONS(.address = interrupter->daemon->unix_url));
    uniqd_job_listing jobs = {0};
    while (jobs.count < 2) {
        uniqd_job_listing_free(&jobs);
        MUST(uniqd_list_jobs(client, &jobs, &err));
    }
    if (interrupter->kills) kill(interrupter->daemon->pid, SIGKILL);
    else MUST(uniqd_cancel_job(client, jobs.entries[1].id, &err));
    uniqd_job_listing_free(&jobs);
    uniqd_close(client);
    return NULL;
}

/* The job follows one on its output that a stuck GPU never ends. */
START_TEST(a_job_runs_again_if_its_daemon_dies_but_not_if_it_is_cancelled) {
    struct test_daemon *daemon =
        TEST_DAEMON(.gpus = TEST_SIMULATED_GPUS, .no_tcp = true,
                    .environment = {"UNIQD_SIMULATED_DELAY_US=3600000000"});
    uniqd_client *client = connect_with(OPTIONS(.address = daemon->unix_url));
    const uniqd_array input = shared_steps(client, SMALL), output = shared_steps(client, SMALL);
    uniqd_job stuck = count_runs(output);
    stuck.on = UNIQD_ON_GPU;
    submit(client, stuck);
    pthread_t thread;
    struct job_interrupter interrupter = {daemon, .kills = _i};
    ck_assert_int_eq(pthread_create(&thread, NULL, end_next_job, &interrupter), 0);
    uniqd_result result;
    EXPECT(uniqd_unique_copy(client, input, output, &result, &err),
           _i ? UNIQD_OK : UNIQD_E_CANCELLED, NULL);
    if (_i) expect_steps(output, SMALL / STEP, 1);
    else expect_steps(output, SMALL, STEP);
    pthread_join(thread, NULL);
    test_daemon_kill(daemon);
    fixture_close((struct client_fixture){daemon, .client = client});
}
END_TEST

START_TEST(a_large_host_array_is_changed_in_place_only_by_the_caller) {
    const struct client_fixture fixture = eager_fixture();
    const uniqd_array host = host_steps(HUGE), output = host_steps(KEPT);
    run_until_placed(fixture.client, heavy_select(host, output), UNIQD_ON_CPU);
    ck_assert_int_eq(run(fixture.client, heavy_select(host, host)).ran_on, UNIQD_ON_CALLER);
    free(host.data);
    free(output.data);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_job_is_submitted_though_the_daemon_has_died) {
    const struct client_fixture fixture = eager_fixture();
    const uniqd_array shared = shared_steps(fixture.client, SMALL);
    test_daemon_kill(fixture.daemon);
    submit(fixture.client, unique_in_place(shared));
    const uniqd_completion done = collect(fixture.client);
    MUST(done.status);
    expect_steps(shared, done.result.count, 1);
    ck_assert_uint_eq(done.result.count, SMALL / STEP);
    fixture_close(fixture);
}
END_TEST

void add_fallback_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, a_stopped_daemons_job_is_taken_back_and_its_late_work_harms_nothing,
                        0, 3);
    tcase_add_loop_test(tcase, freeing_does_not_wait_for_a_stopped_daemon, 0, 2);
    tcase_add_loop_test(tcase, a_stopped_daemons_job_keeps_its_deadline_and_can_be_stopped, 0, 2);
    tcase_add_loop_test(tcase, a_job_runs_again_if_its_daemon_dies_but_not_if_it_is_cancelled, 0,
                        2);
    tcase_add_test(tcase, a_large_host_array_is_changed_in_place_only_by_the_caller);
    tcase_add_test(tcase, a_job_is_submitted_though_the_daemon_has_died);
}
