/* An idle daemon gives its contexts back, and takes them again on demand. */
#include <signal.h>

#include "tests/daemon/rpc_named.h"
#include "tests/service/cases.h"
#include "tests/service/gpus.h"

#define IDLE_AFTER(seconds) "[daemon]\ngpus = 0\n[limits]\nidle_seconds = " #seconds "\n"
#define SLOW_TO_OPEN .gpus = TEST_SIMULATED_GPUS, .environment = {"UNIQD_SIMULATED_OPEN_US=700000"}
#define RELEASED "no context while idle on GPU 0"

enum { SEVERAL_CHECKS_US = 400000 };

static bool is_released(struct wire *wire) { return rpc_report(wire).released_gpus; }

/* A GPU would end it sooner. */
static uniqd_job long_job(struct wire *wire) {
    const struct shared shared = new_shared(wire, MIB);
    for (size_t i = 0; i < MIB; i++) shared.bytes[i] = (uint8_t)(i * i >> 3);
    uniqd_job job = count_job(shared.array);
    job.predicate.text = "x % 3 + x % 5 + x % 7 + x % 11 + x % 13 + x % 17 + x % 19 > 999";
    return job;
}

START_TEST(the_context_goes_with_all_that_it_held_and_comes_back) {
    const char *status = START_SUPERVISED(IDLE_AFTER(300), .gpus = _i);
    if (skips_without_gpu(_i, status)) return;
    struct wire wire = wire_open(fixture, TEST_UNIX);
    store_ones(&wire, "kept", false, 64 * KIB, 5);
    const uniqd_array named = named_array(&wire, "kept");
    const struct shared shared = new_shared(&wire, MIB);
    memset(shared.bytes, 1, 7);
    for (int round = 0; round < 2; round++) {
        ck_assert_uint_eq(count_on(&wire, UNIQD_ON_GPU, named, NULL), 5);
        ck_assert_uint_eq(count_on(&wire, UNIQD_ON_GPU, shared.array, "x % 3 == 1"), 7);
        struct reply report = rpc_report(&wire);
        ck_assert(report.own[UNIQD_RESOURCE_PINNED_BYTES] == MIB && report.memory_cached);
        ck_assert(metrics_have(&wire, "uniqd_device_open{device=\"gpu0\"} 1"));
        const unsigned contexts = _i == TEST_REAL_GPUS ? count_contexts() : 0;

        reload(IDLE_AFTER(0));
        await_notice(RELEASED);
        if (_i == TEST_REAL_GPUS) {
            ck_assert_uint_gt(contexts, 0);
            EVENTUALLY(count_contexts() < contexts);
        }
        report = rpc_report(&wire);
        ck_assert(report.released_gpus && !report.own[UNIQD_RESOURCE_PINNED_BYTES] &&
                  !report.own[UNIQD_RESOURCE_GPU_BYTES]);
        ck_assert(metrics_have(&wire, "uniqd_device_open{device=\"gpu0\"} 0"));
        ck_assert_uint_eq(count_on(&wire, UNIQD_ON_AUTO, named, NULL), 5);
        EXPECT_WORDS(reload(IDLE_AFTER(300)), RELEASED);
    }
    close_and_stop(&wire);
}
END_TEST

START_TEST(a_resident_array_keeps_it) {
    START_SUPERVISED(IDLE_AFTER(0), .gpus = TEST_SIMULATED_GPUS);
    await_notice(RELEASED);
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const uniqd_array array = new_resident(&wire, 1, UNIQD_ON_AUTO);
    usleep(SEVERAL_CHECKS_US);
    ck_assert(!is_released(&wire) && rpc_report(&wire).own[UNIQD_RESOURCE_GPU_BYTES]);
    EXPECT_OK(rpc_release(&wire, array.handle));
    EVENTUALLY(is_released(&wire));
    close_and_stop(&wire);
}
END_TEST

