/* A GPU's memory: scratch that waits or moves, cached copies, pinning, and other programs. */
#include <signal.h>
#include <stdio.h>

#include "tests/daemon/cases.h"
#include "tests/daemon/fixture.h"
#include "tests/daemon/rpc_named.h"
#include "tests/support/dial.h"
#include "tests/support/random.h"

static uniqd_result count_on(struct wire *wire, uniqd_place on, uniqd_array array) {
    return EXPECT_OK(rpc_job(wire, job_on(on, count_job(array)), NO_PAYLOAD)).result;
}

static uint64_t cached(struct wire *wire) { return EXPECT_OK(rpc_report(wire)).memory_cached; }

/* Counts rows of one repeated element, for which it needs about that much scratch. */
static uniqd_job job_with_scratch(uniqd_array resident, uint64_t bytes, uniqd_place on) {
    uniqd_job job = job_on(on, count_job(resident));
    job.input.stride = UNIQD_BROADCAST;
    job.row_length = MIB;
    job.input.length = 7 * bytes;
    return job;
}

enum { KEYS = 1 << 20 };

/* Keys that are all different and far apart, so that distinct must sort them, in over 16 MiB. */
static uniqd_job sort_job(struct wire *wire, uniqd_place on) {
    const struct shared shared = new_shared(wire, KEYS * sizeof(uint64_t));
    for (uint64_t i = 0; i < KEYS; i++)
        ((uint64_t *)shared.bytes)[i] = i * UINT64_C(0x9e3779b97f4a7c15);
    uniqd_array keys = new_resident(wire, shared.array.length, UNIQD_ON_GPU);
    EXPECT_OK(rpc_job(wire, copy_job(shared.array, keys), NO_PAYLOAD));
    keys.type = UNIQD_U64;
    keys.length = KEYS;
    return job_on(on, (uniqd_job){.operation = UNIQD_OP_DISTINCT, .input = keys});
}

START_TEST(sorts_that_fit_one_at_a_time_are_serialized) {
    enum { SORTS = 4 };
    struct wire wire;
    if (!OPEN_ON_GPU(&wire, "0", "gpu_memory=44M")) return;
    const uniqd_job job = sort_job(&wire, UNIQD_ON_GPU);
    const struct reply chosen = rpc_job(&wire, job_on(UNIQD_ON_AUTO, job), NO_PAYLOAD);
    ck_assert_int_eq(EXPECT_OK(chosen).result.ran_on, UNIQD_ON_GPU);
    for (int i = 0; i < SORTS; i++) send_job(&wire, job, NO_PAYLOAD);
    for (int i = 0; i < SORTS; i++) {
        const uniqd_result result = EXPECT_OK(next_reply(&wire)).result;
        ck_assert(result.count == KEYS && result.ran_on == UNIQD_ON_GPU);
    }
    close_and_stop(&wire);
}
END_TEST

START_TEST(a_sort_that_cannot_fit_needs_the_cpu) {
    struct wire wire;
    if (!OPEN_ON_GPU(&wire, "0", "gpu_memory=20M")) return;
    uniqd_job job = sort_job(&wire, UNIQD_ON_GPU);
    EXPECT(rpc_job(&wire, job, NO_PAYLOAD), UNIQD_E_LIMIT, "(user_gpu_memory)");
    job.on = UNIQD_ON_AUTO;
    const uniqd_result result = EXPECT_OK(rpc_job(&wire, job, NO_PAYLOAD)).result;
    ck_assert(result.count == KEYS && result.ran_on == UNIQD_ON_CPU);
    close_and_stop(&wire);
}
END_TEST

