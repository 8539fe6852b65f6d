/* Jobs that need more of a GPU than a launch: a compile first, or scratch memory. */
#include <stdio.h>

#include "tests/daemon/cases.h"
#include "tests/daemon/fixture.h"
#include "tests/daemon/rpc_named.h"

static const uint8_t numbers[] = {3, 4, 9, 10, 12};

static uniqd_job multiples_of_three(uniqd_array input, uniqd_place on) {
    uniqd_job job = job_on(on, count_job(input));
    job.predicate.text = "x % 3 == 0";
    return job;
}

static uniqd_array upload_numbers(struct wire *wire) {
    const uniqd_array resident = new_resident(wire, sizeof numbers, UNIQD_ON_GPU);
    EXPECT_OK(rpc_job(wire, copy_job(bytes_at(0, 0, sizeof numbers), resident), PAYLOAD(numbers)));
    return resident;
}

START_TEST(compiles_hold_up_no_other_job) {
    enum { MORE_THAN_EXECUTORS = 12 };
    struct dial is_paused;
    struct test_daemon *uniqd =
        TEST_DAEMON(.gpus = TEST_SIMULATED_GPUS,
                    .environment = {dial_open(&is_paused, "UNIQD_SIMULATED_COMPILE_PAUSED")});
    dial_set(&is_paused, 1);
    struct wire wire = wire_open(uniqd, TEST_UNIX);
    const uniqd_array resident = upload_numbers(&wire);
    const uint64_t first = wire.last_id + 1;
    for (unsigned i = 0; i < MORE_THAN_EXECUTORS; i++)
        send_job(&wire, multiples_of_three(resident, UNIQD_ON_GPU), NO_PAYLOAD);
    ck_assert_uint_eq(count_of(&wire, resident), sizeof numbers);

    for (uint64_t job = first + 1; job < first + MORE_THAN_EXECUTORS; job++) {
        const uint64_t cancel = send_cancel(&wire, job);
        EXPECT(reply_to(&wire, job), UNIQD_E_CANCELLED, "cancelled");
        EXPECT_OK(reply_to(&wire, cancel));
    }
    dial_set(&is_paused, 0);
    ck_assert_uint_eq(EXPECT_OK(reply_to(&wire, first)).result.count, 3);
    wire_close(&wire);
    test_daemon_stop(uniqd);
}
END_TEST

START_TEST(without_a_compiler_auto_uses_the_cpu) {
    struct test_daemon *uniqd =
        TEST_DAEMON(.gpus = TEST_SIMULATED_GPUS, .environment = {"UNIQD_SIMULATED_NO_NVRTC=1"});
    struct wire wire = wire_open(uniqd, TEST_UNIX);
    const uniqd_array resident = upload_numbers(&wire);
    const struct reply reply =
        EXPECT_OK(rpc_job(&wire, multiples_of_three(resident, UNIQD_ON_AUTO), NO_PAYLOAD));
    ck_assert_uint_eq(reply.result.count, 3);
    ck_assert_int_eq(reply.result.ran_on, UNIQD_ON_CPU);
    EXPECT(rpc_job(&wire, multiples_of_three(resident, UNIQD_ON_GPU), NO_PAYLOAD),
           UNIQD_E_UNAVAILABLE, "NVRTC");
    wire_close(&wire);
    test_daemon_stop(uniqd);
}
END_TEST

START_TEST(after_a_failed_compile_auto_uses_the_cpu) {
    fixture = TEST_DAEMON(.gpus = TEST_SIMULATED_GPUS,
                          .environment = {"UNIQD_SIMULATED_COMPILE_FAILS=1"});
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const uniqd_array zeros = new_resident(&wire, 64 * MIB, UNIQD_ON_GPU);
    /* A compile is tried once its expression has come often enough to repay it. */
    for (int tries = 0; !test_daemon_logged(fixture, "on the CPU instead"); tries++) {
        ck_assert_int_lt(tries, 50);
        const uniqd_result result =
            EXPECT_OK(rpc_job(&wire, multiples_of_three(zeros, UNIQD_ON_AUTO), NO_PAYLOAD)).result;
        ck_assert(result.count == zeros.length && result.ran_on == UNIQD_ON_CPU);
    }
    EXPECT(rpc_job(&wire, multiples_of_three(zeros, UNIQD_ON_GPU), NO_PAYLOAD), UNIQD_E_SYSTEM,
           "NVRTC");
    close_and_stop(&wire);
}
END_TEST

