/* Jobs over many arrays and zips: children in every kind of memory, their lists, and their cost. */
#include <stdlib.h>

#include "tests/daemon/cases.h"
#include "tests/daemon/fixture.h"
#include "tests/daemon/rpc_named.h"

static const uniqd_record result_record = {.size = sizeof(uniqd_result)};
static const uniqd_field byte_fields[] = {{"a", UNIQD_U8, 0, 0}, {"b", UNIQD_U8, 1, 0}};
static const uniqd_record byte_pair = {2, COUNT_OF(byte_fields), byte_fields};

static uniqd_array each_of(const uniqd_array *arrays, uint64_t count) {
    return (uniqd_array){UNIQD_EACH, count, .children = arrays};
}

static uniqd_array zip_of(const uniqd_array columns[2]) {
    return (uniqd_array){UNIQD_RECORD, columns->length, .record = &byte_pair, .children = columns};
}

static uniqd_job with_results(uniqd_job job, uint64_t handle) {
    job.results =
        (uniqd_array){UNIQD_RECORD, job.input.length, .handle = handle, .record = &result_record};
    return job;
}

static uniqd_result result_at(const void *results, size_t index) {
    uniqd_result result;
    memcpy(&result, (const char *)results + index * sizeof result, sizeof result);
    return result;
}

static uniqd_array *repeated(uniqd_array array, size_t count) {
    uniqd_array *arrays = test_alloc(count * sizeof *arrays);
    for (size_t i = 0; i < count; i++) arrays[i] = array;
    return arrays;
}

static uniqd_array resident_with_ones(struct wire *wire, uniqd_place on, uint64_t ones) {
    static const uint8_t bytes[] = {1, 1, 1, 1, 1, 1, 1, 1};
    const uniqd_array array = new_resident(wire, 10000, on);
    EXPECT_OK(rpc_job(wire, copy_job(bytes_at(0, 0, ones), bytes_at(array.handle, 9000, ones)),
                      PAYLOAD(bytes)));
    return array;
}

static uint64_t host_bytes(struct wire *wire) {
    return EXPECT_OK(rpc_report(wire)).own[UNIQD_RESOURCE_HOST_BYTES];
}

START_TEST(children_lie_in_any_kind_of_memory) {
    struct wire wire;
    if (!OPEN_ON_GPU(&wire, "0,0", "gpu_memory=512M")) return;
    static const uint8_t payload[] = {0, 9, 0};
    const struct shared shared = new_shared(&wire, MIB);
    memset(shared.bytes + 77, 1, 2);
    store_ones(&wire, "a", false, MIB, 5);
    store_ones(&wire, "b", false, 100, 6);
    const uint64_t view = EXPECT_OK(rpc_open(&wire, named_array(&wire, "b"))).handle;
    /* Array i has i ones. */
    const uniqd_array arrays[] = {bytes_at(0, 0, 0),
                                  bytes_at(0, 0, sizeof payload),
                                  shared.array,
                                  resident_with_ones(&wire, UNIQD_ON_CPU, 3),
                                  resident_with_ones(&wire, UNIQD_ON_GPU, 4),
                                  named_array(&wire, "a"),
                                  bytes_at(view, 0, 100),
                                  resident_with_ones(&wire, UNIQD_ON_GPU, 7)};
    const uniqd_array all = each_of(arrays, COUNT_OF(arrays));
    static const uniqd_place places[] = {UNIQD_ON_CPU, UNIQD_ON_GPU, UNIQD_ON_GPU, UNIQD_ON_AUTO};
    for (size_t round = 0; round < COUNT_OF(places); round++) {
        const uniqd_job job = job_on(places[round], with_results(count_job(all), 0));
        const struct reply reply = EXPECT_OK(rpc_job(&wire, job, PAYLOAD(payload)));
        ck_assert_uint_eq(reply.result.count, 28);
        ck_assert(!job.on || reply.result.ran_on == job.on);
        ck_assert_uint_eq(reply.payload.iov_len, COUNT_OF(arrays) * sizeof(uniqd_result));
        for (size_t i = 0; i < COUNT_OF(arrays); i++)
            ck_assert_uint_eq(result_at(reply.payload.iov_base, i).count, i);
        const uniqd_job equal = {
            .operation = UNIQD_OP_EQUAL, .on = job.on, .input = all, .other = all};
        ck_assert(EXPECT_OK(rpc_job(&wire, equal, PAYLOAD(payload))).result.equal);
    }
    ck_assert_uint_eq(rpc_report(&wire).memory_cached, MIB + 4 * KIB);
    close_and_stop(&wire);
}
END_TEST

