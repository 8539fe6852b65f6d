/* Daemon discovery, whatever state the daemon that it finds is in. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "proto/wire/packet.h"
#include "tests/client/cases.h"
#include "tests/client/fixture.h"

#define SYSTEM_SOCKET SYSTEM_RUNTIME_DIR "/" LOCAL_SOCKET_NAME

/* Points the search at the folder of a daemon that is not started yet. It would go on to the
 * system's daemon, which no test may reach, so where there is one this skips and gives NULL. */
static struct test_daemon *prepare_users_daemon(struct test_daemon_options options) {
    if (lstat(SYSTEM_SOCKET, &(struct stat){0}) == 0) {
        test_skip("this machine has a system daemon");
        return NULL;
    }
    options.no_tcp = true;
    struct test_daemon *daemon = test_daemon_prepare(options);
    const struct path folder = test_folder();
    ck_assert_int_eq(symlink(daemon->runtime_dir.text, path_join(folder.text, "uniqd").text), 0);
    ck_assert_int_eq(setenv("XDG_RUNTIME_DIR", folder.text, true), 0);
    return daemon;
}

/* A socket where the daemon's would be, which nobody serves. */
static int listen_without_serving(const struct test_daemon *daemon, int backlog) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", url_path(daemon->unix_url));
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(bind(fd, (struct sockaddr *)&address, sizeof address), 0);
    ck_assert_int_eq(listen(fd, backlog), 0);
    return fd;
}

static void expect_local_work(uniqd_client *client) {
    const uniqd_array host = host_steps(LARGE), shared = shared_steps(client, LARGE);
    const uniqd_array arrays[] = {host, shared, resident_steps(client, LARGE)};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        ck_assert_int_eq(expect_runs(client, arrays[i]), UNIQD_ON_CALLER);
        submit(client, count_runs(arrays[i]));
        ck_assert_uint_eq(collect(client).result.count, LARGE / STEP);
        MUST(uniqd_copy(client, arrays[i], uniqd_subarray(i ? host : shared, 0, LARGE), &err));
    }
    MUST(uniqd_free(client, shared, &err));
    free(host.data);
}

START_TEST(with_no_socket_the_client_is_embedded_until_a_daemon_comes) {
    struct test_daemon *daemon = prepare_users_daemon((struct test_daemon_options){0});
    if (!daemon) return;
    uniqd_client *client;
    MUST(uniqd_connect(NULL, &client, &err));
    ck_assert_str_eq(uniqd_address(client), "embedded");
    expect_local_work(client);
    ck_assert_int_eq(report_of(client).devices[0].place, UNIQD_ON_CALLER);
    EXPECT(uniqd_ping(client, &err), UNIQD_E_UNAVAILABLE, getenv("XDG_RUNTIME_DIR"));
    EXPECT(uniqd_remove(client, "a", &err), UNIQD_E_UNAVAILABLE, "systemctl status uniqd");
    const uniqd_array shared = shared_steps(client, LARGE), own = resident_steps(client, SMALL);

    ck_assert(test_daemon_launch(daemon));
    ck_assert_int_eq(report_of(client).pid, daemon->pid);
    ck_assert_ptr_nonnull(strstr(uniqd_address(client), LOCAL_SOCKET_NAME));
    ck_assert_ptr_null(uniqd_hidden_address(client));
    submit(client, count_runs(shared));
    ck_assert_int_eq(collect(client).result.ran_on, UNIQD_ON_CPU);
    expect_runs(client, own);
    uniqd_close(client);
    test_daemon_stop(daemon);
}
END_TEST

enum daemon_failure { KILLED, STOPPED, FULL_BACKLOG, USER_AT_LIMIT, DAEMON_FAILURES };

START_TEST(a_failed_daemon_fails_only_the_work_that_needs_it) {
    static const char *const causes[DAEMON_FAILURES] = {
        [KILLED] = "Connection refused", [STOPPED] = "no answer", [FULL_BACKLOG] = "not accepting"};
    struct test_daemon *daemon = prepare_users_daemon((struct test_daemon_options){
        .arguments = {_i == USER_AT_LIMIT ? "--limit" : NULL, "user_connections=1"}});
    if (!daemon) return;
    const int listener = _i == FULL_BACKLOG ? listen_without_serving(daemon, 0) : -1;
    if (listener < 0) ck_assert(test_daemon_launch(daemon));
    /* Root is let in past its quota. */
    const bool changes_user = _i == USER_AT_LIMIT && geteuid() == 0;
    if (changes_user) {
        const char *folder = getenv("XDG_RUNTIME_DIR");
        ck_assert(folder && chmod(folder, 0755) == 0);
        ck_assert_int_eq(chmod(daemon->runtime_dir.text, 0755), 0);
        ck_assert_int_eq(seteuid(TEST_OTHER_UID), 0);
    }
    uniqd_client *first = connect_with(OPTIONS());
    if (listener < 0) MUST(uniqd_ping(first, &err));
    if (_i == KILLED) test_daemon_kill(daemon);
    if (_i == STOPPED) freeze(daemon);

    uniqd_client *client = connect_with(OPTIONS());
    expect_local_work(client);
    ck_assert_int_ne(uniqd_remove(client, "a", &err), UNIQD_OK);
    ck_assert_ptr_nonnull(strstr(err.message, uniqd_address(client)));
    ck_assert_ptr_nonnull(strstr(uniqd_address(client), LOCAL_SOCKET_NAME));
    if (causes[_i]) {
        ck_assert_ptr_nonnull(strstr(err.message, causes[_i]));
        ck_assert_ptr_nonnull(strstr(err.message, "systemctl --user status uniqd"));
    }

    uniqd_close(first);
    if (listener >= 0) close(listener);
    if (_i == STOPPED) kill(daemon->pid, SIGCONT);
    if (_i == KILLED || _i == FULL_BACKLOG) test_daemon_restart(daemon);
    const uniqd_array shared = shared_steps(client, SMALL);
    EVENTUALLY((submit(client, count_runs(shared)), collect(client).result.ran_on == UNIQD_ON_CPU));
    uniqd_close(client);
    if (changes_user) ck_assert_int_eq(seteuid(0), 0);
    test_daemon_stop(daemon);
}
END_TEST

