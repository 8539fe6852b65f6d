/* Peers that die, stall or hang up. The fixture's end shows that nothing of theirs is left behind,
 * and that every listener still accepts. */
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "tests/daemon/cases.h"
#include "tests/daemon/fixture.h"

enum { HANG_UPS = 300, STALL_MS = 200 };

static _Noreturn void start_jobs_and_die(enum test_transport transport, bool leaves_child) {
    struct wire wire = wire_open(fixture, transport);
    const uniqd_job search = endless_job(&wire);
    send_job(&wire, search, NO_PAYLOAD);
    send_job(&wire, unique_job(search.input, search.input), NO_PAYLOAD);
    if (transport == TEST_UNIX) {
        const struct shared shared = new_shared(&wire, 50 * SLOW_SLICE_BYTES);
        begin_in_place(&wire, &shared);
    }
    send_request(&wire, request_of(UNIQD__REQUEST__KIND_HELLO), -1);
    next_reply(&wire);
    send_request(&wire, request_of(UNIQD__REQUEST__KIND_HELLO), -1); /* left unread */
    /* The child holds the socket open until the daemon closes it, or the test ends. */
    if (leaves_child && fork() == 0)
        while (wire_receive(&wire)) continue;
    raise(SIGKILL);
    abort();
}

static void kill_client_mid_job(enum test_transport transport, bool leaves_child) {
    const pid_t client = fork();
    if (client == 0) start_jobs_and_die(transport, leaves_child);
    int status;
    ck_assert_int_eq(waitpid(client, &status, 0), client);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    struct wire wire = wire_open(fixture, TEST_UNIX);
    EVENTUALLY(rpc_report(&wire).memory_used == 0);
    ck_assert_uint_eq(rpc_report(&wire).arrays, 0);
    wire_close(&wire);
}

START_TEST(a_client_killed_mid_job_gives_back_its_arrays) { kill_client_mid_job(_i, false); }
END_TEST

START_TEST(a_forked_child_does_not_hide_its_parents_death) { kill_client_mid_job(_i, true); }
END_TEST

/* Gives how many the daemon took. Each is small, and asks for a large reply. */
static unsigned send_without_reading(struct wire *wire, unsigned most, int patience_ms) {
    const uint64_t bytes = LOCAL_MAX_PAYLOAD;
    const uniqd_job job = copy_job(new_resident(wire, bytes, UNIQD_ON_CPU), bytes_at(0, 0, bytes));
    const struct iovec frame = frame_of_job(wire, job, NO_PAYLOAD);
    unsigned sent = 0;
    while (sent < most && wire_try_send(wire, frame.iov_base, frame.iov_len, -1, patience_ms))
        sent++;
    free(frame.iov_base);
    return sent;
}

START_TEST(a_client_that_never_reads_holds_up_nobody) {
    enum { FLOOD = 5000 };
    struct wire non_reader = wire_open(fixture, _i);
    const unsigned sent = send_without_reading(&non_reader, FLOOD, STALL_MS);
    /* nng cannot pause one pipe, so there the daemon hangs up instead. */
    if (_i == TEST_UNIX) ck_assert_uint_lt(sent, FLOOD);
    struct wire wire = wire_open(fixture, _i);
    ck_assert_uint_eq(count_of(&wire, new_resident(&wire, 1, UNIQD_ON_GPU)), 0);
    wire_close(&wire);
    wire_close(&non_reader);
}
END_TEST

START_TEST(a_late_reader_within_the_limit_loses_no_reply) {
    struct wire wire = wire_open(fixture, _i);
    const unsigned limit = (unsigned)EXPECT_OK(rpc_hello(&wire)).max_in_flight;
    ck_assert_uint_eq(send_without_reading(&wire, limit, -1), limit);
    usleep(STALL_MS * 1000);
    for (unsigned i = 0; i < limit; i++)
        ck_assert_uint_eq(EXPECT_OK(next_reply(&wire)).payload.iov_len, LOCAL_MAX_PAYLOAD);
    wire_close(&wire);
}
END_TEST

