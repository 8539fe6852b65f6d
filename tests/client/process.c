/* The library as a guest in a program: its descriptors, mappings and signals. */
#include <glob.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

#include "tests/client/cases.h"
#include "tests/client/fixture.h"

static size_t open_descriptors(void) {
    glob_t found;
    ck_assert_int_eq(glob("/proc/self/fd/*", GLOB_NOSORT, NULL, &found), 0);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static size_t shared_mappings(void) {
    FILE *maps = fopen("/proc/self/maps", "re");
    ck_assert_ptr_nonnull(maps);
    size_t count = 0;
    for (char line[PATH_MAX]; fgets(line, sizeof line, maps);)
        count += strstr(line, "memfd:uniqd") != NULL;
    fclose(maps);
    return count;
}

START_TEST(closing_gives_back_every_descriptor_and_mapping) {
    const struct client_fixture fixture =
        fixture_open(_i); /* starts what lasts as long as the process */
    const size_t descriptors = open_descriptors();
    uniqd_client *client = connect_with(OPTIONS(.address = uniqd_address(fixture.client),
                                                .token = TEST_TOKEN, .on = fixture.place));
    const uniqd_array host = host_steps(LARGE);
    const uniqd_array shared = shared_steps(client, SMALL);
    ck_assert_int_ge(uniqd_fd(client), 0);
    ck_assert_uint_gt(open_descriptors(), descriptors);
    const size_t mailboxes = _i == TEST_UNIX; /* of each client */
    ck_assert_uint_eq(shared_mappings(), 2 * mailboxes + (_i == TEST_UNIX || _i == TEST_IPC));
    if (fixture.daemon) {
        test_daemon_restart(fixture.daemon);
        MUST(uniqd_ping(fixture.client, &err));
    }
    expect_runs(client, shared);
    submit(client, unique_in_place(host));
    uniqd_close(client);
    /* nng closes a socket's descriptors on a thread of its own. */
    while ((_i == TEST_IPC || _i == TEST_TCP) && open_descriptors() > descriptors) sched_yield();
    ck_assert_uint_le(open_descriptors(), descriptors);
    ck_assert_uint_eq(shared_mappings(), mailboxes);
    free(host.data);
    fixture_close(fixture);
}
END_TEST

START_TEST(retrying_a_dead_daemon_piles_up_no_descriptors) {
    enum { TRIES = 500, FEW = 8 };
    const struct client_fixture fixture = fixture_open(_i);
    const size_t descriptors = open_descriptors();
    test_daemon_kill(fixture.daemon);
    ck_assert_int_ne(uniqd_ping(fixture.client, &err), UNIQD_OK);
    for (int i = 0; i < TRIES; i++)
        EXPECT(uniqd_ping(fixture.client, &err), UNIQD_E_UNAVAILABLE, "cannot connect");
    ck_assert_uint_le(open_descriptors(), descriptors + FEW);
    fixture_close(fixture);
}
END_TEST

static volatile sig_atomic_t alarms_left;
static volatile sig_atomic_t frozen_pid;

static void resume_at_last_alarm(int signal) {
    if (alarms_left && !--alarms_left) kill(frozen_pid, SIGCONT);
}

START_TEST(a_signal_handler_does_not_end_a_call) {
    const struct client_fixture fixture = fixture_open(_i);
    const uniqd_array resident = resident_steps(fixture.client, SMALL);
    const struct sigaction without_restart = {.sa_handler = resume_at_last_alarm};
    ck_assert_int_eq(sigaction(SIGALRM, &without_restart, NULL), 0);
    freeze(fixture.daemon);
    frozen_pid = fixture.daemon->pid;
    alarms_left = 20;
    const struct timeval period = {.tv_usec = 1000};
    ck_assert_int_eq(setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL), 0);
    expect_runs(fixture.client, resident);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    ck_assert_int_eq(alarms_left, 0);
    fixture_close(fixture);
}
END_TEST

void add_process_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, closing_gives_back_every_descriptor_and_mapping, 0, ALL_TRANSPORTS);
    tcase_add_loop_test(tcase, retrying_a_dead_daemon_piles_up_no_descriptors, TEST_UNIX,
                        TEST_IPC + 1);
    tcase_add_loop_test(tcase, a_signal_handler_does_not_end_a_call, 0, TEST_TRANSPORTS);
}
