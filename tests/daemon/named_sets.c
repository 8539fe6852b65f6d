/* The cached hash table of a named array that is a job's set. */
#include "tests/daemon/cases.h"
#include "tests/daemon/fixture.h"
#include "tests/daemon/rpc_named.h"

enum { KEYS = 64 * KIB };

/* Counts 1 if the set has 0, 2 more if it has 1, and 4 more if it has 2. */
static uint64_t send_probe(struct wire *wire, uniqd_place on, uniqd_array set) {
    static const uint8_t probes[] = {0, 1, 1, 2, 2, 2, 2};
    uniqd_job job = job_on(on, count_job(bytes_at(0, 0, sizeof probes)));
    job.set = set;
    return send_job(wire, job, PAYLOAD(probes));
}

static uint64_t probe(struct wire *wire, uniqd_place on, uniqd_array set) {
    return EXPECT_OK(reply_to(wire, send_probe(wire, on, set))).result.count;
}

static uint64_t cached(struct wire *wire) { return EXPECT_OK(rpc_report(wire)).memory_cached; }

START_TEST(a_table_is_kept_until_its_array_is_replaced) {
    struct wire wire;
    if (!OPEN_ON_GPU(&wire, "0", "gpu_memory=512M")) return;
    for (uniqd_place on = UNIQD_ON_GPU; on <= UNIQD_ON_CPU; on++) {
        store_ones(&wire, "a", false, KEYS, 1);
        const uniqd_array set = named_array(&wire, "a");
        const uint64_t copy = on == UNIQD_ON_GPU ? KEYS : 0;
        uniqd_array part = set;
        part.length--;
        ck_assert_uint_eq(probe(&wire, on, part), 1);
        ck_assert_uint_eq(cached(&wire), copy);

        ck_assert_uint_eq(probe(&wire, on, set), 3);
        const uint64_t with_table = cached(&wire);
        ck_assert_uint_ge(with_table, copy + KEYS * sizeof(uint32_t));
        ck_assert_uint_eq(probe(&wire, on, set), 3);
        ck_assert_uint_eq(probe(&wire, on, part), 1);
        ck_assert_uint_eq(cached(&wire), with_table);
        const uniqd_job add = {.operation = UNIQD_OP_ADD, .on = on, .input = part, .set = set};
        EXPECT(rpc_job(&wire, add, NO_PAYLOAD), UNIQD_E_INVALID, "");

        store_ones(&wire, "a", false, KEYS, KEYS);
        ck_assert_uint_eq(cached(&wire), 0);
        ck_assert_uint_eq(probe(&wire, on, set), 2);
    }
    close_and_stop(&wire);
}
END_TEST

/* Each step inserts a few keys, and the only 1 is the last. */
START_TEST(no_job_trusts_a_table_that_is_half_filled) {
    enum { JOBS = 4 };
    fixture = TEST_DAEMON(.arguments = {"--slice-bytes", "4096"});
    struct wire wire = wire_open(fixture, TEST_UNIX);
    store_ones(&wire, "a", false, 16 * KEYS, 1);
    const uniqd_array set = named_array(&wire, "a");
    /* A deadline may stop these midway, and the next job then goes on from there. */
    uniqd_job hurried = job_on(UNIQD_ON_CPU, count_job(bytes_at(0, 0, 1)));
    hurried.set = set;
    hurried.timeout_us = 2000;
    do rpc_job(&wire, hurried, PAYLOAD((uint8_t[]){0}));
    while (!cached(&wire));
    rpc_job(&wire, hurried, PAYLOAD((uint8_t[]){0}));
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < JOBS; i++) send_probe(&wire, UNIQD_ON_CPU, set);
        for (int i = 0; i < JOBS; i++)
            ck_assert_uint_eq(EXPECT_OK(next_reply(&wire)).result.count, 3);
    }
    close_and_stop(&wire);
}
END_TEST

START_TEST(a_table_is_charged_and_gives_way) {
    fixture = TEST_DAEMON(.arguments = {"--limit", "user_host_memory=2M"});
    struct wire wire = wire_open(fixture, TEST_UNIX);
    store_ones(&wire, "a", false, KEYS, 1);
    for (int is_shared = 0; is_shared < 2; is_shared++) {
        ck_assert_uint_eq(probe(&wire, UNIQD_ON_CPU, named_array(&wire, "a")), 3);
        ck_assert_uint_ge(rpc_report(&wire).own[UNIQD_RESOURCE_HOST_BYTES],
                          KEYS * sizeof(uint32_t));
        const uniqd_array all = is_shared ? new_shared(&wire, 2 * MIB).array
                                          : new_resident(&wire, 2 * MIB, UNIQD_ON_CPU);
        ck_assert_uint_eq(cached(&wire), 0);
        EXPECT_OK(rpc_release(&wire, all.handle));
    }
    close_and_stop(&wire);
}
END_TEST

void add_named_set_tests(Suite *suite, TCase *real) {
    TCase *tcase = test_case(suite, "named-sets");
    add_for_both_gpus(tcase, real, a_table_is_kept_until_its_array_is_replaced);
    tcase_add_test(tcase, no_job_trusts_a_table_that_is_half_filled);
    tcase_add_test(tcase, a_table_is_charged_and_gives_way);
}
