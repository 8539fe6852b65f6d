/* Jobs that wait: limits, order, fairness, cancels and deadlines. */
#include "tests/daemon/cases.h"
#include "tests/daemon/fixture.h"
#include "tests/daemon/rpc_named.h"

enum { SHORT_TIMEOUT_US = 20000 };

/* The job answers first, so that its arrays are free by the time the cancel does. */
static void cancel_and_expect(struct wire *wire, uint64_t job) {
    const uint64_t cancel = send_cancel(wire, job);
    EXPECT(reply_to(wire, job), UNIQD_E_CANCELLED, "cancelled");
    EXPECT_OK(reply_to(wire, cancel));
}

/* Gives the first one's id. */
static uint64_t fill_to_the_limit(struct wire *wire, uniqd_job job, uint64_t *limit) {
    *limit = EXPECT_OK(rpc_hello(wire)).max_in_flight;
    for (uint64_t i = 0; i < *limit; i++) send_job(wire, job, NO_PAYLOAD);
    return wire->last_id - *limit + 1;
}

START_TEST(requests_in_flight_stop_at_the_stated_limit) {
    struct wire wire = wire_open(fixture, _i);
    const uniqd_job job = endless_job(&wire);
    uint64_t limit;
    const uint64_t first = fill_to_the_limit(&wire, job, &limit);
    EXPECT(rpc_job(&wire, job, NO_PAYLOAD), UNIQD_E_LIMIT, "in flight");
    EXPECT(rpc_allocate(&wire, 1, UNIQD_ON_CPU), UNIQD_E_LIMIT, "in flight");
    EXPECT_OK(rpc_hello(&wire));
    EXPECT_OK(rpc_report(&wire));
    cancel_and_expect(&wire, first);
    ck_assert_uint_eq(count_of(&wire, bytes_at(0, 0, 0)), 0);
    wire_close(&wire);
}
END_TEST

START_TEST(every_job_and_cancel_is_answered_at_the_limit) {
    struct wire wire = wire_open(fixture, _i);
    uint64_t limit;
    const uint64_t first = fill_to_the_limit(&wire, endless_job(&wire), &limit);
    for (uint64_t i = 0; i < limit; i++) send_cancel(&wire, first + i);
    uint64_t cancelled = 0;
    for (uint64_t i = 0; i < 2 * limit; i++) {
        const struct reply reply = next_reply(&wire);
        const bool is_job = reply.id < first + limit;
        cancelled += is_job;
        EXPECT(reply, is_job ? UNIQD_E_CANCELLED : UNIQD_OK, "");
    }
    ck_assert_uint_eq(cancelled, limit);
    wire_close(&wire);
}
END_TEST

START_TEST(a_cancel_reaches_only_its_own_connections_job) {
    struct wire wire = wire_open(fixture, _i);
    struct wire neighbour = wire_open(fixture, _i);
    const uint64_t job = send_job(&wire, endless_job(&wire), NO_PAYLOAD);
    EXPECT_OK(rpc_hello(&wire));
    EXPECT_OK(reply_to(&neighbour, send_cancel(&neighbour, job)));
    EXPECT_OK(reply_to(&wire, send_cancel(&wire, job + 100)));
    cancel_and_expect(&wire, job);
    EXPECT_OK(reply_to(&wire, send_cancel(&wire, job)));
    wire_close(&neighbour);
    wire_close(&wire);
}
END_TEST

START_TEST(a_deadline_ends_a_running_job) {
    struct wire wire = wire_open(fixture, _i);
    uniqd_job job = endless_job(&wire);
    job.timeout_us = SHORT_TIMEOUT_US;
    const uint64_t sent_us = now_us();
    EXPECT(rpc_job(&wire, job, NO_PAYLOAD), UNIQD_E_DEADLINE, "20000 us");
    ck_assert_uint_ge(now_us() - sent_us, SHORT_TIMEOUT_US);
    job.input.length = 1;
    job.timeout_us = UINT64_MAX;
    EXPECT_OK(rpc_job(&wire, job, NO_PAYLOAD));
    wire_close(&wire);
}
END_TEST