START_TEST(a_zip_is_read_and_written_where_its_columns_lie) {
    struct wire wire;
    if (!OPEN_ON_GPU(&wire, "0", "gpu_memory=512M")) return;
    static const uint8_t left[] = {4, 4, 5, 5, 5, 5};
    store_ones(&wire, "right", false, sizeof left, 3);
    const uniqd_array in[] = {bytes_at(0, 0, sizeof left), named_array(&wire, "right")};
    uniqd_array out[] = {in[0], in[0]};
    for (uniqd_place on = UNIQD_ON_GPU; on <= UNIQD_ON_CPU; on++) {
        uniqd_job job = job_on(on, unique_job(zip_of(in), zip_of(out)));
        job.counts = (uniqd_array){UNIQD_U32, .length = sizeof left};
        static const uint8_t want[] = {4, 5, 5, 0, 0, 1, 2, 0, 0, 0, 1, 0, 0, 0, 3, 0, 0, 0};
        out[0].handle = 0;
        struct reply reply = EXPECT_OK(rpc_job(&wire, job, PAYLOAD(left)));
        ck_assert_uint_eq(reply.payload.iov_len, sizeof want);
        ck_assert_mem_eq(reply.payload.iov_base, want, sizeof want);

        out[0] = new_resident(&wire, sizeof left, UNIQD_ON_GPU);
        reply = EXPECT_OK(rpc_job(&wire, job, PAYLOAD(left)));
        ck_assert_uint_eq(reply.payload.iov_len, sizeof want - 3);
        ck_assert_mem_eq(reply.payload.iov_base, want + 3, sizeof want - 3);
        ck_assert_uint_eq(count_of(&wire, out[0]), 3);
    }
    close_and_stop(&wire);
}
END_TEST

START_TEST(a_job_runs_where_most_of_its_children_are) {
    struct wire wire;
    if (!OPEN_ON_GPU(&wire, "0,0", "gpu_memory=512M")) return;
    const uniqd_array arrays[] = {new_resident(&wire, KIB, UNIQD_ON_GPU),
                                  new_resident(&wire, 8 * MIB, UNIQD_ON_GPU), bytes_at(0, 0, 0)};
    EXPECT_OK(rpc_job(&wire, count_job(each_of(arrays, COUNT_OF(arrays))), NO_PAYLOAD));
    const struct reply report = rpc_report(&wire);
    ck_assert(report.jobs_done[2] == 1 && !report.jobs_done[1] && !report.jobs_done[0]);
    close_and_stop(&wire);
}
END_TEST