START_TEST(scratch_and_arrays_evict_copies) {
    struct wire wire;
    if (!OPEN_ON_GPU(&wire, "0", "gpu_memory=44M")) return;
    store_ones(&wire, "a", false, 20 * MIB, 3);
    const uniqd_array named = named_array(&wire, "a");
    const uniqd_job sort = sort_job(&wire, UNIQD_ON_GPU);
    ck_assert_uint_eq(count_on(&wire, UNIQD_ON_GPU, named).count, 3);
    ck_assert_uint_eq(cached(&wire), 20 * MIB);
    ck_assert_uint_eq(EXPECT_OK(rpc_job(&wire, sort, NO_PAYLOAD)).result.count, KEYS);
    ck_assert_uint_eq(cached(&wire), 0);

    ck_assert_uint_eq(count_on(&wire, UNIQD_ON_GPU, named).count, 3);
    EXPECT(rpc_allocate(&wire, 40 * MIB, UNIQD_ON_GPU), UNIQD_E_LIMIT, "GPU memory");
    ck_assert_uint_eq(cached(&wire), 20 * MIB);
    new_resident(&wire, 20 * MIB, UNIQD_ON_GPU);
    const uniqd_result streamed = count_on(&wire, UNIQD_ON_GPU, named);
    ck_assert(streamed.count == 3 && streamed.ran_on == UNIQD_ON_GPU && !cached(&wire));
    close_and_stop(&wire);
}
END_TEST

/* The sizes tell which copies are there. */
START_TEST(the_least_recently_used_copy_goes_first) {
    struct wire wire;
    if (!OPEN_ON_GPU(&wire, "0", "user_gpu_memory=12M")) return;
    const char *const names[] = {"3", "4", "6"};
    uniqd_array arrays[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        store_ones(&wire, names[i], false, (uint64_t)(*names[i] - '0') * MIB, i);
        arrays[i] = named_array(&wire, names[i]);
    }
    static const struct {
        size_t array;
        uint64_t cached_mib;
    } uses[] = {{0, 3}, {1, 7}, {0, 7}, {2, 9}, {1, 10}};
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        ck_assert_uint_eq(count_on(&wire, UNIQD_ON_GPU, arrays[uses[i].array]).count,
                          uses[i].array);
        ck_assert_uint_eq(cached(&wire), uses[i].cached_mib * MIB);
    }
    EXPECT_OK(rpc_remove(&wire, "6"));
    ck_assert_uint_eq(cached(&wire), 4 * MIB);
    close_and_stop(&wire);
}
END_TEST

START_TEST(auto_loads_an_array_that_is_used_again) {
    struct wire wire;
    if (!OPEN_ON_GPU(&wire, "0", "gpu_memory=1G")) return;
    store_ones(&wire, "a", false, 80 * MIB, 5);
    const uniqd_array named = named_array(&wire, "a");
    ck_assert_uint_eq(count_of(&wire, named), 5);
    ck_assert_uint_eq(cached(&wire), 0);
    ck_assert_uint_eq(count_of(&wire, named), 5);
    ck_assert_uint_eq(cached(&wire), 80 * MIB);
    EVENTUALLY(count_on(&wire, UNIQD_ON_AUTO, named).ran_on == UNIQD_ON_GPU);
    ck_assert_uint_eq(count_of(&wire, named), 5);
    ck_assert_uint_eq(count_on(&wire, UNIQD_ON_CPU, named).count, 5);
    close_and_stop(&wire);
}
END_TEST

