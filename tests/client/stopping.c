/* Deadlines, cancelling and closing, while jobs are in flight. */
#include <signal.h>
#include <stdlib.h>

#include "tests/client/auto.h"
#include "tests/client/cases.h"

static const struct test_daemon_options stuck_gpus = {
    .gpus = TEST_SIMULATED_GPUS, .environment = {"UNIQD_SIMULATED_DELAY_US=3600000000"}};
static const struct test_daemon_options slow_gpus = {
    .gpus = TEST_SIMULATED_GPUS, .environment = {"UNIQD_SIMULATED_DELAY_US=100000"}};

/* An array that a job which never ends is writing, so that later jobs on it have to wait. */
static uniqd_array busy_array(uniqd_client *client) {
    uniqd_array array;
    MUST(uniqd_alloc_resident(client, UNIQD_I32, SMALL, UNIQD_ON_GPU, &array, &err));
    submit(client, unique_in_place(array));
    return array;
}

static void kill_and_close(struct client_fixture fixture) {
    test_daemon_kill(fixture.daemon);
    fixture_close(fixture);
}

START_TEST(a_waiting_job_ends_at_its_deadline) {
    const struct client_fixture fixture = fixture_with(_i, stuck_gpus);
    uniqd_job job = count_runs(busy_array(fixture.client));
    uniqd_result result;
    job.timeout_us = 10000;
    EXPECT(uniqd_run(fixture.client, &job, &result, &err), UNIQD_E_DEADLINE, NULL);
    job.timeout_us = 1;
    submit(fixture.client, job);
    EXPECT(collect(fixture.client).status, UNIQD_E_DEADLINE, NULL);

    uniqd_client *impatient = connect_with(OPTIONS(.address = uniqd_address(fixture.client),
                                                   .token = TEST_TOKEN, .timeout_us = 10000));
    EXPECT(uniqd_unique_count(impatient, job.input, &result, &err), UNIQD_E_DEADLINE, NULL);
    uniqd_close(impatient);
    kill_and_close(fixture);
}
END_TEST

START_TEST(a_job_in_the_caller_ends_at_its_deadline) {
    const struct client_fixture fixture = fixture_open(TRANSPORT_EMBEDDED);
    uniqd_array many_slices; /* never written, so it takes no memory */
    MUST(uniqd_alloc_resident(fixture.client, UNIQD_U8, 1024 * MIB, UNIQD_ON_AUTO, &many_slices,
                              &err));
    uniqd_job job = count_runs(many_slices);
    job.timeout_us = 1;
    EXPECT(uniqd_run(fixture.client, &job, &(uniqd_result){0}, &err), UNIQD_E_DEADLINE, "1 us");
    submit(fixture.client, job);
    EXPECT(collect(fixture.client).status, UNIQD_E_DEADLINE, "1 us");
    fixture_close(fixture);
}
END_TEST

START_TEST(a_blocking_job_stops_when_told_to) {
    const struct client_fixture fixture = fixture_with(_i, stuck_gpus);
    unsigned times_asked = 0;
    uniqd_job job = count_runs(busy_array(fixture.client));
    job.should_stop = stop_at_the_third;
    job.stop_context = &times_asked;
    EXPECT(uniqd_run(fixture.client, &job, &(uniqd_result){0}, &err), UNIQD_E_CANCELLED, NULL);
    ck_assert_uint_eq(times_asked, 3);
    EXPECT(uniqd_submit(fixture.client, &job, NULL, &err), UNIQD_E_INVALID, "should_stop");
    kill_and_close(fixture);
}
END_TEST

/* As a should_stop(), it has the awaited reply read and the link ended, as another thread might. */
static bool answer_and_die(void *context) {
    const struct client_fixture *fixture = context;
    kill(fixture->daemon->pid, SIGCONT);
    EVENTUALLY(report_of(fixture->client).arrays == 1);
    MUST(uniqd_ping(fixture->client, &err));
    test_daemon_kill(fixture->daemon);
    ck_assert_int_ne(uniqd_ping(fixture->client, NULL), UNIQD_OK);
    return true;
}

