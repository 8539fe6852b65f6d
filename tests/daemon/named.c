/* Named arrays in the daemon: puts, replacement, listing, damage and restarts. */
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>

#include "proto/wire/array_name.h"
#include "tests/daemon/cases.h"
#include "tests/daemon/fixture.h"
#include "tests/daemon/rpc_named.h"

static void start_slow(void) { fixture = TEST_DAEMON(SLOW_DAEMON); }

static void stop(void) { test_daemon_stop(fixture); }

static void reconnect_after_crash(struct wire *wire) {
    test_daemon_kill(fixture);
    test_daemon_restart(fixture);
    wire_close(wire);
    *wire = wire_open(fixture, wire->transport);
}

START_TEST(an_array_is_there_from_commit_until_removal) {
    static const uint8_t data[] = {7, 0, 7, 9};
    struct wire wire = wire_open(fixture, _i);
    const uint64_t put = EXPECT_OK(rpc_put(&wire, "a", false, 0)).put;
    EXPECT_OK(rpc_first_append(&wire, put, sizeof data, PAYLOAD(data)));
    EXPECT(rpc_lookup(&wire, "a"), UNIQD_E_NOT_FOUND, "'a'");
    EXPECT_OK(rpc_commit(&wire, put));
    const uniqd_array named = named_array(&wire, "a");
    EXPECT_OK(
        rpc_first_append(&wire, rpc_put(&wire, "a", false, 0).put, 1, (struct iovec){"x", 1}));
    reconnect_after_crash(&wire);

    const struct reply got =
        EXPECT_OK(rpc_job(&wire, copy_job(named, bytes_at(0, 0, 4)), NO_PAYLOAD));
    ck_assert(got.payload.iov_len == 4 && memcmp(got.payload.iov_base, data, 4) == 0);
    uniqd_array beyond = named;
    beyond.offset = 1;
    EXPECT(rpc_job(&wire, count_job(beyond), NO_PAYLOAD), UNIQD_E_INVALID, "out of range");
    EXPECT_OK(rpc_remove(&wire, "a"));
    EXPECT(rpc_job(&wire, count_job(named), NO_PAYLOAD), UNIQD_E_NOT_FOUND, "'a'");
    reconnect_after_crash(&wire);
    EXPECT(rpc_remove(&wire, "a"), UNIQD_E_NOT_FOUND, "'a'");
    wire_close(&wire);
}
END_TEST

START_TEST(jobs_and_handles_keep_what_is_replaced) {
    enum { BYTES = 1000 * SLOW_SLICE_BYTES };
    struct wire wire = wire_open(fixture, TEST_UNIX), writer = wire_open(fixture, TEST_UNIX);
    store_ones(&writer, "a", false, BYTES, 1);
    const uniqd_array named = named_array(&wire, "a");
    const uniqd_array opened = bytes_at(EXPECT_OK(rpc_open(&wire, named)).handle, 0, BYTES);
    EXPECT(rpc_job(&wire, unique_job(opened, opened), NO_PAYLOAD), UNIQD_E_INVALID, "read-only");
    const uniqd_job find = job_on(UNIQD_ON_GPU, (uniqd_job){.operation = UNIQD_OP_FIND, named});
    const uint64_t running = send_job(&wire, find, NO_PAYLOAD);
    EXPECT_OK(rpc_hello(&wire));
    store_ones(&writer, "a", false, BYTES, 2);
    ck_assert_uint_eq(
        EXPECT_OK(rpc_job(&writer, job_on(UNIQD_ON_CPU, find), NO_PAYLOAD)).result.index,
        BYTES - 2);
    ck_assert_uint_eq(EXPECT_OK(reply_to(&wire, running)).result.index, BYTES - 1);

    store_ones(&writer, "a", false, 8, 2);
    EXPECT(rpc_job(&wire, count_job(named), NO_PAYLOAD), UNIQD_E_CHANGED, "");
    EXPECT_OK(rpc_remove(&writer, "a"));
    ck_assert_uint_eq(count_of(&wire, opened), 1);
    ck_assert_uint_gt(rpc_report(&wire).own[UNIQD_RESOURCE_DISK_BYTES], BYTES);
    EXPECT_OK(rpc_release(&wire, opened.handle));
    const struct reply report = rpc_report(&wire);
    ck_assert(!report.own[UNIQD_RESOURCE_DISK_BYTES] && !report.memory_used);
    wire_close(&writer);
    wire_close(&wire);
}
END_TEST