START_TEST(one_gpu_can_stand_for_two_devices) {
    enum { JOBS = 8 };
    struct wire wire;
    if (!OPEN_ON_GPU(&wire, "0,0", "gpu_memory=10M")) return;
    store_ones(&wire, "a", false, 6 * MIB, 1);
    store_ones(&wire, "b", false, 6 * MIB, 2);
    const uniqd_array a = named_array(&wire, "a"), b = named_array(&wire, "b");
    const struct reply before = rpc_report(&wire);
    for (int i = 0; i < JOBS; i++) send_job(&wire, job_on(UNIQD_ON_GPU, count_job(a)), NO_PAYLOAD);
    for (int i = 0; i < JOBS; i++) ck_assert_uint_eq(EXPECT_OK(next_reply(&wire)).result.count, 1);
    ck_assert_uint_eq(count_on(&wire, UNIQD_ON_GPU, b).count, 2);
    const struct reply after = rpc_report(&wire);
    ck_assert_uint_eq(after.memory_cached, 12 * MIB);
    ck_assert_uint_eq(after.jobs_done[1] - before.jobs_done[1], JOBS);
    ck_assert_uint_eq(after.jobs_done[2] - before.jobs_done[2], 1);
    const uniqd_job across =
        job_on(UNIQD_ON_GPU, (uniqd_job){.operation = UNIQD_OP_MISMATCH, a, b});
    ck_assert_uint_eq(EXPECT_OK(rpc_job(&wire, across, NO_PAYLOAD)).result.index, 6 * MIB - 2);
    close_and_stop(&wire);
}
END_TEST

START_TEST(host_data_streams_pinned_or_not) {
    struct wire wire;
    if (!OPEN_ON_GPU(&wire, "0", "gpu_memory=8M", "--limit", "user_pinned_memory=40M")) return;
    struct shared arrays[2];
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        arrays[i] = new_shared(&wire, 32 * MIB);
        for (size_t at = i; at < 32 * MIB; at += MIB) arrays[i].bytes[at] = 1;
        ck_assert_uint_eq(count_on(&wire, UNIQD_ON_GPU, arrays[i].array).count, 32);
        ck_assert_uint_eq(rpc_report(&wire).own[UNIQD_RESOURCE_PINNED_BYTES], 32 * MIB);
    }
    EXPECT_OK(rpc_release(&wire, arrays[0].array.handle));
    EVENTUALLY(rpc_report(&wire).own[UNIQD_RESOURCE_PINNED_BYTES] == 0);
    close_and_stop(&wire);
}
END_TEST

START_TEST(nothing_is_taken_from_the_headroom) {
    struct wire wire;
    if (!OPEN_ON_GPU(&wire, "0", "gpu_headroom=100%")) return;
    EXPECT(rpc_allocate(&wire, 256 * MIB, UNIQD_ON_GPU), UNIQD_E_NOMEM, "(gpu_headroom)");
    new_resident(&wire, 256 * MIB, UNIQD_ON_AUTO);
    const struct reply report = rpc_report(&wire);
    ck_assert(report.own[UNIQD_RESOURCE_HOST_BYTES] == 256 * MIB &&
              !report.own[UNIQD_RESOURCE_GPU_BYTES]);
    const struct shared shared = new_shared(&wire, 4 * KIB);
    fill_with_pairs(&shared);
    const uniqd_job in_place = unique_job(shared.array, shared.array);
    const struct reply refused = rpc_job(&wire, job_on(UNIQD_ON_GPU, in_place), NO_PAYLOAD);
    /* A real GPU's pool may have had a free staging buffer. */
    if (_i == TEST_SIMULATED_GPUS) {
        ck_assert_ptr_null(strstr(EXPECT(refused, UNIQD_E_NOMEM, "headroom").message, "undefined"));
        expect_pairs_merged(&shared, rpc_job(&wire, in_place, NO_PAYLOAD));
    }
    close_and_stop(&wire);
}
END_TEST

