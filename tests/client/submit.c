/* Submitting now and collecting later. */
#include <signal.h>
#include <stdlib.h>

#include "tests/client/cases.h"
#include "tests/client/fixture.h"

static uniqd_completion collect_by_polling(uniqd_client *client) {
    uniqd_completion done;
    uniqd_status status;
    do {
        ck_assert(is_readable(uniqd_fd(client), -1));
        status = uniqd_collect(client, 0, &done, &err);
    } while (status == UNIQD_E_AGAIN);
    MUST(status);
    err = done.error;
    MUST(done.status);
    return done;
}

START_TEST(each_ticket_comes_back_once_with_its_own_answer) {
    enum { JOBS = 600 }; /* more than a connection has in flight */
    const struct client_fixture fixture = fixture_open(_i);
    const uniqd_array host = host_steps((uint64_t)JOBS * STEP);
    uint64_t tickets[JOBS];
    for (uint64_t i = 0; i < JOBS; i++)
        tickets[i] = submit(fixture.client, count_runs(uniqd_subarray(host, 0, i * STEP)));
    for (int i = 0; i < JOBS; i++) {
        const uniqd_completion done = collect_by_polling(fixture.client);
        ck_assert_uint_lt(done.result.count, JOBS);
        ck_assert_uint_eq(done.ticket, tickets[done.result.count]);
        tickets[done.result.count] = 0;
    }
    EXPECT(uniqd_collect(fixture.client, -1, &(uniqd_completion){0}, &err), UNIQD_E_AGAIN,
           "outstanding");
    free(host.data);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_large_output_is_copied_back_when_it_is_collected) {
    const struct client_fixture fixture = fixture_open(_i);
    const uniqd_array arrays[] = {host_steps(LARGE), host_steps(LARGE)};
    const uint64_t first = submit(fixture.client, unique_in_place(arrays[0]));
    submit(fixture.client, unique_in_place(arrays[1]));
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        const uniqd_completion done = collect_by_polling(fixture.client);
        ck_assert_uint_eq(done.result.count, LARGE / STEP);
        expect_steps(arrays[done.ticket != first], LARGE / STEP, 1);
    }
    for (size_t i = 0; i < COUNT_OF(arrays); i++) free(arrays[i].data);
    fixture_close(fixture);
}
END_TEST

/* It also wakes the program to check on the daemon, but at least 250 ms after a request. */
static bool is_quiet(int fd, uint64_t first_request_us) {
    return !is_readable(fd, 0) || now_us() >= first_request_us + 250000;
}

START_TEST(the_descriptor_is_quiet_unless_there_is_a_job_to_take) {
    const struct client_fixture fixture = fixture_open(_i);
    const uint64_t start_us = now_us();
    const uniqd_array resident = resident_steps(fixture.client, SMALL);
    const int fd = uniqd_fd(fixture.client);
    freeze(fixture.daemon);
    submit(fixture.client, count_runs(resident));
    ck_assert(is_quiet(fd, start_us));
    EXPECT(uniqd_collect(fixture.client, 1, &(uniqd_completion){0}, &err), UNIQD_E_AGAIN, "yet");
    kill(fixture.daemon->pid, SIGCONT);
    ck_assert(is_readable(fd, -1));

    /* This call takes the job's reply off the connection, which must not hide it. */
    MUST(uniqd_ping(fixture.client, &err));
    ck_assert_uint_eq(collect_by_polling(fixture.client).result.count, SMALL / STEP);
    ck_assert(is_quiet(fd, start_us));
    fixture_close(fixture);
}
END_TEST

START_TEST(the_descriptor_outlasts_the_connection) {
    const struct client_fixture fixture = fixture_open(_i);
    const uniqd_array shared = shared_steps(fixture.client, SMALL);
    const int fd = uniqd_fd(fixture.client);
    test_daemon_restart(fixture.daemon);
    ck_assert(is_readable(fd, -1));
    EXPECT(uniqd_collect(fixture.client, 0, &(uniqd_completion){0}, &err), UNIQD_E_AGAIN, NULL);
    ck_assert(!is_readable(fd, 0));
    submit(fixture.client, count_runs(shared));
    ck_assert_int_eq(uniqd_fd(fixture.client), fd);
    ck_assert_uint_eq(collect_by_polling(fixture.client).result.count, SMALL / STEP);
    fixture_close(fixture);
}
END_TEST

void add_submit_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, each_ticket_comes_back_once_with_its_own_answer, 0, ALL_TRANSPORTS);
    tcase_add_loop_test(tcase, a_large_output_is_copied_back_when_it_is_collected, 0,
                        ALL_TRANSPORTS);
    tcase_add_loop_test(tcase, the_descriptor_is_quiet_unless_there_is_a_job_to_take, 0,
                        TEST_TRANSPORTS);
    tcase_add_loop_test(tcase, the_descriptor_outlasts_the_connection, 0, TEST_TRANSPORTS);
}
