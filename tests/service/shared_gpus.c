/* A GPU that other programs use: noticing them, answering from the host, the cap, and MPS. */
#include <stdio.h>

#include "tests/bench/mps.h"
#include "tests/daemon/rpc_named.h"
#include "tests/service/cases.h"
#include "tests/service/gpus.h"
#include "tests/support/random.h"

#define SHARE(percent) "[daemon]\ngpus = 0\ngpu_share = " percent "\n"

enum { BYTES = 16 * KIB };

static struct dial busy;

static const char *with_nvml(void) {
    static char setting[PATH_MAX + 32];
    snprintf(setting, sizeof setting, "LD_LIBRARY_PATH=%s",
             test_build_path("tests/fake-nvml").text);
    return setting;
}

#define OPEN_BESIDE_OTHERS(config, ...)                                                            \
    (START_SUPERVISED(config, .gpus = TEST_SIMULATED_GPUS,                                         \
                      .environment = {dial_open(&busy, "UNIQD_SIMULATED_BUSY"), __VA_ARGS__}),     \
     wire_open(fixture, TEST_UNIX))

static bool is_shared(struct wire *wire) { return rpc_report(wire).shared_gpus; }

static void make_others_busy(struct wire *wire) {
    dial_set(&busy, 95);
    EVENTUALLY(is_shared(wire));
}

static uniqd_result run_auto(struct wire *wire, uniqd_array array) {
    return EXPECT_OK(rpc_job(wire, count_job(array), NO_PAYLOAD)).result;
}

START_TEST(auto_leaves_a_busy_card_but_not_one_with_an_idle_context) {
    struct wire wire = OPEN_BESIDE_OTHERS(SHARE("5%"), with_nvml());
    const uniqd_array small = new_resident(&wire, BYTES, UNIQD_ON_GPU);
    const uniqd_array other = new_resident(&wire, BYTES, UNIQD_ON_GPU);
    store_ones(&wire, "a", false, BYTES, 3);
    const uniqd_array named = named_array(&wire, "a");
    ck_assert_uint_eq(count_on(&wire, UNIQD_ON_GPU, named, NULL), 3);
    usleep(600000); /* for a few samples */
    ck_assert(!is_shared(&wire) && run_auto(&wire, small).ran_on == UNIQD_ON_GPU);

    make_others_busy(&wire);
    ck_assert(metrics_have(&wire, "uniqd_device_shared{device=\"gpu0\"} 1"));
    const uniqd_result from_file = run_auto(&wire, named);
    ck_assert(from_file.ran_on == UNIQD_ON_CPU && from_file.count == 3);
    const struct reply before = rpc_report(&wire);
    ck_assert_int_eq(run_auto(&wire, small).ran_on, UNIQD_ON_CPU);
    ck_assert_int_eq(run_auto(&wire, small).ran_on, UNIQD_ON_CPU);
    ck_assert(metrics_have(&wire, "uniqd_cache_loads_total{device=\"cpu\"} 1\n"));
    ck_assert(metrics_have(&wire, "uniqd_cache_reads_total{device=\"cpu\"} 2\n"));
    const uint64_t host_bytes = before.own[UNIQD_RESOURCE_HOST_BYTES];
    ck_assert_uint_eq(rpc_report(&wire).own[UNIQD_RESOURCE_HOST_BYTES], host_bytes + BYTES);
    EXPECT_OK(rpc_release(&wire, small.handle));
    ck_assert_uint_eq(rpc_report(&wire).own[UNIQD_RESOURCE_HOST_BYTES], host_bytes);

    dial_set(&busy, 0);
    EVENTUALLY(!is_shared(&wire));
    ck_assert_int_eq(run_auto(&wire, other).ran_on, UNIQD_ON_GPU);
    close_and_stop(&wire);
}
END_TEST

START_TEST(late_steps_give_others_away_without_nvml) {
    struct wire wire = OPEN_BESIDE_OTHERS(SHARE("5%"), "UNIQD_SIMULATED_DELAY_US=2000");
    const uniqd_array small = new_resident(&wire, BYTES, UNIQD_ON_GPU);
    for (int i = 0; i < 10; i++) ck_assert_int_eq(run_auto(&wire, small).ran_on, UNIQD_ON_GPU);
    dial_set(&busy, 95);
    EVENTUALLY(run_auto(&wire, small).ran_on == UNIQD_ON_CPU);
    close_and_stop(&wire);
}
END_TEST