/* Everything that can wait for memory, or be waited for, at once and from two users. */
START_TEST(contention_for_memory_ends_with_right_answers) {
    enum { ROUNDS = 6, JOBS = 12, NAMES = 3, BYTES = 9 * MIB };
    struct wire owner;
    if (!OPEN_ON_GPU(&owner, "0", "gpu_memory=24M")) return;
    struct wire wires[] = {wire_open(fixture, TEST_UNIX), wire_open(fixture, TEST_TCP)};
    wires[1].token = TEST_OTHER_TOKEN;
    static const char *const names[NAMES] = {"0", "1", "2"};
    char full_names[NAMES][32];
    uniqd_array arrays[NAMES];
    for (size_t i = 0; i < NAMES; i++) {
        store_ones(&owner, names[i], true, BYTES, 5);
        snprintf(full_names[i], sizeof full_names[i], "%u/%zu", getuid(), i);
        arrays[i] = named_array(&owner, full_names[i]);
    }
    struct rng rng = rng_for(0);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < 2 * JOBS; i++) {
            uniqd_job job = job_on(rng_below(&rng, 2) ? UNIQD_ON_GPU : UNIQD_ON_AUTO,
                                   count_job(arrays[rng_below(&rng, NAMES)]));
            if (rng_below(&rng, 2)) job.row_length = KIB; /* which takes scratch */
            if (!rng_below(&rng, 4)) job.timeout_us = 1 + rng_below(&rng, 20000);
            send_job(&wires[i % 2], job, NO_PAYLOAD);
        }
        store_ones(&owner, names[rng_below(&rng, NAMES)], true, BYTES, 5);
        EXPECT_OK(rpc_release(&owner, new_resident(&owner, 20 * MIB, UNIQD_ON_GPU).handle));
        for (int i = 0; i < 2 * JOBS; i++) {
            const struct reply reply = next_reply(&wires[i % 2]);
            /* While the owner's array exists, no waiting could free memory for scratch. */
            if (reply.status == UNIQD_E_LIMIT) EXPECT(reply, UNIQD_E_LIMIT, "scratch");
            else if (reply.status != UNIQD_E_DEADLINE)
                ck_assert_uint_eq(EXPECT_OK(reply).result.count, 5);
        }
    }
    for (size_t i = 0; i < NAMES; i++) EXPECT_OK(rpc_remove(&owner, names[i]));
    EVENTUALLY(rpc_report(&owner).memory_used == 0);
    wire_close(&wires[0]);
    wire_close(&wires[1]);
    close_and_stop(&owner);
}
END_TEST

static struct dial taken_mib;

/* A simulated GPU of 256 MiB, whose last 100 are left alone. */
static struct wire open_contended_gpu(const char *idle) {
    const char *setting = dial_open(&taken_mib, "UNIQD_SIMULATED_TAKEN");
    fixture =
        TEST_DAEMON(.gpus = TEST_SIMULATED_GPUS,
                    .arguments = {"--gpus", "0", "--limit", "gpu_headroom=100M", "--limit", idle},
                    .environment = {"UNIQD_SIMULATED_MEMORY_MIB=256", setting});
    return wire_open(fixture, TEST_UNIX);
}

START_TEST(other_programs_memory_costs_copies_first_and_then_the_gpu) {
    struct wire wire = open_contended_gpu("idle_seconds=300");
    EXPECT(rpc_allocate(&wire, 65 * MIB, UNIQD_ON_GPU), UNIQD_E_LIMIT, "GPU memory");
    store_ones(&wire, "a", false, 20 * MIB, 3);
    uniqd_job sort = sort_job(&wire, UNIQD_ON_GPU);
    ck_assert_uint_eq(count_on(&wire, UNIQD_ON_GPU, named_array(&wire, "a")).count, 3);
    dial_set(&taken_mib, 120);
    ck_assert_uint_eq(EXPECT_OK(rpc_job(&wire, sort, NO_PAYLOAD)).result.count, KEYS);
    ck_assert_uint_eq(cached(&wire), 0);
    dial_set(&taken_mib, 140);
    EXPECT(rpc_job(&wire, sort, NO_PAYLOAD), UNIQD_E_NOMEM, "(gpu_headroom)");
    sort.on = UNIQD_ON_AUTO;
    const uniqd_result result = EXPECT_OK(rpc_job(&wire, sort, NO_PAYLOAD)).result;
    ck_assert(result.count == KEYS && result.ran_on == UNIQD_ON_CPU);
    close_and_stop(&wire);
}
END_TEST