START_TEST(a_mistaken_expression_is_refused) {
    struct wire wire = wire_open(fixture, _i);
    uniqd_job job = count_job(bytes_at(0, 0, sizeof numbers));
    job.predicate.text = "x / 2 == 1";
    EXPECT(rpc_job(&wire, job, PAYLOAD(numbers)), UNIQD_E_INVALID, "//");
    wire_close(&wire);
}
END_TEST

/* Too long to parse on the loop. It passes multiples of three. */
static const char *long_expression(void) {
    static char text[UNIQD_MAX_TEXT];
    char *end = stpcpy(text, "x == 0");
    for (int i = 1; i < 300; i++) end += sprintf(end, "|| x == %d", 3 * i);
    return text;
}

START_TEST(a_long_expression_keeps_its_place_at_its_array) {
    static const uint8_t zeros[sizeof numbers];
    struct wire wire = wire_open(fixture, _i);
    uniqd_job job = count_job(upload_numbers(&wire));
    job.predicate.text = long_expression();
    const uint64_t first = send_job(&wire, job, NO_PAYLOAD);
    send_job(&wire, copy_job(bytes_at(0, 0, sizeof zeros), job.input), PAYLOAD(zeros));
    send_job(&wire, job_on(UNIQD_ON_GPU, job), NO_PAYLOAD);
    ck_assert_uint_eq(EXPECT_OK(reply_to(&wire, first)).result.count, 3);
    EXPECT_OK(reply_to(&wire, first + 1));
    const uniqd_result last = EXPECT_OK(reply_to(&wire, first + 2)).result;
    ck_assert(last.count == sizeof zeros && last.ran_on == UNIQD_ON_GPU);

    *strrchr(job.predicate.text, 'x') = 'y';
    EXPECT(rpc_job(&wire, job, NO_PAYLOAD), UNIQD_E_INVALID, "y");
    wire_close(&wire);
}
END_TEST

START_TEST(jobs_that_wait_to_be_parsed_end_with_their_connection) {
    struct wire wire = wire_open(fixture, TEST_UNIX);
    uniqd_job job = count_job(upload_numbers(&wire));
    job.predicate.text = long_expression();
    for (int i = 0; i < 200; i++) send_job(&wire, job, NO_PAYLOAD);
    ck_assert_uint_eq(EXPECT_OK(next_reply(&wire)).result.count, 3);
    wire_close(&wire);
}
END_TEST

START_TEST(the_programs_of_queued_jobs_are_charged) {
    fixture = TEST_DAEMON(.gpus = TEST_SIMULATED_GPUS,
                          .arguments = {"--slice-bytes=4096", "--limit=user_host_memory=48K"},
                          .environment = {"UNIQD_SIMULATED_DELAY_US=2000"});
    struct wire wire = wire_open(fixture, TEST_UNIX), observer = wire_open(fixture, TEST_UNIX);
    uniqd_job job = job_on(UNIQD_ON_GPU, count_job(endless_job(&wire).input));
    job.predicate.text = long_expression();
    send_job(&wire, job, NO_PAYLOAD);
    EVENTUALLY(rpc_list_jobs(&observer).progress > 0);
    EXPECT(rpc_job(&wire, job, NO_PAYLOAD), UNIQD_E_LIMIT, "the compiled expression needs");
    wire_close(&wire);
    EVENTUALLY(rpc_report(&observer).memory_used == 0);
    close_and_stop(&observer);
}
END_TEST