START_TEST(a_job_may_be_stopped_as_its_connection_ends) {
    struct client_fixture fixture = fixture_open(TEST_UNIX);
    uniqd_job job = count_runs(host_steps(LARGE));
    job.should_stop = answer_and_die;
    job.stop_context = &fixture;
    freeze(fixture.daemon);
    EXPECT(uniqd_run(fixture.client, &job, &(uniqd_result){0}, &err), UNIQD_E_CANCELLED, NULL);
    free(job.input.data);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_put_stops_when_told_to) {
    const struct client_fixture fixture = fixture_open(TEST_UNIX);
    const uniqd_member member = {.array = shared_steps(fixture.client, HUGE)};
    uniqd_writer *writer;
    MUST(uniqd_put_begin(fixture.client, "a", UNIQD_PRIVATE, 0, &writer, &err));
    uniqd_put_set_should_stop(writer, stop_at_the_third, &(unsigned){0});
    EXPECT(uniqd_put_member(writer, &member, &err), UNIQD_E_CANCELLED, NULL);
    EXPECT(uniqd_put_commit(writer, &err), UNIQD_E_CANCELLED, NULL);
    EXPECT(uniqd_remove(fixture.client, "a", &err), UNIQD_E_NOT_FOUND, NULL);
    ck_assert_uint_eq(run(fixture.client, unique_in_place(member.array)).count, HUGE / STEP);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_cancelled_job_is_collected_as_such) {
    const struct client_fixture fixture = fixture_with(_i, stuck_gpus);
    const uniqd_array output = shared_steps(fixture.client, SMALL);
    const uint64_t ticket =
        submit(fixture.client, UNIQD_JOB(.operation = UNIQD_OP_UNIQUE,
                                         .input = busy_array(fixture.client), .output = output));
    MUST(uniqd_cancel(fixture.client, ticket, &err));
    uniqd_completion done;
    MUST(uniqd_collect(fixture.client, 0, &done, &err));
    ck_assert_uint_eq(done.ticket, ticket);
    ck_assert_int_eq(done.status, UNIQD_E_CANCELLED);
    expect_steps(output, SMALL, STEP);
    MUST(uniqd_cancel(fixture.client, ticket, &err));
    EXPECT(uniqd_cancel(fixture.client, ticket + 1, &err), UNIQD_E_INVALID, "never issued");
    kill_and_close(fixture);
}
END_TEST

START_TEST(a_cancelled_job_in_place_is_whole_or_not_begun) {
    const struct client_fixture fixture = fixture_with(_i, slow_gpus);
    const uniqd_array shared = shared_steps(fixture.client, LARGE);
    const uint64_t ticket = submit(fixture.client, unique_in_place(shared));
    MUST(uniqd_ping(fixture.client, &err));
    MUST(uniqd_cancel(fixture.client, ticket, &err));
    ck_assert_uint_eq(report_of(fixture.client).jobs_active, 0);
    const uniqd_status status = collect(fixture.client).status;
    if (status == UNIQD_E_CANCELLED) {
        expect_steps(shared, LARGE, STEP);
    } else {
        MUST(status);
        expect_steps(shared, LARGE / STEP, 1);
    }
    fixture_close(fixture);
}
END_TEST

START_TEST(closing_leaves_no_job_running) {
    const struct client_fixture fixture = fixture_with(_i, slow_gpus);
    uniqd_client *closer = connect_with(
        OPTIONS(.address = uniqd_address(fixture.client), .token = TEST_TOKEN, .on = UNIQD_ON_GPU));
    const uniqd_array host = host_steps(LARGE);
    const uniqd_array resident = resident_steps(closer, SMALL);
    submit(closer, unique_in_place(host));
    for (int i = 0; i < 20; i++) submit(closer, count_runs(resident));
    uniqd_close(closer);
    free(host.data);
    ck_assert_uint_eq(report_of(fixture.client).jobs_active, 0);
    fixture_close(fixture);
}
END_TEST

/* The daemon has not let go of the arrays, so the job must not pass for merely late. */
START_TEST(a_deadline_exposes_a_stopped_daemon) {
    const struct client_fixture fixture = fixture_open(TEST_UNIX);
    const int fd = uniqd_fd(fixture.client);
    uniqd_job job = count_runs(shared_steps(fixture.client, SMALL));
    job.timeout_us = 500000;
    freeze(fixture.daemon);
    submit(fixture.client, job);
    uniqd_completion done;
    while (uniqd_collect(fixture.client, 0, &done, &err) == UNIQD_E_AGAIN) is_readable(fd, -1);
    err = done.error;
    EXPECT(done.status, UNIQD_E_LOST, "no sign of life");
    kill(fixture.daemon->pid, SIGCONT);
    expect_runs(fixture.client, job.input);
    fixture_close(fixture);
}
END_TEST

/* It takes half a minute. */
START_TEST(with_no_deadline_a_stopped_daemon_is_found_out_in_the_end) {
    const struct client_fixture fixture = fixture_open(TEST_UNIX);
    freeze(fixture.daemon);
    EXPECT(uniqd_remove(fixture.client, "a", &err), UNIQD_E_LOST, "no sign of life for 30 s");
    kill(fixture.daemon->pid, SIGCONT);
    MUST(uniqd_ping(fixture.client, &err));
    fixture_close(fixture);
}
END_TEST

void add_stopping_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, a_waiting_job_ends_at_its_deadline, 0, TEST_TRANSPORTS);
    tcase_add_loop_test(tcase, a_blocking_job_stops_when_told_to, 0, TEST_TRANSPORTS);
    tcase_add_test(tcase, a_job_may_be_stopped_as_its_connection_ends);
    tcase_add_test(tcase, a_put_stops_when_told_to);
    tcase_add_test(tcase, a_job_in_the_caller_ends_at_its_deadline);
    tcase_add_loop_test(tcase, a_cancelled_job_is_collected_as_such, 0, TEST_TRANSPORTS);
    tcase_add_loop_test(tcase, a_cancelled_job_in_place_is_whole_or_not_begun, 0, TEST_TRANSPORTS);
    tcase_add_loop_test(tcase, closing_leaves_no_job_running, 0, TEST_TRANSPORTS);
    tcase_add_test(tcase, a_deadline_exposes_a_stopped_daemon);
    tcase_add_test(tcase, with_no_deadline_a_stopped_daemon_is_found_out_in_the_end);
}