START_TEST(a_writer_that_gives_up_waiting_changes_nothing) {
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const struct shared shared = new_shared(&wire, 64 * MIB);
    shared.bytes[2] = 1;
    const uniqd_job reader = {.operation = UNIQD_OP_EQUAL, shared.array, shared.array};
    uint64_t readers[16];
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        readers[i] = send_job(&wire, job_on(UNIQD_ON_GPU, reader), NO_PAYLOAD);

    uniqd_job writer = unique_job(shared.array, shared.array);
    cancel_and_expect(&wire, send_job(&wire, writer, NO_PAYLOAD));
    writer.timeout_us = SHORT_TIMEOUT_US;
    EXPECT(rpc_job(&wire, writer, NO_PAYLOAD), UNIQD_E_DEADLINE, "");
    for (size_t i = 0; i < COUNT_OF(readers); i++) cancel_and_expect(&wire, readers[i]);
    ck_assert(shared.bytes[1] == 0 && shared.bytes[2] == 1);
    wire_close(&wire);
}
END_TEST

START_TEST(a_cancelled_job_has_let_go_of_its_output) {
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const struct shared input = new_shared(&wire, 16 * MIB);
    const struct shared output = new_shared(&wire, 16 * MIB);
    fill_with_pairs(&input);
    const uint64_t job =
        send_job(&wire, job_on(UNIQD_ON_GPU, unique_job(input.array, output.array)), NO_PAYLOAD);
    EVENTUALLY(((volatile uint8_t *)output.bytes)[1] == 1);
    cancel_and_expect(&wire, job);
    const size_t reached = input.array.length / 2;
    memset(output.bytes, 0, reached);
    /* A slice still in flight would end before this job of many does. */
    EXPECT_OK(rpc_job(&wire, job_on(UNIQD_ON_GPU, count_job(bytes_at(input.array.handle, 0, MIB))),
                      NO_PAYLOAD));
    ck_assert_ptr_null(memchr(output.bytes, 1, reached));
    wire_close(&wire);
}
END_TEST

START_TEST(an_in_place_job_outlasts_a_cancel) {
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const struct shared shared = new_shared(&wire, 16 * SLOW_SLICE_BYTES);
    fill_with_pairs(&shared);
    const uint64_t job = begin_paused(&wire, unique_job(shared.array, shared.array));
    const uint64_t cancel = send_cancel(&wire, job);
    EXPECT_OK(rpc_hello(&wire));
    resume_gpus();
    expect_pairs_merged(&shared, reply_to(&wire, job));
    EXPECT_OK(reply_to(&wire, cancel));
    wire_close(&wire);
}
END_TEST

START_TEST(an_in_place_job_outlasts_its_deadline) {
    struct wire wire = wire_open(fixture, TEST_UNIX), observer = wire_open(fixture, TEST_UNIX);
    const struct shared shared = new_shared(&wire, 16 * SLOW_SLICE_BYTES);
    fill_with_pairs(&shared);
    uniqd_job job = job_on(UNIQD_ON_GPU, unique_job(shared.array, shared.array));
    pause_gpus();
    /* The deadline may come before the job begins, and then it changes nothing. */
    for (job.timeout_us = SHORT_TIMEOUT_US;; job.timeout_us *= 2) {
        send_job(&wire, job, NO_PAYLOAD);
        EVENTUALLY(wire_has_input(&wire) || rpc_list_jobs(&observer).running_on_gpu);
        if (!wire_has_input(&wire)) break;
        EXPECT(next_reply(&wire), UNIQD_E_DEADLINE, "");
    }
    usleep((useconds_t)job.timeout_us);
    resume_gpus();
    expect_pairs_merged(&shared, next_reply(&wire));
    wire_close(&observer);
    wire_close(&wire);
}
END_TEST

START_TEST(a_running_job_keeps_a_released_array) {
    struct wire wire = wire_open(fixture, _i);
    const uniqd_job job = endless_job(&wire);
    const uint64_t id = send_job(&wire, job, NO_PAYLOAD);
    EXPECT_OK(rpc_release(&wire, job.input.handle));
    const struct reply report = rpc_report(&wire);
    ck_assert(report.arrays == 0 && report.memory_used == job.input.length);
    cancel_and_expect(&wire, id);
    EVENTUALLY(rpc_report(&wire).memory_used == 0);
    wire_close(&wire);
}
END_TEST