START_TEST(unread_replies_count_until_they_are_read) {
    enum { REPLIES = 32, IN_SOCKETS = 12 };
    fixture = TEST_DAEMON(.gpus = TEST_NO_GPU);
    struct wire wire = wire_open(fixture, _i), observer = wire_open(fixture, TEST_UNIX);
    const uint64_t bytes = wire_max_payload(&wire), done = rpc_report(&observer).jobs_done[0];
    const uniqd_job job = copy_job(new_resident(&wire, bytes, UNIQD_ON_CPU), bytes_at(0, 0, bytes));
    for (unsigned i = 0; i < REPLIES; i++) send_job(&wire, job, NO_PAYLOAD);
    EVENTUALLY(rpc_report(&observer).jobs_done[0] == done + REPLIES);
    ck_assert_uint_gt(rpc_report(&observer).memory_used, (REPLIES - IN_SOCKETS) * bytes);
    for (unsigned i = 0; i < REPLIES; i++) EXPECT_OK(next_reply(&wire));
    EVENTUALLY(rpc_report(&observer).memory_used == bytes);
    wire_close(&observer);
    close_and_stop(&wire);
}
END_TEST

/* On tcp, a FIN and then an RST. */
static void hang_up(int socket, bool abruptly) {
    if (abruptly) {
        shutdown(socket, SHUT_WR);
        setsockopt(socket, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                   sizeof(struct linger));
    }
    close(socket);
}

static void hang_up_in_handshake(enum test_transport transport, int round) {
    const int socket = wire_connect(fixture, transport);
    const size_t said = round % 2 ? (size_t)round / 2 % (SP_HANDSHAKE_BYTES + 1) : 0;
    if (said) send(socket, sp_req_handshake, said, MSG_NOSIGNAL);
    hang_up(socket, round % 3 != 2);
}

START_TEST(hanging_up_in_the_handshake_leaves_the_listener_alive) {
    struct wire old = wire_open(fixture, _i);
    const uniqd_array array = new_resident(&old, 1, UNIQD_ON_CPU);
    /* While the daemon is paused, every hang-up is sure to come before its handshake. */
    kill(fixture->pid, SIGSTOP);
    for (int round = 0; round < 18; round++) hang_up_in_handshake(_i, round);
    kill(fixture->pid, SIGCONT);
    for (int round = 0; round < HANG_UPS; round++) hang_up_in_handshake(_i, round);

    struct wire new_client = wire_open(fixture, _i);
    ck_assert_uint_eq(count_of(&new_client, array), 0);
    ck_assert_uint_eq(count_of(&old, array), 0);
    wire_close(&new_client);
    wire_close(&old);
}
END_TEST

/* A failed reply closes the pipe while nng is between the parts of a later request. */
START_TEST(hanging_up_amid_requests_leaves_no_pipe_behind) {
    enum { BURST = 16 };
    for (int round = 0; round < HANG_UPS; round++) {
        struct wire wire = wire_open(fixture, _i);
        for (int i = 0; i < BURST; i++)
            send_request(&wire, request_of(UNIQD__REQUEST__KIND_HELLO), -1);
        EXPECT_OK(next_reply(&wire));
        wire_close(&wire);
    }
}
END_TEST

START_TEST(a_peer_stalled_or_speaking_http_in_nng_holds_up_nobody) {
    const int silent = wire_connect(fixture, _i);
    const int http_peer = wire_connect(fixture, _i);
    ck_assert_int_eq(send(http_peer, "GET / HT", SP_HANDSHAKE_BYTES, MSG_NOSIGNAL),
                     SP_HANDSHAKE_BYTES);
    struct wire midway = wire_open(fixture, _i);
    new_resident(&midway, 1, UNIQD_ON_CPU);
    wire_announce(&midway, NNG_MAX_PAYLOAD);

    struct wire wire = wire_open(fixture, _i);
    ck_assert_uint_eq(rpc_report(&wire).arrays, 1);
    wire_close(&wire);
    wire_close(&midway);
    close(http_peer);
    close(silent);
}
END_TEST

void add_peer_tests(Suite *suite) {
    TCase *tcase = fixture_case(suite, "killed", fixture_open_slow);
    add_for_each_transport(tcase, a_client_killed_mid_job_gives_back_its_arrays);
    tcase_add_loop_test(tcase, a_forked_child_does_not_hide_its_parents_death, 0, TEST_TCP);

    add_for_each_transport(test_case(suite, "unread"), unread_replies_count_until_they_are_read);

    tcase = fixture_case(suite, "peers", fixture_open);
    add_for_each_transport(tcase, a_client_that_never_reads_holds_up_nobody);
    add_for_each_transport(tcase, a_late_reader_within_the_limit_loses_no_reply);
    add_for_each_transport(tcase, hanging_up_in_the_handshake_leaves_the_listener_alive);
    add_for_each_transport(tcase, hanging_up_amid_requests_leaves_no_pipe_behind);
    add_for_nng(tcase, a_peer_stalled_or_speaking_http_in_nng_holds_up_nobody);
}