static void *ping(void *client) {
    MUST(uniqd_ping(client, &err));
    return NULL;
}

/* This process holds the socket, as systemd does, and the daemon comes after more than 3 s. */
START_TEST(a_call_waits_for_a_daemon_behind_a_held_socket_and_holds_up_no_other) {
    struct test_daemon *daemon = prepare_users_daemon((struct test_daemon_options){0});
    if (!daemon) return;
    const int listener = listen_without_serving(daemon, 8);
    uniqd_client *client = connect_with(OPTIONS());
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, ping, client), 0);
    expect_local_work(client);

    uniqd_job job = count_runs(shared_steps(client, SMALL));
    job.on = UNIQD_ON_CPU;
    job.timeout_us = 1000000;
    EXPECT(uniqd_run(client, &job, &(uniqd_result){0}, &err), UNIQD_E_DEADLINE, "1000000 us");
    job.timeout_us = 0;
    job.should_stop = stop_at_the_third;
    job.stop_context = &(unsigned){0};
    EXPECT(uniqd_run(client, &job, &(uniqd_result){0}, &err), UNIQD_E_CANCELLED, NULL);

    ck_assert_int_ne(pthread_tryjoin_np(thread, NULL), 0);
    ck_assert_int_eq(unlink(url_path(daemon->unix_url)), 0);
    ck_assert(test_daemon_launch(daemon));
    close(listener);
    pthread_join(thread, NULL);
    uniqd_close(client);
    test_daemon_stop(daemon);
}
END_TEST

/* In a mount namespace of this process's own, so that the machine's /run is left alone. */
static bool play_system_daemon(const struct test_daemon *daemon) {
    if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
        mount("tmpfs", "/run", "tmpfs", 0, NULL)) {
        test_skip("cannot make a private /run");
        return false;
    }
    ck_assert_int_eq(symlink(daemon->runtime_dir.text, SYSTEM_RUNTIME_DIR), 0);
    return true;
}

START_TEST(a_users_daemon_says_that_it_hides_the_systems) {
    struct test_daemon *own = prepare_users_daemon((struct test_daemon_options){0});
    if (!own) return;
    struct test_daemon *system = TEST_DAEMON(.no_tcp = true);
    if (play_system_daemon(system)) {
        ck_assert(test_daemon_launch(own));
        uniqd_client *client = connect_with(OPTIONS());
        EXPECT(uniqd_remove(client, "a", &err), UNIQD_E_NOT_FOUND,
               "UNIQD_ADDRESS=unix://" SYSTEM_SOCKET);
        ck_assert_str_eq(uniqd_hidden_address(client), "unix://" SYSTEM_SOCKET);

        test_daemon_kill(own);
        uniqd_client *later = connect_with(OPTIONS());
        ck_assert_int_eq(report_of(later).pid, system->pid);
        ck_assert_ptr_null(uniqd_hidden_address(later));
        EXPECT(uniqd_ping(client, &err), UNIQD_E_UNAVAILABLE, "systemctl --user status");
        test_daemon_kill(system);
        EXPECT(uniqd_ping(later, &err), UNIQD_E_UNAVAILABLE, "systemctl status uniqd");
        uniqd_close(later);
        uniqd_close(client);
    }
    test_daemon_stop(system);
    test_daemon_stop(own);
}
END_TEST

void add_discovery_tests(TCase *tcase) {
    tcase_add_test(tcase, with_no_socket_the_client_is_embedded_until_a_daemon_comes);
    tcase_add_loop_test(tcase, a_failed_daemon_fails_only_the_work_that_needs_it, 0,
                        DAEMON_FAILURES);
    tcase_add_test(tcase, a_call_waits_for_a_daemon_behind_a_held_socket_and_holds_up_no_other);
    tcase_add_test(tcase, a_users_daemon_says_that_it_hides_the_systems);
}
