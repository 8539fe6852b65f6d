/* Each limit refuses just past its value and names itself, and a quota binds only its own user. */
#include <stdio.h>

#include "tests/daemon/cases.h"
#include "tests/daemon/fixture.h"
#include "tests/daemon/rpc_named.h"

/* Each takes one more unit of something. */

static struct reply take_gpu_memory(struct wire *wire) {
    return rpc_allocate(wire, MIB, UNIQD_ON_GPU);
}

static struct reply take_host_memory(struct wire *wire) {
    return rpc_allocate(wire, MIB, UNIQD_ON_CPU);
}

static struct reply take_disk_and_name(struct wire *wire) { return rpc_put(wire, "a", false, MIB); }

/* Root is not needed for a second user on tcp://. */
static struct wire open_as_other(const struct test_daemon *uniqd) {
    struct wire wire = wire_open(uniqd, TEST_TCP);
    wire.token = TEST_OTHER_TOKEN;
    return wire;
}

static const struct {
    const char *name, *two, *three;
    struct reply (*take)(struct wire *wire);
} units[] = {
    {"gpu_memory", "2M", "3072K", take_gpu_memory},
    {"host_memory", "2MiB", "3MB", take_host_memory},
    {"disk", "2097152", "3m", take_disk_and_name},
    {"names", "2", "3", take_disk_and_name},
    {"open_files", "2", "3", take_disk_and_name},
    {"handles", "2", "3", take_host_memory},
};

START_TEST(a_quota_binds_its_user_and_a_cap_binds_all) {
    char quota[64], cap[64], words[64];
    snprintf(quota, sizeof quota, "user_%s=%s", units[_i].name, units[_i].two);
    snprintf(cap, sizeof cap, "%s=%s", units[_i].name, units[_i].three);
    fixture = TEST_DAEMON(.gpus = TEST_SIMULATED_GPUS,
                          .arguments = {"--gpus", "0", "--limit", quota, "--limit", cap});
    struct wire first = wire_open(fixture, TEST_UNIX), second = open_as_other(fixture);
    EXPECT_OK(units[_i].take(&first));
    EXPECT_OK(units[_i].take(&first));
    snprintf(words, sizeof words, "(user_%s)", units[_i].name);
    EXPECT(units[_i].take(&first), UNIQD_E_LIMIT, words);
    EXPECT_OK(units[_i].take(&second));
    snprintf(words, sizeof words, "(%s)", units[_i].name);
    EXPECT(units[_i].take(&second), UNIQD_E_LIMIT, words);
    wire_close(&first);
    EVENTUALLY(units[_i].take(&second).status == UNIQD_OK);
    wire_close(&second);
    test_daemon_stop(fixture);
}
END_TEST

START_TEST(connections_count_even_if_they_never_speak) {
    fixture = TEST_DAEMON(.arguments = {"--limit", "user_connections=2"});
    struct wire other = open_as_other(fixture), observer = wire_open(fixture, TEST_UNIX);
    struct wire silent = wire_open(fixture, _i);
    EVENTUALLY(EXPECT_OK(rpc_report(&observer)).own[UNIQD_RESOURCE_CONNECTIONS] == 2);
    struct wire third = wire_open(fixture, _i);
    EXPECT(rpc_hello(&third), UNIQD_E_LIMIT, "(user_connections)");
    EXPECT_OK(rpc_hello(&other));
    wire_close(&silent);
    EVENTUALLY(rpc_hello(&third).status == UNIQD_OK);
    wire_close(&third);
    wire_close(&observer);
    wire_close(&other);
    test_daemon_stop(fixture);
}
END_TEST

START_TEST(jobs_count_across_connections) {
    fixture =
        TEST_DAEMON(.gpus = TEST_SIMULATED_GPUS, .environment = {"UNIQD_SIMULATED_DELAY_US=2000"},
                    .arguments = {"--slice-bytes", "4096", "--limit", "user_jobs=1"});
    struct wire busy = wire_open(fixture, TEST_UNIX), wire = wire_open(fixture, TEST_IPC);
    struct wire other = open_as_other(fixture);
    const uniqd_job job = endless_job(&busy), nothing = count_job(bytes_at(0, 0, 0));
    send_job(&busy, job, NO_PAYLOAD);
    EXPECT_OK(rpc_hello(&busy));
    EXPECT(rpc_job(&wire, nothing, NO_PAYLOAD), UNIQD_E_LIMIT, "(user_jobs)");
    EXPECT_OK(rpc_job(&other, nothing, NO_PAYLOAD));
    EXPECT_OK(rpc_release(&wire, job.input.handle));
    EXPECT_OK(rpc_cancel_job(&wire, rpc_list_jobs(&wire).first_job));
    EXPECT_OK(rpc_job(&wire, nothing, NO_PAYLOAD));
    wire_close(&other);
    wire_close(&wire);
    wire_close(&busy);
    test_daemon_stop(fixture);
}
END_TEST