START_TEST(auto_answers_meanwhile_and_gpu_waits_in_order) {
    START_SUPERVISED(IDLE_AFTER(0), SLOW_TO_OPEN);
    await_notice(RELEASED);
    reload(IDLE_AFTER(300));
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const uniqd_job job = long_job(&wire);
    ck_assert_int_eq(EXPECT_OK(rpc_job(&wire, job, NO_PAYLOAD)).result.ran_on, UNIQD_ON_CPU);
    EVENTUALLY(!is_released(&wire));

    reload(IDLE_AFTER(0));
    await_notice(RELEASED);
    const struct shared shared = new_shared(&wire, 8);
    memset(shared.bytes, 1, 4);
    uniqd_job merge = job_on(UNIQD_ON_GPU, unique_job(shared.array, shared.array));
    merge.timeout_us = 1000;
    EXPECT(rpc_job(&wire, merge, NO_PAYLOAD), UNIQD_E_DEADLINE, "");
    merge.timeout_us = 0;
    const uint64_t writer = send_job(&wire, merge, NO_PAYLOAD);
    const uint64_t reader =
        send_job(&wire, count_job(bytes_at(shared.array.handle, 0, 2)), NO_PAYLOAD);
    ck_assert_int_eq(EXPECT_OK(reply_to(&wire, writer)).result.ran_on, UNIQD_ON_GPU);
    ck_assert_uint_eq(EXPECT_OK(reply_to(&wire, reader)).result.count, 1);
    close_and_stop(&wire);
}
END_TEST

START_TEST(a_full_card_refuses_gpu_until_it_has_room) {
    struct dial taken;
    START_SUPERVISED(IDLE_AFTER(0), .gpus = TEST_SIMULATED_GPUS,
                     .environment = {dial_open(&taken, "UNIQD_SIMULATED_TAKEN")});
    await_notice(RELEASED);
    dial_set(&taken, 32 * 1024);
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const uniqd_job job = job_on(UNIQD_ON_GPU, count_job(new_resident(&wire, 1, UNIQD_ON_AUTO)));
    EXPECT(rpc_job(&wire, job, NO_PAYLOAD), UNIQD_E_NOMEM, "cannot take it again");
    EXPECT(rpc_allocate(&wire, 1, UNIQD_ON_GPU), UNIQD_E_NOMEM, "no memory for a context");
    dial_set(&taken, 0);
    ck_assert_int_eq(EXPECT_OK(rpc_job(&wire, job, NO_PAYLOAD)).result.ran_on, UNIQD_ON_GPU);
    close_and_stop(&wire);
}
END_TEST

START_TEST(it_can_be_taken_back_or_stopped_with_no_context) {
    START_SUPERVISED(IDLE_AFTER(0), SLOW_TO_OPEN);
    await_notice(RELEASED);
    reload("[daemon]\ngpus = none\n");
    EVENTUALLY(test_daemon_logged(fixture, "gpu 0 is given up"));
    reload(IDLE_AFTER(0));
    await_notice(RELEASED);
    struct wire wire = wire_open(fixture, TEST_UNIX);
    send_allocate(&wire, 1, UNIQD_ON_GPU);
    begin_job(&wire, job_on(UNIQD_ON_GPU, count_job(bytes_at(0, 0, 0))));
    ck_assert_int_eq(test_daemon_end(fixture, SIGTERM), 0);
    for (int i = 0; i < 2; i++) EXPECT(next_reply(&wire), UNIQD_E_UNAVAILABLE, "stopping");
    close_and_stop(&wire);
}
END_TEST

void add_idle_gpu_tests(TCase *simulated, TCase *real) {
    add_for_both_gpus(simulated, real, the_context_goes_with_all_that_it_held_and_comes_back);
    tcase_add_test(simulated, a_resident_array_keeps_it);
    tcase_add_test(simulated, auto_answers_meanwhile_and_gpu_waits_in_order);
    tcase_add_test(simulated, a_full_card_refuses_gpu_until_it_has_room);
    tcase_add_test(simulated, it_can_be_taken_back_or_stopped_with_no_context);
}