/* Were any part of it quadratic, it would run out of time. */
START_TEST(the_longest_lists_run) {
    struct wire wire = wire_open(fixture, _i);
    enum { COUNT = UNIQD_MAX_ARRAYS, HANDLES = 64, SHARE = COUNT / HANDLES };
    store_ones(&wire, "a", false, COUNT, 3);
    uniqd_array *named = repeated(named_array(&wire, "a"), COUNT), *held = repeated(*named, COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        held[i] = i < HANDLES ? new_resident(&wire, SHARE, UNIQD_ON_CPU) : held[i % HANDLES];
        held[i].length = named[i].length = 1;
        named[i].offset = i;
    }
    const uniqd_array results = new_resident(&wire, COUNT * sizeof(uniqd_result), UNIQD_ON_CPU);
    const uniqd_job diff = {.operation = UNIQD_OP_DIFF,
                            .on = UNIQD_ON_CPU,
                            .input = each_of(named, COUNT),
                            .other = each_of(held, COUNT)};
    const struct reply reply =
        EXPECT_OK(rpc_job(&wire, with_results(diff, results.handle), NO_PAYLOAD));
    ck_assert(reply.result.count == 3 && reply.result.index == COUNT - 3);
    const uniqd_array last =
        bytes_at(results.handle, results.length - sizeof(uniqd_result), sizeof(uniqd_result));
    const struct reply copy =
        EXPECT_OK(rpc_job(&wire, copy_job(last, bytes_at(0, 0, last.length)), NO_PAYLOAD));
    ck_assert_double_eq(result_at(copy.payload.iov_base, 0).max_abs, 1);
    EXPECT_OK(rpc_remove(&wire, "a"));
    free(named);
    free(held);
    wire_close(&wire);
}
END_TEST