START_TEST(staging_buffers_and_copies_go_back_when_idle) {
    struct wire wire = open_contended_gpu("idle_seconds=0");
    store_ones(&wire, "a", false, 2 * MIB, 3);
    ck_assert_uint_eq(count_on(&wire, UNIQD_ON_GPU, named_array(&wire, "a")).count, 3);
    ck_assert_uint_eq(count_on(&wire, UNIQD_ON_GPU, new_shared(&wire, 1).array).count, 0);
    EVENTUALLY(cached(&wire) == 0);
    /* The array then fits only if there is no staging buffer. */
    dial_set(&taken_mib, 150);
    EVENTUALLY(rpc_allocate(&wire, 6 * MIB, UNIQD_ON_GPU).status == UNIQD_OK);
    close_and_stop(&wire);
}
END_TEST

START_TEST(whoever_waits_for_memory_can_give_up_or_be_stopped) {
    fixture =
        TEST_DAEMON(.gpus = TEST_SIMULATED_GPUS, .environment = {"UNIQD_SIMULATED_DELAY_US=2000"},
                    .arguments = {"--gpus", "0", "--slice-bytes", "4096", "--limit",
                                  "user_gpu_memory=32M"});
    struct wire wire = wire_open(fixture, TEST_UNIX), observer = wire_open(fixture, TEST_UNIX);
    uniqd_job job = job_with_scratch(new_resident(&wire, 1, UNIQD_ON_GPU), 20 * MIB, UNIQD_ON_GPU);
    const uint64_t holder = send_job(&wire, job, NO_PAYLOAD);
    job.timeout_us = 20000;
    EXPECT(rpc_job(&wire, job, NO_PAYLOAD), UNIQD_E_DEADLINE, "");

    const uint64_t first = send_allocate(&observer, 20 * MIB, UNIQD_ON_GPU);
    EXPECT_OK(rpc_hello(&observer));
    send_cancel(&wire, holder);
    EXPECT_OK(rpc_release(&observer, EXPECT_OK(reply_to(&observer, first)).handle));

    job.timeout_us = 0;
    send_job(&observer, job, NO_PAYLOAD);
    EVENTUALLY(rpc_report(&observer).memory_used > 16 * MIB);
    send_job(&observer, job, NO_PAYLOAD);
    send_allocate(&observer, 20 * MIB, UNIQD_ON_GPU);
    EXPECT_OK(rpc_hello(&observer));
    ck_assert_int_eq(test_daemon_end(fixture, SIGTERM), 0);
    for (int i = 0; i < 3; i++) EXPECT(next_reply(&observer), UNIQD_E_UNAVAILABLE, "stopping");
    wire_close(&observer);
    close_and_stop(&wire);
}
END_TEST

void add_gpu_memory_tests(Suite *suite, TCase *real) {
    TCase *tcase = test_case(suite, "gpu-memory");
    add_for_both_gpus(tcase, real, sorts_that_fit_one_at_a_time_are_serialized);
    add_for_both_gpus(tcase, real, a_sort_that_cannot_fit_needs_the_cpu);
    add_for_both_gpus(tcase, real, scratch_and_arrays_evict_copies);
    add_for_both_gpus(tcase, real, the_least_recently_used_copy_goes_first);
    add_for_both_gpus(tcase, real, auto_loads_an_array_that_is_used_again);
    add_for_both_gpus(tcase, real, one_gpu_can_stand_for_two_devices);
    add_for_both_gpus(tcase, real, host_data_streams_pinned_or_not);
    add_for_both_gpus(tcase, real, nothing_is_taken_from_the_headroom);
    add_for_both_gpus(tcase, real, contention_for_memory_ends_with_right_answers);
    tcase_add_test(tcase, other_programs_memory_costs_copies_first_and_then_the_gpu);
    tcase_add_test(tcase, staging_buffers_and_copies_go_back_when_idle);
    tcase_add_test(tcase, whoever_waits_for_memory_can_give_up_or_be_stopped);
}
