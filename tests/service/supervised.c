/* Activation, the watchdog, and draining. */
#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "proto/wire/packet.h"
#include "tests/service/cases.h"
#include "tests/service/supervisor.h"

#define ACTIVATOR "/usr/bin/systemd-socket-activate"
#define WATCHDOG "WATCHDOG_USEC=400000"

static struct sockaddr_un local_address(void) {
    struct sockaddr_un address;
    ck_assert_int_eq(socket_address(url_path(fixture->unix_url), &address, NULL), UNIQD_OK);
    return address;
}

START_TEST(the_first_client_starts_it_and_the_socket_outlives_it) {
    if (access(ACTIVATOR, X_OK) != 0) {
        test_skip(ACTIVATOR " is not installed");
        return;
    }
    supervise("", (struct test_daemon_options){0});
    const struct sockaddr_un address = local_address();
    char wrapper[256];
    snprintf(wrapper, sizeof wrapper, ACTIVATOR " -E NOTIFY_SOCKET --seqpacket -l %s",
             address.sun_path);
    setenv("UNIQD_TEST_WRAPPER", wrapper, true);
    if (fork() == 0) {
        const int first = socket(AF_UNIX, SOCK_SEQPACKET, 0);
        EVENTUALLY(connect(first, (const struct sockaddr *)&address, sizeof address) == 0);
        _exit(0);
    }
    launch();
    for (enum test_transport transport = 0; transport < TEST_TRANSPORTS; transport++) {
        struct wire wire = wire_open(fixture, transport);
        ck_assert_uint_eq(count_of(&wire, new_resident(&wire, 1, UNIQD_ON_CPU)), 0);
        wire_close(&wire);
    }
    ck_assert_int_eq(test_daemon_end(fixture, SIGTERM), 0);
    await_notice("STOPPING=1");
    ck_assert_int_eq(access(address.sun_path, F_OK), 0);
    ck_assert_int_ne(access(url_path(fixture->ipc_url), F_OK), 0);
    test_daemon_stop(fixture);
}
END_TEST

START_TEST(a_daemon_started_by_hand_leaves_systemds_socket_alone) {
    fixture = test_daemon_prepare((struct test_daemon_options){0});
    const struct sockaddr_un address = local_address();
    const int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0);
    ck_assert(listener >= 0 &&
              bind(listener, (const struct sockaddr *)&address, sizeof address) == 0 &&
              listen(listener, 1) == 0);
    expect_refusal_to_start(fixture, "already listening");
    ck_assert_int_eq(access(address.sun_path, F_OK), 0);
    ck_assert_msg(accept(listener, NULL, NULL) < 0, "it would have started the service");
    test_daemon_stop(fixture);
}
END_TEST

START_TEST(an_address_in_use_stops_nothing_and_is_taken_once_free) {
    const int squatter = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    ck_assert(squatter >= 0 && bind(squatter, (struct sockaddr *)&address, sizeof address) == 0 &&
              listen(squatter, 1) == 0 &&
              getsockname(squatter, (struct sockaddr *)&address, &(socklen_t){sizeof address}) ==
                  0);
    char config[64];
    snprintf(config, sizeof config, "[daemon]\n%s127.0.0.1:%u\n",
             _i ? "metrics_listen = " : "listen = tcp://", ntohs(address.sin_port));
    EXPECT_WORDS(START_SUPERVISED(config, .no_tcp = true), "not listening");
    struct wire wire = wire_open(fixture, TEST_UNIX);
    EXPECT_OK(rpc_hello(&wire));
    close(squatter);
    ck_assert_ptr_null(strstr(await_notice("STATUS="), "not listening"));
    const int client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert(client >= 0 && connect(client, (struct sockaddr *)&address, sizeof address) == 0);
    close(client);
    close_and_stop(&wire);
}
END_TEST

START_TEST(a_worker_that_hangs_does_not_keep_it_from_stopping) {
    START_SUPERVISED("", 0);
    hang_a_reload();
    ck_assert_int_eq(test_daemon_end(fixture, SIGTERM), 1);
    ck_assert(test_daemon_logged(fixture, "stuck"));
    test_daemon_stop(fixture);
}
END_TEST

START_TEST(the_watchdog_is_fed_while_idle_and_while_slices_end) {
    START_SUPERVISED("[daemon]\nslice_bytes = 4096\n", .gpus = TEST_SIMULATED_GPUS,
                     .environment = {"WATCHDOG_USEC=1000000", "UNIQD_SIMULATED_DELAY_US=2000"});
    for (int i = 0; i < 2; i++) await_notice("WATCHDOG=1");
    struct wire wire = wire_open(fixture, TEST_UNIX);
    begin_job(&wire, endless_job(&wire));
    while (next_notice(0)) continue;
    for (int i = 0; i < 5; i++) await_notice("WATCHDOG=1");
    close_and_stop(&wire);
}
END_TEST