/* Requests are sent ahead, so loads, reads, writes and cancels overlap. */
START_TEST(a_host_copy_follows_every_write) {
    enum { ROUNDS = 30, AHEAD = 12, PART = 64 };
    struct wire wire = OPEN_BESIDE_OTHERS(SHARE("100%"), with_nvml());
    make_others_busy(&wire);
    const uniqd_array array = new_resident(&wire, BYTES, UNIQD_ON_GPU);
    const uniqd_array part = bytes_at(array.handle, PART, PART);
    struct rng rng = rng_for(0);
    uint64_t ones = 0, on_cpu = 0;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t first = 0, want[AHEAD];
        for (unsigned i = 0; i < AHEAD; i++) {
            uint8_t bytes[PART] = {0};
            uniqd_job job = count_job(array);
            want[i] = ones;
            if (rng_below(&rng, 3) == 0) {
                memset(bytes, 1, ones = rng_below(&rng, PART + 1));
                job = copy_job(bytes_at(0, 0, PART), part);
                want[i] = PART;
            } else if (rng_below(&rng, 4) == 0) {
                job.timeout_us = 1 + rng_below(&rng, 200);
            }
            const uint64_t id = send_job(&wire, job, PAYLOAD(bytes));
            if (!i) first = id;
        }
        for (unsigned i = 0; i < AHEAD; i++) {
            const struct reply reply = next_reply(&wire);
            if (reply.status == UNIQD_E_DEADLINE) continue;
            ck_assert_uint_eq(EXPECT_OK(reply).result.count, want[reply.id - first]);
            on_cpu += reply.result.ran_on == UNIQD_ON_CPU;
        }
    }
    ck_assert_uint_gt(on_cpu, ROUNDS);

    /* A kernel's write, where the others were transfers. */
    const uniqd_array ones_elsewhere = new_resident(&wire, PART, UNIQD_ON_GPU);
    uint8_t rising[PART];
    for (unsigned i = 0; i < PART; i++) rising[i] = (uint8_t)(i + 1);
    EXPECT_OK(rpc_job(&wire, copy_job(bytes_at(0, 0, PART), ones_elsewhere), PAYLOAD(rising)));
    ck_assert_uint_eq(run_auto(&wire, array).count, ones);
    EXPECT_OK(rpc_job(
        &wire, job_on(UNIQD_ON_GPU, unique_job(ones_elsewhere, bytes_at(array.handle, 0, PART))),
        NO_PAYLOAD));
    ck_assert_uint_eq(run_auto(&wire, array).count, ones + PART);
    close_and_stop(&wire);
}
END_TEST

START_TEST(with_no_host_memory_to_spare_the_cpu_reads_the_gpu) {
    struct wire wire =
        OPEN_BESIDE_OTHERS(SHARE("5%") "[limits]\nuser_host_memory = 8K\n", with_nvml());
    make_others_busy(&wire);
    ck_assert_int_eq(run_auto(&wire, new_resident(&wire, BYTES, UNIQD_ON_GPU)).ran_on,
                     UNIQD_ON_CPU);
    ck_assert_uint_eq(rpc_report(&wire).memory_cached, 0);
    close_and_stop(&wire);
}
END_TEST

/* The second row is under MPS. At 1%, a few steps' time has to be paid for with seconds. */
START_TEST(the_cap_holds_kernels_back_until_a_reload_lifts_it) {
    enum { SLICES = 1000, MOST_PER_SECOND = 100 }; /* a tenth of what there is time for */
    struct wire wire =
        OPEN_BESIDE_OTHERS(SHARE("1%") "slice_bytes = 4096\n", with_nvml(),
                           "UNIQD_SIMULATED_DELAY_US=1000", _i ? "UNIQD_SIMULATED_MPS=1" : NULL);
    struct wire other = wire_open(fixture, TEST_UNIX);
    const uniqd_array array = new_resident(&wire, SLICES * 4096, UNIQD_ON_GPU);
    make_others_busy(&wire);
    const uniqd_job job = {.operation = UNIQD_OP_FIND, .input = array, .on = UNIQD_ON_GPU};
    const uint64_t start_us = now_us(), id = begin_job(&wire, job);
    EVENTUALLY(rpc_list_jobs(&other).progress > 0);
    usleep(1000000);
    const struct reply jobs = rpc_list_jobs(&other);
    ck_assert_uint_eq(jobs.listed, 1);
    ck_assert_uint_lt(jobs.progress / 4096, (now_us() - start_us) * MOST_PER_SECOND / 1000000);
    EXPECT_WORDS(reload(SHARE("0%")), "the last reload failed");
    ck_assert(test_daemon_logged(fixture, "gpu_share takes a whole percentage from 1% to 100%"));
    reload(SHARE("100%") "slice_bytes = 4096\n");
    EXPECT_OK(reply_to(&wire, id));
    wire_close(&other);
    close_and_stop(&wire);
}
END_TEST