START_TEST(a_job_of_several_passes_shows_its_progress) {
    fixture = TEST_DAEMON(.gpus = TEST_NO_GPU, .arguments = {"--slice-bytes=4096"});
    struct wire wire = wire_open(fixture, TEST_UNIX);
    uniqd_job job = {.operation = UNIQD_OP_DISTINCT, .input = new_resident(&wire, 1, UNIQD_ON_CPU)};
    job.input.stride = UNIQD_BROADCAST;
    job.input.length = 1024 * GIB;
    send_job(&wire, job, NO_PAYLOAD);
    uint64_t first;
    EVENTUALLY((first = rpc_list_jobs(&wire).progress) > 0);
    EVENTUALLY(rpc_list_jobs(&wire).progress > first);
    ck_assert_uint_lt(rpc_list_jobs(&wire).progress, job.input.length);
    close_and_stop(&wire);
}
END_TEST

START_TEST(scratch_is_charged_and_given_back) {
    struct wire wire = wire_open(fixture, TEST_UNIX);
    uniqd_job job = job_on(_i ? UNIQD_ON_GPU : UNIQD_ON_CPU, count_job(upload_numbers(&wire)));
    const uint64_t used = EXPECT_OK(rpc_report(&wire)).memory_used;
    job.input.stride = UNIQD_BROADCAST;
    job.row_length = 1000;
    job.input.length = 1000 * job.row_length;
    ck_assert_uint_eq(EXPECT_OK(rpc_job(&wire, job, NO_PAYLOAD)).result.count, job.input.length);
    job.input.length = (UINT64_C(1) << 38) * job.row_length;
    EXPECT(rpc_job(&wire, job, NO_PAYLOAD), UNIQD_E_LIMIT, "scratch");
    ck_assert_uint_eq(EXPECT_OK(rpc_report(&wire)).memory_used, used);
    wire_close(&wire);
}
END_TEST

START_TEST(a_stride_cannot_leave_its_memory) {
    static const struct {
        uint64_t offset;
        int64_t stride;
    } outside[] = {{0, -1}, {1, -1}, {0, 3}, {1, 2}, {4, INT64_MIN + 1}, {0, INT64_MAX}};
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const uint64_t handles[] = {0, upload_numbers(&wire).handle};
    for (size_t i = 0; i < 2 * COUNT_OF(outside); i++) {
        uniqd_job job = count_job(bytes_at(handles[i % 2], outside[i / 2].offset, 3));
        job.input.stride = outside[i / 2].stride;
        const bool is_vast = i / 2 >= COUNT_OF(outside) - 2;
        EXPECT(rpc_job(&wire, job, PAYLOAD(numbers)), is_vast ? UNIQD_E_LIMIT : UNIQD_E_INVALID,
               is_vast ? "limit" : "out of range");
    }
    wire_close(&wire);
}
END_TEST

void add_program_tests(Suite *suite) {
    TCase *tcase = test_case(suite, "compiles");
    tcase_add_test(tcase, compiles_hold_up_no_other_job);
    tcase_add_test(tcase, without_a_compiler_auto_uses_the_cpu);
    tcase_add_test(tcase, after_a_failed_compile_auto_uses_the_cpu);
    tcase_add_test(tcase, the_programs_of_queued_jobs_are_charged);
    tcase_add_test(tcase, a_job_of_several_passes_shows_its_progress);
    tcase = fixture_case(suite, "programs", fixture_open);
    add_for_each_transport(tcase, a_long_expression_keeps_its_place_at_its_array);
    tcase_add_test(tcase, jobs_that_wait_to_be_parsed_end_with_their_connection);
    add_for_each_transport(tcase, a_mistaken_expression_is_refused);
    tcase_add_loop_test(tcase, scratch_is_charged_and_given_back, 0, 2);
    tcase_add_test(tcase, a_stride_cannot_leave_its_memory);
}
