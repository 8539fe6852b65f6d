/* How the daemon starts, refuses to, stops, crashes and comes back. */
#include <signal.h>
#include <stdlib.h>

#include "tests/daemon/cases.h"
#include "tests/daemon/fixture.h"

static void expect_sockets_gone(const struct test_daemon *uniqd) {
    ck_assert_int_ne(access(url_path(uniqd->unix_url), F_OK), 0);
    ck_assert_int_ne(access(url_path(uniqd->ipc_url), F_OK), 0);
}

static void expect_service(const struct test_daemon *uniqd) {
    for (enum test_transport transport = 0; transport < TEST_TRANSPORTS; transport++) {
        struct wire wire = wire_open(uniqd, transport);
        EXPECT_OK(rpc_hello(&wire));
        wire_close(&wire);
    }
}

START_TEST(a_signal_cancels_jobs_and_cleans_up) {
    struct test_daemon *uniqd = TEST_DAEMON(SLOW_DAEMON);
    struct wire wire = wire_open(uniqd, _i);
    const uint64_t job = send_job(&wire, endless_job(&wire), NO_PAYLOAD);
    EXPECT_OK(rpc_hello(&wire));
    ck_assert_int_eq(test_daemon_end(uniqd, _i == TEST_IPC ? SIGINT : SIGTERM), 0);
    EXPECT(reply_to(&wire, job), UNIQD_E_UNAVAILABLE, "stopping");
    wire_expect_close(&wire);
    expect_sockets_gone(uniqd);
    test_daemon_stop(uniqd);
}
END_TEST

START_TEST(stopping_refuses_new_work_but_finishes_in_place) {
    struct test_daemon *uniqd = TEST_DAEMON(SLOW_DAEMON);
    struct wire wire = wire_open(uniqd, TEST_UNIX);
    const struct shared shared = new_shared(&wire, 16 * SLOW_SLICE_BYTES);
    fill_with_pairs(&shared);
    const uint64_t job = begin_paused(&wire, unique_job(shared.array, shared.array));
    kill(uniqd->pid, SIGTERM);
    EVENTUALLY(test_daemon_logged(uniqd, "stopping"));
    EXPECT(rpc_job(&wire, count_job(shared.array), NO_PAYLOAD), UNIQD_E_UNAVAILABLE, "stopping");
    kill(uniqd->pid, SIGTERM);
    resume_gpus();
    expect_pairs_merged(&shared, reply_to(&wire, job));
    wire_expect_close(&wire);
    ck_assert_int_eq(test_daemon_end(uniqd, 0), 0);
    test_daemon_stop(uniqd);
}
END_TEST

START_TEST(a_sticky_fault_fails_every_job_and_ends_the_daemon) {
    struct test_daemon *uniqd =
        TEST_DAEMON(.gpus = TEST_SIMULATED_GPUS,
                    .arguments = {"--slice-bytes", "4096", "--gpus", "0"},
                    .environment = {pausable_gpus(), "UNIQD_SIMULATED_FAULT_AT=400"});
    struct wire wire = wire_open(uniqd, _i);
    const uniqd_job search = endless_job(&wire);
    const uniqd_array array = new_resident(&wire, 16 * MIB, UNIQD_ON_GPU);
    const uint64_t in_place = begin_paused(&wire, unique_job(array, array));
    send_job(&wire, search, NO_PAYLOAD);
    send_job(&wire, count_job(array), NO_PAYLOAD); /* waits behind the writer */
    EXPECT_OK(rpc_hello(&wire));
    resume_gpus();
    for (int i = 0; i < 3; i++) {
        const struct reply reply = next_reply(&wire);
        EXPECT(reply, UNIQD_E_DEVICE, reply.id == in_place ? "undefined" : "GPU");
    }
    wire_expect_close(&wire);
    ck_assert_int_eq(test_daemon_end(uniqd, 0), EXIT_FAILURE);
    ck_assert(test_daemon_logged(uniqd, "fault") && !test_daemon_logged(uniqd, "Sanitizer"));
    expect_sockets_gone(uniqd);
    test_daemon_stop(uniqd);
}
END_TEST

START_TEST(after_a_crash_it_starts_again_and_old_handles_are_stale) {
    struct test_daemon *uniqd = TEST_DAEMON(.gpus = TEST_SIMULATED_GPUS);
    struct wire wire = wire_open(uniqd, _i);
    const uniqd_array old = new_resident(&wire, 1, UNIQD_ON_GPU);
    test_daemon_kill(uniqd);
    wire_expect_close(&wire);
    test_daemon_restart(uniqd);

    wire = wire_open(uniqd, _i);
    const uniqd_array fresh = new_resident(&wire, 1, UNIQD_ON_GPU);
    EXPECT(rpc_job(&wire, count_job(old), NO_PAYLOAD), UNIQD_E_STALE, "restarted");
    EXPECT(rpc_release(&wire, old.handle), UNIQD_E_STALE, "restarted");
    ck_assert_uint_eq(count_of(&wire, fresh), 0);
    wire_close(&wire);
    test_daemon_stop(uniqd);
}
END_TEST