START_TEST(an_integrated_gpu_goes_by_the_available_memory) {
    struct dial taken;
    const char *setting = dial_open(&taken, "UNIQD_SIMULATED_TAKEN");
    dial_set(&taken, 32 * 1024 - 10); /* by the page cache, on the integrated one */
    START_SUPERVISED(SHARE("5%") "[limits]\ngpu_headroom = 20M\n", .gpus = TEST_SIMULATED_GPUS,
                     .environment = {setting, _i ? "UNIQD_SIMULATED_INTEGRATED=1" : NULL});
    struct wire wire = wire_open(fixture, TEST_UNIX);
    EXPECT(rpc_allocate(&wire, MIB, UNIQD_ON_GPU), _i ? UNIQD_OK : UNIQD_E_NOMEM, "");
    reload(SHARE("5%") "[limits]\ngpu_headroom = 100T\n");
    EXPECT(rpc_allocate(&wire, MIB, UNIQD_ON_GPU), UNIQD_E_NOMEM, "(gpu_headroom)");
    close_and_stop(&wire);
}
END_TEST

static void run_under(const struct mps *mps) {
    mps_join(mps);
    if (skips_without_gpu(TEST_REAL_GPUS, START_SUPERVISED(SHARE("5%"), .gpus = TEST_REAL_GPUS)))
        return;
    ck_assert(test_daemon_logged(fixture, ", under MPS"));
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const struct shared shared = new_shared(&wire, MIB);
    memset(shared.bytes, 1, 7);
    const uniqd_array resident = new_resident(&wire, MIB, UNIQD_ON_GPU);
    EXPECT_OK(rpc_job(&wire, copy_job(shared.array, resident), NO_PAYLOAD));
    ck_assert_uint_eq(count_on(&wire, UNIQD_ON_GPU, resident, "x % 3 == 1"), 7);
    for (int i = 0; i < 100; i++) /* enough for a persistent kernel */
        ck_assert_uint_eq(count_on(&wire, UNIQD_ON_GPU, bytes_at(resident.handle, 0, BYTES), NULL),
                          7);
    EXPECT_OK(rpc_release(&wire, resident.handle));
    reload(SHARE("5%") "[limits]\nidle_seconds = 0\n");
    await_notice("no context while idle");
    ck_assert_uint_eq(count_on(&wire, UNIQD_ON_GPU, shared.array, NULL), 7);
    close_and_stop(&wire);
    ck_assert_int_eq(mps_check_used(mps, NULL), UNIQD_OK);
}

START_TEST(jobs_run_under_mps) {
    struct mps mps;
    uniqd_error error;
    if (mps_start(&mps, test_folder().text, &error) == UNIQD_OK) run_under(&mps);
    else test_skip("%s", error.message);
    mps_stop(&mps);
}
END_TEST

void add_shared_gpu_tests(TCase *simulated, TCase *real) {
    tcase_add_test(simulated, auto_leaves_a_busy_card_but_not_one_with_an_idle_context);
    tcase_add_test(simulated, late_steps_give_others_away_without_nvml);
    tcase_add_test(simulated, a_host_copy_follows_every_write);
    tcase_add_test(simulated, with_no_host_memory_to_spare_the_cpu_reads_the_gpu);
    tcase_add_loop_test(simulated, the_cap_holds_kernels_back_until_a_reload_lifts_it, 0, 2);
    tcase_add_loop_test(simulated, an_integrated_gpu_goes_by_the_available_memory, 0, 2);
    tcase_add_test(real, jobs_run_under_mps);
}