START_TEST(payloads_count_as_host_memory) {
    static const uint8_t payload[96 * KIB];
    fixture = TEST_DAEMON(.arguments = {"--limit", "user_host_memory=64K"});
    struct wire wire = wire_open(fixture, _i);
    const uniqd_array large = bytes_at(0, 0, sizeof payload), small = bytes_at(0, 0, 1);
    EXPECT(rpc_job(&wire, count_job(large), PAYLOAD(payload)), UNIQD_E_LIMIT, "the request needs");
    EXPECT(rpc_job(&wire, unique_job(small, large), (struct iovec){(void *)payload, 1}),
           UNIQD_E_LIMIT, "the reply needs 100 KiB");
    ck_assert_uint_eq(rpc_report(&wire).memory_used, 0);
    wire_close(&wire);
    test_daemon_stop(fixture);
}
END_TEST

START_TEST(a_put_pays_for_what_it_writes_not_what_it_announced) {
    fixture = TEST_DAEMON(.arguments = {"--limit", "user_disk=1M"});
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const uint64_t put = EXPECT_OK(rpc_put(&wire, "a", false, 1)).put;
    EXPECT(rpc_first_append(&wire, put, MIB, NO_PAYLOAD), UNIQD_E_LIMIT, "(user_disk)");
    EXPECT(rpc_commit(&wire, put), UNIQD_E_NOT_FOUND, "no put");
    ck_assert_uint_eq(rpc_report(&wire).own[UNIQD_RESOURCE_DISK_BYTES], 0);
    store_ones(&wire, "a", false, 600 * KIB, 1);
    test_daemon_restart(fixture);
    wire_close(&wire);
    wire = wire_open(fixture, TEST_UNIX);
    EXPECT(rpc_put(&wire, "b", false, 600 * KIB), UNIQD_E_LIMIT, "(user_disk)");
    EXPECT_OK(rpc_remove(&wire, "a"));
    EXPECT_OK(rpc_abandon(&wire, EXPECT_OK(rpc_put(&wire, "b", false, 600 * KIB)).put));
    ck_assert_uint_eq(rpc_report(&wire).own[UNIQD_RESOURCE_DISK_BYTES], 0);
    wire_close(&wire);
    test_daemon_stop(fixture);
}
END_TEST

START_TEST(unused_files_close_at_the_limit) {
    fixture = TEST_DAEMON(.arguments = {"--limit", "user_open_files=1"});
    struct wire wire = wire_open(fixture, TEST_UNIX);
    store_ones(&wire, "a", false, 8, 1);
    store_ones(&wire, "b", false, 8, 2);
    const uniqd_array a = named_array(&wire, "a"), b = named_array(&wire, "b");
    ck_assert_uint_eq(count_of(&wire, a), 1);
    ck_assert_uint_eq(count_of(&wire, b), 2);
    new_shared(&wire, 1);
    EXPECT(rpc_job(&wire, count_job(a), NO_PAYLOAD), UNIQD_E_LIMIT, "(user_open_files)");
    wire_close(&wire);
    test_daemon_stop(fixture);
}
END_TEST

/* With as many pins at once as there are workers, nothing else could be done meanwhile. */
START_TEST(a_users_pins_are_serialized_and_hold_up_nobody) {
    enum { PINS = 20 };
    fixture = TEST_DAEMON(.gpus = TEST_SIMULATED_GPUS,
                          .environment = {"UNIQD_SIMULATED_PIN_US=3600000000"});
    struct wire wire = wire_open(fixture, TEST_UNIX), other = open_as_other(fixture);
    uniqd_array arrays[PINS];
    for (size_t i = 0; i < PINS; i++) arrays[i] = new_shared(&wire, 256 * KIB).array;
    for (size_t i = 0; i < PINS; i++)
        send_job(&wire, job_on(UNIQD_ON_GPU, count_job(arrays[i])), NO_PAYLOAD);
    EXPECT_OK(rpc_hello(&wire));
    EXPECT_OK(rpc_put(&other, "a", false, 1));
    EXPECT_OK(rpc_release(&other, new_resident(&other, MIB, UNIQD_ON_GPU).handle));
    ck_assert_uint_eq(rpc_list_jobs(&other).hidden, PINS);
    test_daemon_kill(fixture);
    wire_close(&other);
    wire_close(&wire);
    test_daemon_stop(fixture);
}
END_TEST

void add_quota_tests(Suite *suite) {
    TCase *tcase = test_case(suite, "quotas");
    test_add_rows(tcase, a_quota_binds_its_user_and_a_cap_binds_all, units);
    tcase_add_loop_test(tcase, connections_count_even_if_they_never_speak, TEST_UNIX, TEST_TCP);
    tcase_add_test(tcase, jobs_count_across_connections);
    add_for_each_transport(tcase, payloads_count_as_host_memory);
    tcase_add_test(tcase, a_put_pays_for_what_it_writes_not_what_it_announced);
    tcase_add_test(tcase, unused_files_close_at_the_limit);
    tcase_add_test(tcase, a_users_pins_are_serialized_and_hold_up_nobody);
}