START_TEST(a_bad_child_is_named) {
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const uniqd_array good = new_resident(&wire, 8, UNIQD_ON_CPU);
    const uniqd_reference missing = {.name = "missing", .member = ""};
    const struct {
        uniqd_array child;
        uniqd_status status;
        const char *words;
    } rows[] = {
        {bytes_at(good.handle, 1, 8), UNIQD_E_INVALID, "input[1] is out of range"},
        {bytes_at(0, 0, 8), UNIQD_E_INVALID, "input[1] is out of range"},
        {bytes_at(5, 0, 8), UNIQD_E_HANDLE, "unknown handle"},
        {{UNIQD_U8, 8, .named = &missing}, UNIQD_E_NOT_FOUND, "'missing'"},
        {{UNIQD_EACH, .length = 1}, UNIQD_E_INVALID, "input[1] is made of other arrays"},
        {zip_of((uniqd_array[]){good, good}), UNIQD_E_INVALID, "cannot have children"},
        {{.type = 77}, UNIQD_E_INVALID, "input[1] has the unknown type"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const uniqd_job job = count_job(each_of((uniqd_array[]){good, rows[i].child}, 2));
        EXPECT_ROW(rows[i].words, rpc_job(&wire, job, NO_PAYLOAD), rows[i].status, rows[i].words);
    }
    const uniqd_array twice = zip_of((uniqd_array[]){good, good});
    EXPECT(rpc_job(&wire, unique_job(twice, twice), NO_PAYLOAD), UNIQD_E_INVALID, "overlaps");
    wire_close(&wire);
}
END_TEST

START_TEST(a_list_lasts_until_its_job_a_cancel_or_a_failure) {
    struct wire wire = wire_open(fixture, TEST_UNIX);
    enum { COUNT = 2000, LIST = 1000000 };
    uniqd_array *arrays = repeated(bytes_at(0, 0, 0), COUNT);
    const uniqd_job job = count_job(each_of(arrays, COUNT)), fewer = count_job(each_of(arrays, 1));
    const uint64_t before = host_bytes(&wire);
    EXPECT(rpc_children(&wire, job, 0), UNIQD_E_INVALID, "needs a number");
    for (int ending = 0; ending < 4; ending++) {
        EXPECT_OK(rpc_children(&wire, job, LIST));
        ck_assert_uint_gt(host_bytes(&wire), before + COUNT * sizeof *arrays / 2);
        if (ending == 0) EXPECT_OK(reply_to(&wire, send_listed_job(&wire, job, LIST, NO_PAYLOAD)));
        if (ending == 1) EXPECT_OK(reply_to(&wire, send_cancel(&wire, LIST)));
        if (ending == 2)
            EXPECT(reply_to(&wire, send_listed_job(&wire, fewer, LIST, NO_PAYLOAD)),
                   UNIQD_E_INVALID, "2000 children");
        if (ending == 3)
            EXPECT(rpc_children(&wire, count_job(each_of(&(uniqd_array){0}, 1)), LIST),
                   UNIQD_E_INVALID, "no type");
        EXPECT(reply_to(&wire, send_listed_job(&wire, job, LIST, NO_PAYLOAD)), UNIQD_E_INVALID,
               "no list");
        EVENTUALLY(host_bytes(&wire) == before);
    }
    struct wire other = wire_open(fixture, TEST_UNIX);
    const uint64_t most = rpc_hello(&other).max_in_flight;
    for (uint64_t i = 0; i < most; i++) EXPECT_OK(rpc_children(&other, fewer, LIST + i));
    EXPECT(rpc_children(&other, fewer, LIST + most), UNIQD_E_LIMIT, "lists of children");
    EXPECT(reply_to(&wire, send_listed_job(&wire, fewer, LIST, NO_PAYLOAD)), UNIQD_E_INVALID,
           "no list");
    wire_close(&other);
    EVENTUALLY(host_bytes(&wire) == before);
    free(arrays);
    wire_close(&wire);
}
END_TEST

/* Its messages are the densest that are valid. */
START_TEST(lists_stop_at_their_limits) {
    struct wire wire = wire_open(fixture, TEST_UNIX);
    uniqd_field fields[UNIQD_MAX_FIELDS];
    for (size_t i = 0; i < COUNT_OF(fields); i++) fields[i] = (uniqd_field){NULL, UNIQD_U8, 0, 0};
    const uniqd_record widest = {1, COUNT_OF(fields), fields};
    uniqd_array *arrays =
        repeated((uniqd_array){UNIQD_RECORD, .record = &widest}, UNIQD_MAX_ARRAYS);
    const uniqd_job one = count_job(each_of(arrays, 1));
    EXPECT_OK(
        rpc_children(&wire, count_job(each_of(arrays, MAX_CHILD_FIELDS / COUNT_OF(fields))), 1));
    EXPECT(rpc_children(&wire, one, 1), UNIQD_E_LIMIT, "262144 fields");

    const uniqd_record longest = {.size = UNIQD_MAX_RECORD_BYTES};
    for (size_t i = 0; i < UNIQD_MAX_ARRAYS; i++) arrays[i].record = &longest;
    EXPECT_OK(
        rpc_children(&wire, count_job(each_of(arrays, MAX_CHILD_RECORD_BYTES / longest.size)), 1));
    EXPECT(rpc_children(&wire, one, 1), UNIQD_E_LIMIT, "8388608 bytes");

    for (size_t i = 0; i < UNIQD_MAX_ARRAYS; i++) arrays[i] = bytes_at(0, 0, 0);
    for (int side = 0; side < 2; side++)
        EXPECT_OK(rpc_children(&wire, count_job(each_of(arrays, UNIQD_MAX_ARRAYS)), 1));
    EXPECT(rpc_children(&wire, one, 1), UNIQD_E_LIMIT, "131072 children");
    free(arrays);
    wire_close(&wire);
}
END_TEST

START_TEST(children_count_against_host_memory) {
    fixture = TEST_DAEMON(.arguments = {"--limit", "user_host_memory=1M"});
    struct wire wire = wire_open(fixture, TEST_UNIX);
    uniqd_array *arrays = repeated(bytes_at(0, 0, 0), UNIQD_MAX_ARRAYS);
    EXPECT(rpc_children(&wire, count_job(each_of(arrays, UNIQD_MAX_ARRAYS)), 1), UNIQD_E_LIMIT,
           "(user_host_memory)");
    EXPECT(rpc_job(&wire, count_job(each_of(arrays, 4000)), NO_PAYLOAD), UNIQD_E_LIMIT,
           "the job's children needs");
    EXPECT_OK(rpc_job(&wire, count_job(each_of(arrays, 100)), NO_PAYLOAD));
    EXPECT_OK(rpc_job(&wire, count_job(each_of(NULL, 0)), NO_PAYLOAD));
    ck_assert_uint_eq(host_bytes(&wire), 0);
    free(arrays);
    close_and_stop(&wire);
}
END_TEST

START_TEST(a_job_waits_for_the_writer_of_any_child) {
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const struct shared shared = new_shared(&wire, 16 * SLOW_SLICE_BYTES);
    fill_with_pairs(&shared);
    const uniqd_array arrays[] = {new_resident(&wire, 1, UNIQD_ON_CPU), shared.array, shared.array};
    const uint64_t writer = begin_in_place(&wire, &shared);
    const uint64_t reader =
        send_job(&wire, job_on(UNIQD_ON_CPU, count_job(each_of(arrays, 3))), NO_PAYLOAD);
    expect_pairs_merged(&shared, reply_to(&wire, writer));
    const uint64_t count = EXPECT_OK(reply_to(&wire, reader)).result.count;
    ck_assert_uint_eq(count, 2 * count_of(&wire, shared.array));
    wire_close(&wire);
}
END_TEST

START_TEST(a_job_over_many_arrays_can_be_cancelled) {
    struct wire wire = wire_open(fixture, TEST_UNIX);
    uniqd_job job = endless_job(&wire);
    const uniqd_array arrays[] = {job.input, job.input};
    job.input = each_of(arrays, 2);
    const uint64_t id = send_job(&wire, job, NO_PAYLOAD);
    EVENTUALLY(rpc_list_jobs(&wire).last_job_progress > 0);
    const uint64_t cancel = send_cancel(&wire, id);
    EXPECT(reply_to(&wire, id), UNIQD_E_CANCELLED, "asked");
    EXPECT_OK(reply_to(&wire, cancel));
    wire_close(&wire);
}
END_TEST

START_TEST(text_is_copied_only_child_by_child) {
    static const uniqd_field fields[] = {{.type = UNIQD_TEXT}, {.type = UNIQD_OFFSETS}};
    static const uniqd_record record = {4, COUNT_OF(fields), fields};
    static const int32_t payload[] = {0, 4};
    struct wire wire;
    if (!OPEN_ON_GPU(&wire, "0", "gpu_memory=512M")) return;
    const uniqd_array children[] = {bytes_at(0, 0, 4), {UNIQD_I32, .length = 2}};
    const uniqd_array text = {UNIQD_RECORD, 1, .record = &record, .children = children};
    EXPECT(rpc_job(&wire, copy_job(text, text), PAYLOAD(payload)), UNIQD_E_INVALID,
           "one child at a time");
    close_and_stop(&wire);
}
END_TEST

void add_children_tests(Suite *suite, TCase *real) {
    TCase *tcase = fixture_case(suite, "children", fixture_open);
    tcase_add_loop_test(tcase, the_longest_lists_run, TEST_TCP, TEST_TCP + 1);
    tcase_add_test(tcase, a_bad_child_is_named);
    tcase_add_test(tcase, a_list_lasts_until_its_job_a_cancel_or_a_failure);
    tcase_add_test(tcase, lists_stop_at_their_limits);
    TCase *slow = fixture_case(suite, "children-slow", fixture_open_slow);
    tcase_add_test(slow, a_job_waits_for_the_writer_of_any_child);
    tcase_add_test(slow, a_job_over_many_arrays_can_be_cancelled);
    TCase *simulated = test_case(suite, "children-placed");
    tcase_add_test(simulated, children_count_against_host_memory);
    add_for_both_gpus(simulated, real, text_is_copied_only_child_by_child);
    add_for_both_gpus(simulated, real, children_lie_in_any_kind_of_memory);
    add_for_both_gpus(simulated, real, a_zip_is_read_and_written_where_its_columns_lie);
    add_for_both_gpus(simulated, real, a_job_runs_where_most_of_its_children_are);
}
