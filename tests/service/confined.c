/* The daemon under the system unit's system-call filter; see confine.c. */
#include "tests/daemon/rpc_named.h"
#include "tests/service/cases.h"
#include "tests/service/gpus.h"

#define IDLE_AFTER(seconds) "[daemon]\ngpus = 0\n[limits]\nidle_seconds = " #seconds "\n"

static void run_jobs_on_the_gpu(struct wire *wire, const char *expression) {
    const struct shared shared = new_shared(wire, MIB);
    for (size_t i = 0; i < MIB; i++) shared.bytes[i] = (uint8_t)(i / 2);
    const uniqd_array resident = new_resident(wire, MIB, UNIQD_ON_GPU);
    EXPECT_OK(rpc_job(wire, copy_job(shared.array, resident), NO_PAYLOAD));
    ck_assert_uint_eq(count_on(wire, UNIQD_ON_GPU, shared.array, NULL), MIB / 256 * 255);
    ck_assert_uint_eq(count_on(wire, UNIQD_ON_GPU, resident, expression), MIB / 256 * 85);
    ck_assert_uint_eq(count_on(wire, UNIQD_ON_GPU, named_array(wire, "kept"), NULL), 5);

    const uniqd_job distinct = {.operation = UNIQD_OP_DISTINCT, .input = resident};
    ck_assert_uint_eq(
        EXPECT_OK(rpc_job(wire, job_on(UNIQD_ON_GPU, distinct), NO_PAYLOAD)).result.count, 256);
    const uniqd_job merge = job_on(UNIQD_ON_GPU, unique_job(resident, resident));
    ck_assert_uint_eq(EXPECT_OK(rpc_job(wire, merge, NO_PAYLOAD)).result.count, MIB / 2);
    EXPECT_OK(rpc_release(wire, resident.handle));
}

START_TEST(jobs_compiles_and_reloads_need_nothing_that_the_unit_forbids) {
    if (access(test_build_path("tests/confine").text, X_OK) != 0) {
        test_skip("this build has no filter: it had no systemd-analyze, or has a sanitizer");
        return;
    }
    /* The wrapper's path is split at blanks. */
    ck_assert_int_eq(chdir(test_build_path("tests").text), 0);
    const char *status = START_SUPERVISED(IDLE_AFTER(300), .gpus = _i,
                                          .environment = {"UNIQD_TEST_WRAPPER=./confine"});
    ck_assert(test_daemon_logged(fixture, "system calls are allowed"));
    if (skips_without_gpu(_i, status)) return;
    struct wire wire = wire_open(fixture, TEST_UNIX);
    store_ones(&wire, "kept", false, 64 * KIB, 5);
    run_jobs_on_the_gpu(&wire, "x % 3 == 1");

    reload(IDLE_AFTER(0));
    EVENTUALLY(rpc_report(&wire).released_gpus);
    reload(IDLE_AFTER(300));
    run_jobs_on_the_gpu(&wire, "x % 3 == 2");
    ck_assert(!metrics_have(&wire, "uniqd_compile_duration_seconds_count 0"));
    ck_assert(!test_daemon_logged(fixture, "not permitted"));
    close_and_stop(&wire);
}
END_TEST

void add_confined_tests(TCase *simulated, TCase *real) {
    add_for_both_gpus(simulated, real,
                      jobs_compiles_and_reloads_need_nothing_that_the_unit_forbids);
}