/* Each slow search must see the one non-zero byte that the quick writers before it have left. */
START_TEST(writers_run_in_arrival_order) {
    enum { ROUNDS = 10, STRIDE = SLOW_SLICE_BYTES, JOBS_PER_ROUND = 3 };
    struct wire wire = wire_open(fixture, _i);
    const uniqd_array array = new_resident(&wire, (ROUNDS + 1) * STRIDE, UNIQD_ON_GPU);
    const uint8_t values[] = {0, 1};
    const uint64_t first = wire.last_id + 1;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        const uniqd_array spot = bytes_at(array.handle, (ROUNDS - round) * STRIDE, 1);
        send_job(&wire, copy_job(bytes_at(0, 1, 1), spot), PAYLOAD(values));
        send_job(&wire, (uniqd_job){.operation = UNIQD_OP_FIND, array}, NO_PAYLOAD);
        send_job(&wire, copy_job(bytes_at(0, 0, 1), spot), PAYLOAD(values));
    }
    for (uint64_t i = 0; i < ROUNDS * JOBS_PER_ROUND; i++) {
        const struct reply reply = EXPECT_OK(reply_to(&wire, first + i));
        if (i % JOBS_PER_ROUND == 1)
            ck_assert_uint_eq(reply.result.index, (ROUNDS - i / JOBS_PER_ROUND) * STRIDE);
    }
    ck_assert_uint_eq(count_of(&wire, array), 0);
    wire_close(&wire);
}
END_TEST

/* With fair shares by job and not by user, the flood's short jobs would all end first. */
START_TEST(a_second_user_is_not_stuck_behind_a_long_queue) {
    enum { FLOOD_JOBS = 250, FLOOD_SLICES = 40, LONE_SLICES = 60 };
    struct wire flood = wire_open(fixture, TEST_UNIX);
    struct wire lone = wire_open(fixture, TEST_TCP);
    lone.token = TEST_OTHER_TOKEN;
    uniqd_job job = {.operation = UNIQD_OP_FIND};
    uniqd_job lone_job = job;
    job.input = new_resident(&flood, FLOOD_SLICES * SLOW_SLICE_BYTES, UNIQD_ON_GPU);
    new_resident(&flood, MIB, UNIQD_ON_GPU); /* so that the next array joins the first one's GPU */
    lone_job.input = new_resident(&lone, LONE_SLICES * SLOW_SLICE_BYTES, UNIQD_ON_GPU);
    const uint32_t gpu = EXPECT_OK(rpc_job(&flood, count_job(job.input), NO_PAYLOAD)).result.gpu;

    for (int i = 0; i < FLOOD_JOBS; i++) send_job(&flood, job, NO_PAYLOAD);
    ck_assert_uint_eq(EXPECT_OK(rpc_job(&lone, lone_job, NO_PAYLOAD)).result.gpu, gpu);
    const uint64_t hello = send_request(&flood, request_of(UNIQD__REQUEST__KIND_HELLO), -1);
    unsigned finished = 0;
    while (next_reply(&flood).id != hello) finished++;
    ck_assert_uint_lt(finished, FLOOD_JOBS / 2);
    wire_close(&lone);
    wire_close(&flood);
}
END_TEST

void add_queue_tests(Suite *suite) {
    TCase *tcase = fixture_case(suite, "queues", fixture_open_slow);
    add_for_each_transport(tcase, requests_in_flight_stop_at_the_stated_limit);
    add_for_each_transport(tcase, every_job_and_cancel_is_answered_at_the_limit);
    add_for_each_transport(tcase, a_cancel_reaches_only_its_own_connections_job);
    add_for_each_transport(tcase, a_deadline_ends_a_running_job);
    tcase_add_test(tcase, a_writer_that_gives_up_waiting_changes_nothing);
    tcase_add_test(tcase, a_cancelled_job_has_let_go_of_its_output);
    tcase_add_test(tcase, an_in_place_job_outlasts_a_cancel);
    tcase_add_test(tcase, an_in_place_job_outlasts_its_deadline);
    add_for_each_transport(tcase, a_running_job_keeps_a_released_array);
    add_for_each_transport(tcase, writers_run_in_arrival_order);
    tcase_add_test(tcase, a_second_user_is_not_stuck_behind_a_long_queue);
}
