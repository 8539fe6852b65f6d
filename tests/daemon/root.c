/* Root can always get in and end any job, and the daemon can always stop. */
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "tests/daemon/cases.h"
#include "tests/daemon/rpc_named.h"
#include "tests/daemon/two_users.h"

START_TEST(root_connects_past_the_cap) {
    if (!open_simulated((struct test_daemon_options){
            .arguments = {"--limit=connections=3", "--limit=user_connections=3"}}))
        return;
    EXPECT_OK(rpc_hello(&other_user));
    struct wire refused = open_as(OWNER);
    EXPECT(rpc_hello(&refused), UNIQD_E_LIMIT, "(connections)");
    for (enum test_transport transport = TEST_UNIX; transport <= TEST_IPC; transport++) {
        struct wire again = wire_open(fixture, transport);
        EXPECT_OK(rpc_report(&again));
        wire_close(&again);
    }
    wire_close(&refused);
    close_all();
}
END_TEST

static bool is_served(struct wire *wire) {
    const struct iovec hello = frame_of(wire, request_of(UNIQD__REQUEST__KIND_HELLO), NO_PAYLOAD);
    const bool is_sent = wire_try_send(wire, hello.iov_base, hello.iov_len, -1, 1000);
    free(hello.iov_base);
    return is_sent && wire_receive(wire);
}

START_TEST(root_connects_when_others_have_every_descriptor) {
    enum { DESCRIPTORS = 100 };
    if (!open_simulated((struct test_daemon_options){0})) return;
    const struct rlimit few = {DESCRIPTORS, DESCRIPTORS};
    ck_assert_int_eq(prlimit(fixture->pid, RLIMIT_NOFILE, &few, NULL), 0);
    struct wire connections[DESCRIPTORS];
    size_t count = 0;
    do connections[count] = open_as(OTHER_USER);
    while (is_served(&connections[count++]) && count < DESCRIPTORS);
    ck_assert_uint_lt(count, DESCRIPTORS);
    for (int i = 0; i < 3; i++) {
        struct wire again = wire_open(fixture, TEST_UNIX);
        EXPECT_OK(rpc_list_jobs(&again));
        wire_close(&again);
    }
    while (count) wire_close(&connections[--count]);
    close_all();
}
END_TEST

/* On a slow daemon: it outlasts any test, and has begun to write. */
static uint64_t begin_endless_in_place(struct wire *wire, uniqd_array array) {
    const uint64_t id = send_job(wire, job_on(UNIQD_ON_GPU, unique_job(array, array)), NO_PAYLOAD);
    EVENTUALLY(rpc_list_jobs(wire).progress > 0);
    return id;
}

START_TEST(root_ends_a_job_in_place_and_nothing_reads_what_it_left) {
    if (!open_simulated((struct test_daemon_options){SLOW_DAEMON})) return;
    const uniqd_array array = new_resident(&owner, GIB, UNIQD_ON_GPU);
    const uint64_t writer = begin_endless_in_place(&owner, array);
    const uint64_t reader = send_job(&owner, count_job(bytes_at(array.handle, 0, 1)), NO_PAYLOAD);
    EXPECT_OK(rpc_cancel_job(&root, rpc_list_jobs(&owner).first_job));
    EXPECT(reply_to(&owner, writer), UNIQD_E_CANCELLED, "undefined: unique was cancelled: root");
    EXPECT(reply_to(&owner, reader), UNIQD_E_CANCELLED, "undefined");
    ck_assert_uint_eq(count_of(&owner, bytes_at(array.handle, 0, 1)), 0);
    close_all();
}
END_TEST

START_TEST(a_job_in_place_ends_once_nobody_can_read_its_array) {
    fixture = TEST_DAEMON(SLOW_DAEMON);
    struct wire wire = wire_open(fixture, _i), observer = wire_open(fixture, TEST_UNIX);
    begin_endless_in_place(&wire, new_resident(&wire, GIB, UNIQD_ON_GPU));
    wire_close(&wire);
    EVENTUALLY(rpc_list_jobs(&observer).listed == 0);
    ck_assert_uint_eq(rpc_report(&observer).memory_used, 0);
    close_and_stop(&observer);
}
END_TEST

START_TEST(a_job_in_place_does_not_keep_the_daemon_up) {
    fixture = TEST_DAEMON(SLOW_DAEMON);
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const uint64_t writer = begin_endless_in_place(&wire, new_resident(&wire, GIB, UNIQD_ON_GPU));
    ck_assert_int_eq(test_daemon_end(fixture, SIGTERM), 0);
    EXPECT(reply_to(&wire, writer), UNIQD_E_UNAVAILABLE, "undefined: the daemon is stopping");
    ck_assert_int_ne(access(url_path(fixture->unix_url), F_OK), 0);
    close_and_stop(&wire);
}
END_TEST

void add_root_tests(Suite *suite) {
    TCase *tcase = test_case(suite, "root");
    tcase_add_test(tcase, root_connects_past_the_cap);
    tcase_add_test(tcase, root_connects_when_others_have_every_descriptor);
    tcase_add_test(tcase, root_ends_a_job_in_place_and_nothing_reads_what_it_left);
    add_for_each_transport(tcase, a_job_in_place_ends_once_nobody_can_read_its_array);
    tcase_add_test(tcase, a_job_in_place_does_not_keep_the_daemon_up);
}