START_TEST(a_bad_request_ends_its_put_and_keeps_the_old_array) {
    struct wire wire = wire_open(fixture, TEST_UNIX);
    store_ones(&wire, "a", false, 8, 3);
    const uniqd_array host = new_resident(&wire, 8, UNIQD_ON_CPU);
    const struct {
        uniqd_array from;
        const char *words;
    } rows[] = {
        {bytes_at(host.handle, 1, 8), "out of range"},
        {bytes_at(host.handle, UINT64_MAX, 2), "out of range"},
        {bytes_at(0, 0, 8), "out of range"},
        {new_resident(&wire, 8, UNIQD_ON_GPU), "on the CPU"},
        {bytes_at(rpc_share(&wire, new_memfd(8, F_SEAL_SHRINK)).handle, 0, 8), "holes"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const uint64_t put = EXPECT_OK(rpc_put(&wire, "a", false, 8)).put;
        EXPECT_OK(rpc_first_append(&wire, put, 8, NO_PAYLOAD));
        EXPECT(rpc_append_handle(&wire, put, rows[i].from), UNIQD_E_INVALID, rows[i].words);
        EXPECT(rpc_commit(&wire, put), UNIQD_E_NOT_FOUND, "no put");
    }
    const uint64_t put = EXPECT_OK(rpc_put(&wire, "a", false, 8)).put;
    EXPECT_OK(rpc_first_append(&wire, put, 8, NO_PAYLOAD));
    EXPECT(rpc_commit(&wire, put), UNIQD_E_INVALID, "lacks");
    EXPECT(rpc_put(&wire, "0/a", false, 8), UNIQD_E_INVALID, "");
    ck_assert_uint_eq(count_of(&wire, named_array(&wire, "a")), 3);
    wire_close(&wire);
}
END_TEST

START_TEST(a_listing_comes_in_pages) {
    struct wire wire = wire_open(fixture, TEST_UNIX);
    char name[8];
    for (int i = LISTING_PAGE + 1; i >= 0; i--) {
        snprintf(name, sizeof name, "%03d", i);
        store_ones(&wire, name, false, 1, 1);
    }
    const struct reply first = EXPECT_OK(rpc_list(&wire, 0, NULL));
    ck_assert(first.listed == LISTING_PAGE && first.more);
    snprintf(name, sizeof name, "%03d", LISTING_PAGE - 1);
    const struct reply rest = EXPECT_OK(rpc_list(&wire, getuid(), name));
    ck_assert(rest.listed == 2 && !rest.more && !rest.hidden);
    wire_close(&wire);
}
END_TEST

static void flip_a_byte_of_the_only_array(off_t offset) {
    glob_t found;
    ck_assert_int_eq(
        glob(path_join(fixture->state_dir.text, "arrays/[0-9]*").text, 0, NULL, &found), 0);
    ck_assert_uint_eq(found.gl_pathc, 1);
    const int file = open(found.gl_pathv[0], O_WRONLY | O_CLOEXEC);
    ck_assert_int_eq(pwrite(file, "\xff", 1, offset), 1);
    close(file);
    globfree(&found);
}

START_TEST(damage_is_reported_and_harms_no_other_array) {
    const bool was_read = _i;
    struct wire wire = wire_open(fixture, TEST_UNIX);
    store_ones(&wire, "bad", false, 64 * KIB, 1);
    const uniqd_array bad = named_array(&wire, "bad");
    if (was_read) ck_assert_uint_eq(count_of(&wire, bad), 1);
    usleep(20000); /* a file's times move in ticks */
    flip_a_byte_of_the_only_array(32 * KIB);
    if (!was_read) reconnect_after_crash(&wire);
    store_ones(&wire, "good", false, 8, 2);
    for (uniqd_place on = UNIQD_ON_AUTO; on <= UNIQD_ON_CPU; on++)
        EXPECT(rpc_job(&wire, job_on(on, count_job(bad)), NO_PAYLOAD), UNIQD_E_DAMAGED, "bad");
    ck_assert_uint_eq(rpc_list(&wire, 0, NULL).damaged, 1);
    ck_assert_uint_eq(count_of(&wire, named_array(&wire, "good")), 2);
    store_ones(&wire, "bad", false, 64 * KIB, 4);
    ck_assert_uint_eq(count_of(&wire, bad), 4);
    wire_close(&wire);
}
END_TEST

START_TEST(a_second_daemon_on_the_folder_serves_all_else) {
    struct test_daemon *second = TEST_DAEMON(.arguments = {"--state-dir", fixture->state_dir.text});
    struct wire wire = wire_open(second, TEST_UNIX);
    EXPECT(rpc_put(&wire, "a", false, 0), UNIQD_E_UNAVAILABLE, "no named arrays");
    ck_assert_uint_eq(count_of(&wire, new_resident(&wire, 1, UNIQD_ON_AUTO)), 0);
    wire_close(&wire);
    test_daemon_stop(second);
}
END_TEST

void add_named_tests(Suite *suite) {
    TCase *tcase = test_case(suite, "named");
    tcase_add_checked_fixture(tcase, start_slow, stop);
    add_for_each_transport(tcase, an_array_is_there_from_commit_until_removal);
    tcase_add_test(tcase, jobs_and_handles_keep_what_is_replaced);
    tcase_add_test(tcase, a_bad_request_ends_its_put_and_keeps_the_old_array);
    tcase_add_test(tcase, a_listing_comes_in_pages);
    tcase_add_loop_test(tcase, damage_is_reported_and_harms_no_other_array, 0, 2);
    tcase_add_test(tcase, a_second_daemon_on_the_folder_serves_all_else);
}
