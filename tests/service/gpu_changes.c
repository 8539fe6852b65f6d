/* Taking a GPU back, giving one, and a driver that comes late. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/daemon/rpc_named.h"
#include "tests/service/cases.h"
#include "tests/service/gpus.h"

#define GPUS(list) "[daemon]\ngpus = " list "\n"

START_TEST(a_gpu_is_taken_back_and_given_again) {
    const char *status = START_SUPERVISED(GPUS("0"), .gpus = _i);
    if (skips_without_gpu(_i, status)) return;
    struct wire wire = wire_open(fixture, TEST_UNIX);
    store_ones(&wire, "kept", false, 64 * KIB, 5);
    const uniqd_array named = named_array(&wire, "kept");
    const uniqd_array on_cpu = new_resident(&wire, 1, UNIQD_ON_CPU);
    const struct shared shared = new_shared(&wire, MIB);
    memset(shared.bytes, 1, 7);
    for (int round = 0; round < 3; round++) {
        const uniqd_array resident = new_resident(&wire, MIB, UNIQD_ON_GPU);
        EXPECT_OK(rpc_job(&wire, copy_job(shared.array, resident), NO_PAYLOAD));
        ck_assert_uint_eq(count_on(&wire, UNIQD_ON_GPU, resident, "x % 3 == 1"), 7);
        ck_assert_uint_eq(count_on(&wire, UNIQD_ON_GPU, shared.array, NULL), 7);
        ck_assert_uint_eq(count_on(&wire, UNIQD_ON_GPU, named, NULL), 5);
        ck_assert_uint_eq(rpc_report(&wire).own[UNIQD_RESOURCE_PINNED_BYTES], MIB);
        const unsigned contexts = _i == TEST_REAL_GPUS ? count_contexts() : 0;

        for (status = reload(GPUS("none")); strstr(status, "giving up GPU 0");)
            status = await_notice("STATUS=");
        EXPECT_WORDS(status, "no GPU: its settings say gpus = none");
        if (_i == TEST_REAL_GPUS) {
            ck_assert_uint_gt(contexts, 0);
            EVENTUALLY(count_contexts() < contexts);
        }
        const struct reply report = rpc_report(&wire);
        ck_assert(!report.own[UNIQD_RESOURCE_PINNED_BYTES] &&
                  !report.own[UNIQD_RESOURCE_GPU_BYTES]);
        EXPECT(rpc_job(&wire, count_job(resident), NO_PAYLOAD), UNIQD_E_STALE, "took back");
        EXPECT(rpc_allocate(&wire, 1, UNIQD_ON_GPU), UNIQD_E_UNAVAILABLE, "gpus = none");
        ck_assert_uint_eq(count_on(&wire, UNIQD_ON_AUTO, named, NULL), 5);
        ck_assert_uint_eq(count_on(&wire, UNIQD_ON_AUTO, shared.array, NULL), 7);
        ck_assert_uint_eq(count_of(&wire, on_cpu), 0);

        reload(GPUS("0"));
        await_notice("and GPU 0");
        EXPECT(rpc_job(&wire, count_job(resident), NO_PAYLOAD), UNIQD_E_STALE, "took back");
        EXPECT_OK(rpc_release(&wire, resident.handle));
    }
    close_and_stop(&wire);
}
END_TEST

START_TEST(its_jobs_drain_or_fail_while_the_other_gpu_serves) {
    START_SUPERVISED(GPUS("0"), SLOW_DAEMON, .drains = true);
    struct wire wire = wire_open(fixture, TEST_UNIX), other = wire_open(fixture, TEST_UNIX);
    const uniqd_job endless = endless_job(&wire);
    pause_gpus();
    const uint64_t endless_id = begin_job(&other, endless);
    const uint64_t brief_id =
        begin_job(&wire, count_job(bytes_at(endless.input.handle, 0, 16 * SLOW_SLICE_BYTES)));
    EXPECT_WORDS(reload(GPUS("1") "drain_seconds = 3\n"), "giving up GPU 0");
    resume_gpus();
    EXPECT_OK(reply_to(&wire, brief_id));
    await_notice("and GPU 1");
    const uniqd_array array = new_resident(&wire, 1, UNIQD_ON_GPU);
    EXPECT(reply_to(&other, endless_id), UNIQD_E_UNAVAILABLE, "took GPU 0 back");
    while (strstr(await_notice("STATUS="), "giving up")) continue;
    ck_assert_uint_eq(count_on(&wire, UNIQD_ON_GPU, array, NULL), 0);
    wire_close(&other);
    close_and_stop(&wire);
}
END_TEST

START_TEST(every_count_of_a_shared_scan_ends_when_the_gpu_goes) {
    enum { COUNTS = 20 };
    START_SUPERVISED(GPUS("0"), .gpus = TEST_SIMULATED_GPUS, .drains = true,
                     .arguments = {"--slice-bytes", "5242880"},
                     .environment = {"UNIQD_SIMULATED_DELAY_US=300000"});
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const uniqd_array zeros = new_resident(&wire, GIB, UNIQD_ON_GPU);
    for (unsigned i = 0; i < COUNTS; i++) begin_job(&wire, count_job(zeros));
    EVENTUALLY(rpc_list_jobs(&wire).progress >= 5 * MIB * COUNTS);
    const char *status = reload(GPUS("none") "drain_seconds = 0\n");
    for (unsigned i = 0; i < COUNTS; i++)
        EXPECT(next_reply(&wire), UNIQD_E_UNAVAILABLE, "took GPU 0 back");
    while (strstr(status, "giving up")) status = await_notice("STATUS=");
    ck_assert_uint_eq(rpc_report(&wire).own[UNIQD_RESOURCE_JOBS], 0);
    close_and_stop(&wire);
}
END_TEST

START_TEST(a_gpu_that_is_given_while_it_leaves_comes_back) {
    START_SUPERVISED(GPUS("0"), SLOW_DAEMON, .drains = true);
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const struct shared shared = new_shared(&wire, 500 * SLOW_SLICE_BYTES);
    const uint64_t in_place = begin_in_place(&wire, &shared);
    reload(GPUS("none") "drain_seconds = 0\n");
    reload(GPUS("0"));
    await_notice("and GPU 0");
    expect_pairs_merged(&shared, reply_to(&wire, in_place));
    ck_assert_uint_eq(count_on(&wire, UNIQD_ON_GPU, new_resident(&wire, 1, UNIQD_ON_GPU), NULL), 0);
    close_and_stop(&wire);
}
END_TEST

START_TEST(a_driver_that_comes_late_is_picked_up) {
    const struct path driver = path_join(test_folder().text, "driver");
    setenv("UNIQD_SIMULATED_DRIVER", driver.text, true);
    EXPECT_WORDS(START_SUPERVISED(_i ? GPUS("0") : "", .gpus = TEST_SIMULATED_GPUS),
                 "no GPU: the simulated driver is not loaded");
    struct wire wire = wire_open(fixture, TEST_UNIX);
    EXPECT(rpc_allocate(&wire, 1, UNIQD_ON_GPU), UNIQD_E_UNAVAILABLE, "not loaded");
    test_write_file(driver.text, "", 0);
    await_notice("and GPU 0");
    ck_assert_uint_eq(count_on(&wire, UNIQD_ON_GPU, new_resident(&wire, 1, UNIQD_ON_GPU), NULL), 0);
    close_and_stop(&wire);
}
END_TEST

void add_gpu_change_tests(TCase *simulated, TCase *real) {
    add_for_both_gpus(simulated, real, a_gpu_is_taken_back_and_given_again);
    tcase_add_test(simulated, its_jobs_drain_or_fail_while_the_other_gpu_serves);
    tcase_add_test(simulated, every_count_of_a_shared_scan_ends_when_the_gpu_goes);
    tcase_add_test(simulated, a_gpu_that_is_given_while_it_leaves_comes_back);
    tcase_add_loop_test(simulated, a_driver_that_comes_late_is_picked_up, 0, 2);
}