START_TEST(a_second_daemon_on_the_folder_harms_nothing) {
    struct test_daemon *first = TEST_DAEMON(.gpus = TEST_NO_GPU);
    struct test_daemon *second = test_daemon_prepare((struct test_daemon_options){0});
    second->runtime_dir = first->runtime_dir;
    /* Twice, since a loser that removed the lock would let the next one in. */
    for (int i = 0; i < 2; i++) {
        expect_refusal_to_start(second, "already");
        expect_service(first);
    }
    test_daemon_stop(second);
    test_daemon_stop(first);
}
END_TEST

START_TEST(a_file_in_a_sockets_place_is_kept) {
    struct test_daemon *uniqd = test_daemon_prepare((struct test_daemon_options){0});
    const char *path = url_path(test_daemon_url(uniqd, _i));
    test_write_file(path, "mine", 4);
    expect_refusal_to_start(uniqd, path);
    char *kept = test_read_file(path, NULL);
    ck_assert_str_eq(kept, "mine");
    free(kept);
    test_daemon_stop(uniqd);
}
END_TEST

static const struct {
    const char *option, *value, *words;
} bad_starts[] = {
    {"--listen", "tcp://0.0.0.0:0", "loopback"},
    {"--listen", "tcp://[::]:0", "loopback"},
    {"--listen", "tcp://*:0", "loopback"},
    {"--listen", "tcp://:0", "loopback"},
    {"--listen", "ws://127.0.0.1:0", "ws://"},
    {"--gpus", "7", "'7'"},
    {"--limit", "gpu=1G", "no limit called"},
    {"--limit", "disk", "NAME=VALUE"},
    {"--limit", "disk=101%", "101%"},
    {"--limit", "disk=-1", "a size"},
    {"--limit", "disk=4X", "4X"},
    {"--limit", "disk=1e3", "1e3"},
    {"--limit", "disk=99999T", "99999T"},
    {"--limit", "jobs=4G", "whole number"},
    {"--limit", "jobs=1.5", "whole number"},
    {"--limit", "jobs=50%", "whole number"},
    {"--cpu-isa", "mmx", "mmx"},
    {"--cpu-threads", "-1", "--cpu-threads"},
    {"--slice-bytes", "many", "--slice-bytes"},
    {"--no-such-option", NULL, "--no-such-option"},
};

START_TEST(a_bad_option_is_refused_at_the_start) {
    struct test_daemon *uniqd = test_daemon_prepare((struct test_daemon_options){
        TEST_SIMULATED_GPUS, .arguments = {bad_starts[_i].option, bad_starts[_i].value}});
    expect_refusal_to_start(uniqd, bad_starts[_i].words);
    expect_sockets_gone(uniqd);
    test_daemon_stop(uniqd);
}
END_TEST

START_TEST(with_no_gpu_it_says_so_and_never_falls_back) {
    struct test_daemon *uniqd = TEST_DAEMON(.gpus = TEST_NO_GPU);
    ck_assert(test_daemon_logged(uniqd, "no GPU"));
    struct wire wire = wire_open(uniqd, TEST_UNIX);
    const uniqd_job job = count_job(new_resident(&wire, 1, UNIQD_ON_AUTO));
    ck_assert_int_eq(EXPECT_OK(rpc_job(&wire, job, NO_PAYLOAD)).result.ran_on, UNIQD_ON_CPU);
    EXPECT(rpc_job(&wire, job_on(UNIQD_ON_GPU, job), NO_PAYLOAD), UNIQD_E_UNAVAILABLE, "no GPU");
    EXPECT(rpc_allocate(&wire, 1, UNIQD_ON_GPU), UNIQD_E_UNAVAILABLE, "no GPU");
    wire_close(&wire);
    test_daemon_stop(uniqd);
}
END_TEST

void add_lifetime_tests(Suite *suite) {
    TCase *tcase = test_case(suite, "lifetime");
    add_for_each_transport(tcase, a_signal_cancels_jobs_and_cleans_up);
    tcase_add_test(tcase, stopping_refuses_new_work_but_finishes_in_place);
    add_for_each_transport(tcase, a_sticky_fault_fails_every_job_and_ends_the_daemon);
    add_for_each_transport(tcase, after_a_crash_it_starts_again_and_old_handles_are_stale);
    tcase_add_test(tcase, a_second_daemon_on_the_folder_harms_nothing);
    tcase_add_loop_test(tcase, a_file_in_a_sockets_place_is_kept, 0, TEST_TCP);
    test_add_rows(tcase, a_bad_option_is_refused_at_the_start, bad_starts);
    tcase_add_test(tcase, with_no_gpu_it_says_so_and_never_falls_back);
}