START_TEST(a_hung_gpu_starves_the_watchdog) {
    START_SUPERVISED("", .gpus = TEST_SIMULATED_GPUS,
                     .environment = {WATCHDOG, "UNIQD_SIMULATED_DELAY_US=1000000000"});
    struct wire wire = wire_open(fixture, TEST_UNIX);
    begin_job(&wire, count_job(new_resident(&wire, 1, UNIQD_ON_GPU)));
    while (next_notice(500)) continue;
    EVENTUALLY(test_daemon_logged(fixture, "has stopped finishing steps"));
    while (next_notice(0)) continue;
    ck_assert_ptr_null(next_notice(400));
    test_daemon_kill(fixture);
    close_and_stop(&wire);
}
END_TEST

START_TEST(a_long_compile_or_sort_does_not) {
    START_SUPERVISED("", .gpus = TEST_SIMULATED_GPUS,
                     .environment = {"WATCHDOG_USEC=1000000",
                                     "UNIQD_SIMULATED_COMPILE_US=900000000",
                                     "UNIQD_SIMULATED_SORT_US=900000000"});
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const struct shared shared = new_shared(&wire, 32 * MIB);
    shared.bytes[7] = shared.bytes[8] = 1; /* too wide a range for a histogram */
    uniqd_job job = {.operation = UNIQD_OP_DISTINCT, .input = shared.array};
    job.input.type = UNIQD_U64;
    job.input.length /= sizeof(uint64_t);
    if (_i) {
        job = count_job(shared.array);
        job.predicate.text = "x % 3 == 1";
    }
    begin_job(&wire, job);
    while (next_notice(0)) continue;
    for (int i = 0; i < 5; i++) await_notice("WATCHDOG=1");
    ck_assert_uint_eq(rpc_report(&wire).own[UNIQD_RESOURCE_JOBS], 1);
    ck_assert(!test_daemon_logged(fixture, "watchdog"));
    test_daemon_kill(fixture);
    close_and_stop(&wire);
}
END_TEST

/* 0: the time runs out. 1: a second signal ends it. */
START_TEST(stopping_lets_jobs_finish_for_a_while) {
    START_SUPERVISED(_i ? "[daemon]\ndrain_seconds = 3600" : "[daemon]\ndrain_seconds = 1",
                     SLOW_DAEMON, .drains = true);
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const uniqd_job endless = endless_job(&wire);
    const uniqd_job brief = count_job(bytes_at(endless.input.handle, 0, 16 * SLOW_SLICE_BYTES));
    pause_gpus();
    const uint64_t endless_id = begin_job(&wire, endless);
    const uint64_t brief_id = _i ? begin_job(&wire, brief) : 0;
    kill(fixture->pid, SIGTERM);
    await_notice("STOPPING=1");
    resume_gpus();
    if (_i) {
        EXPECT_OK(reply_to(&wire, brief_id));
        EXPECT(rpc_job(&wire, brief, NO_PAYLOAD), UNIQD_E_UNAVAILABLE, "stopping");
        kill(fixture->pid, SIGTERM);
    }
    EXPECT(reply_to(&wire, endless_id), UNIQD_E_UNAVAILABLE, _i ? "stopping" : "drain_seconds");
    ck_assert_int_eq(test_daemon_end(fixture, 0), 0);
    close_and_stop(&wire);
}
END_TEST

void add_supervised_tests(TCase *tcase) {
    tcase_add_test(tcase, the_first_client_starts_it_and_the_socket_outlives_it);
    tcase_add_test(tcase, a_daemon_started_by_hand_leaves_systemds_socket_alone);
    tcase_add_loop_test(tcase, an_address_in_use_stops_nothing_and_is_taken_once_free, 0, 2);
    tcase_add_test(tcase, a_worker_that_hangs_does_not_keep_it_from_stopping);
    tcase_add_test(tcase, the_watchdog_is_fed_while_idle_and_while_slices_end);
    tcase_add_test(tcase, a_hung_gpu_starves_the_watchdog);
    tcase_add_loop_test(tcase, a_long_compile_or_sort_does_not, 0, 2);
    tcase_add_loop_test(tcase, stopping_lets_jobs_finish_for_a_while, 0, 2);
}
