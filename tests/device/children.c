/* Jobs over many device arrays, and zips of them. */
#include <stdlib.h>

#include "tests/client/table.h"
#include "tests/device/cases.h"
#include "tests/device/probe.h"
#include "tests/support/checked_allocator.h"

enum { TENSORS = 193, PER_ALLOCATION = 10, TENSOR_LENGTH = 100, DELAY_US = 10000 };
/* A group of tensors takes turns among a few allocations, as in a caching allocator. */
enum { TURNS = 3, GROUP = TURNS * PER_ALLOCATION };

static uniqd_result result;

/* Parts of allocations of steps. Those that start one have STEP zeros. */
static void cut_tensors(uniqd_array tensors[TENSORS], void *stream) {
    enum { ALLOCATIONS = (TENSORS / GROUP + 1) * TURNS };
    uniqd_array allocations[ALLOCATIONS];
    for (unsigned i = 0; i < ALLOCATIONS; i++)
        allocations[i] = uniqd_on_device(
            device_steps(i % 2 ? POOLED : PLAIN, (uint64_t)PER_ALLOCATION * TENSOR_LENGTH), stream);
    for (uint64_t i = 0; i < TENSORS; i++)
        tensors[i] = uniqd_subarray(allocations[i / GROUP * TURNS + i % TURNS],
                                    i % GROUP / TURNS * TENSOR_LENGTH, TENSOR_LENGTH);
}

static uint64_t zeros_in(unsigned tensor) { return tensor % GROUP < TURNS ? STEP : 0; }

enum { ALL_ZEROS = 21 * STEP };

static uniqd_job count_zeros(const uniqd_array *tensors, uniqd_array results) {
    return UNIQD_JOB(.operation = UNIQD_OP_COUNT, .input = uniqd_each(tensors, TENSORS),
                     .predicate = uniqd_compare(UNIQD_EQ, uniqd_int(0)), .results = results);
}

static uniqd_array results_on_device(void *stream) {
    return uniqd_on_device(
        uniqd_view_results(device_alloc(PLAIN, TENSORS * sizeof(uniqd_result)), TENSORS), stream);
}

/* It then spoils them, so that the next job must write them again. */
static void expect_zeros(uniqd_array results) {
    static uniqd_result copy[TENSORS];
    if (results.stream) device_copy(copy, results.data, sizeof copy, results.stream);
    else memcpy(copy, results.data, sizeof copy);
    for (unsigned i = 0; i < TENSORS; i++) ck_assert_uint_eq(copy[i].count, zeros_in(i));
    if (results.stream) CUDA(fill_bytes(results.data, UINT8_MAX, sizeof copy, results.stream));
    else memset(results.data, UINT8_MAX, sizeof copy);
}

static void check_tensors(uniqd_client *by, uniqd_place place) {
    void *stream = stream_open();
    uniqd_array tensors[TENSORS];
    static uniqd_result on_host[TENSORS];
    cut_tensors(tensors, stream);
    tensors[1] = uniqd_view(UNIQD_U8, "\0\0\0\0a", 5);
    tensors[4].offset = 1; /* so it is not aligned */
    tensors[5] = uniqd_on_device(uniqd_view(UNIQD_F32, NULL, 0), stream);
    const uniqd_array results[] = {uniqd_view_results(on_host, TENSORS), results_on_device(stream)};
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        const uniqd_job job = count_zeros(tensors, results[i]);
        MUST(uniqd_run(by, &job, &result, &err));
        ck_assert(result.count == ALL_ZEROS && result.ran_on == place);
        expect_zeros(results[i]);
    }
    tensors[9].length = GIB;
    EXPECT(uniqd_count(by, uniqd_each(tensors, TENSORS), uniqd_int(0), &result, &err),
           UNIQD_E_INVALID, "input[9] is out of range");
}

/* Its runs are those of either column. */
static uniqd_array zip_steps(uniqd_array columns[2], void *stream) {
    static const uniqd_field fields[] = {{.type = UNIQD_I32}, {.type = UNIQD_I32, .offset = 4}};
    static const uniqd_record record = {8, 2, fields};
    columns[0] = uniqd_on_device(device_steps(PLAIN, SMALL), stream);
    columns[1] = uniqd_on_device(device_steps(POOLED, SMALL), stream);
    return uniqd_zip(&record, columns);
}

static void expect_one_of_each(const uniqd_array columns[2]) {
    for (int i = 0; i < 2; i++) {
        const uniqd_array host = to_host(columns[i]);
        expect_steps(host, SMALL / STEP, 1);
        free(host.data);
    }
}

static void check_zip(uniqd_client *by, uniqd_place place) {
    uniqd_array columns[2];
    MUST(uniqd_unique(by, zip_steps(columns, stream_open()), &result, &err));
    ck_assert(result.count == SMALL / STEP && result.ran_on == place);
    expect_one_of_each(columns);
}

static void check_table(uniqd_client *by) {
    const uniqd_array host = table_new(SMALL);
    uniqd_array children[UNIQD_MAX_FIELDS], table = host;
    for (uint32_t i = 0; i < host.record->field_count; i++)
        children[i] = to_device(i % 2 ? POOLED : PLAIN, host.children[i]);
    table.children = children;
    expect_rows(by, table, 0, SMALL);
    expect_rows(by, uniqd_subarray(table, 21, 500), 21, 500);
    expect_answers(by, table, 0);
    expect_answers(by, uniqd_subarray(table, 21, 500), 21);
    const uniqd_job job =
        UNIQD_JOB(.operation = UNIQD_OP_UNIQUE_COUNT, .input = table, .on = UNIQD_ON_STREAM);
    EXPECT(uniqd_enqueue(by, &job, NULL, &err), UNIQD_E_INVALID, "takes no text");
    table_free(host);
}

START_TEST(children_run_in_their_stream) {
    if (!open_gpu()) return;
    if (_i == 2) check_table(client);
    else (_i ? check_zip : check_tensors)(client, UNIQD_ON_STREAM);
}
END_TEST

/* With counts, it asks for a copy of the input, then one of the output; for want of either, a
 * staging buffer. Without, it reads the columns where they lie. */
START_TEST(a_zip_is_packed_whole_if_there_is_room) {
    if (!open_gpu()) return;
    void *stream = stream_open();
    uniqd_array columns[2];
    struct checked_allocator scratch;
    const uniqd_array zip = zip_steps(columns, stream);
    uniqd_job job =
        UNIQD_JOB(.operation = UNIQD_OP_UNIQUE_COUNT, .input = zip, .on = UNIQD_ON_STREAM,
                  .allocator = checked_allocator_init(&scratch, stream));
    MUST(uniqd_run(client, &job, &result, &err));
    ck_assert_uint_eq(scratch.requests, 0);
    job.operation = UNIQD_OP_UNIQUE;
    job.output = zip;
    job.counts = uniqd_on_device(
        uniqd_view(UNIQD_I64, device_alloc(PLAIN, SMALL * sizeof(int64_t)), SMALL), stream);
    scratch.refused = _i;
    MUST(uniqd_run(client, &job, &result, &err));
    ck_assert_uint_eq(result.count, SMALL / STEP);
    ck_assert_uint_ge(scratch.requests, _i ? _i + 1 : 2);
    ck_assert_pstr_eq(checked_allocator_misuse(&scratch), NULL);
    expect_one_of_each(columns);
}
END_TEST

/* Reserved addresses: the first and third pages are the first GPU's, and the second is not. */
START_TEST(each_mapping_of_a_reservation_is_checked) {
    if (!open_gpu()) return;
    const bool has_other_gpu = _i;
    const size_t page = mapping_granule();
    void *base;
    CUDA(reserve_addresses(&base, 4 * page, 0, NULL, 0));
    ck_assert(map_pages(base, page, 0) && map_pages((char *)base + 2 * page, page, 0));
    if (has_other_gpu && !map_pages((char *)base + page, page, 1)) return;
    const uniqd_array all = uniqd_on_device(uniqd_view(UNIQD_U8, base, 4 * page), NULL);
    uniqd_array arrays[] = {uniqd_subarray(all, 0, 16), uniqd_subarray(all, 2 * page, page)};
    uniqd_job job = UNIQD_JOB(.operation = UNIQD_OP_COUNT, .input = uniqd_each(arrays, 2),
                              .predicate = uniqd_where("x >= 0"), .on = UNIQD_ON_STREAM);
    MUST(uniqd_run(client, &job, &result, &err));
    ck_assert_uint_eq(result.count, 16 + page);
    arrays[1] = uniqd_subarray(all, page, 16);
    EXPECT(uniqd_run(client, &job, &result, &err),
           has_other_gpu ? UNIQD_E_UNAVAILABLE : UNIQD_E_INVALID,
           has_other_gpu ? "not on the same GPU" : "no CUDA memory");
    arrays[1] = uniqd_subarray(all, 0, 3 * page);
    EXPECT(uniqd_run(client, &job, &result, &err), UNIQD_E_INVALID,
           has_other_gpu ? "input[1] must lie on one GPU" : "input[1] is out of range");
    job.input = uniqd_subarray(all, 2 * page, page + 1);
    EXPECT(uniqd_run(client, &job, &result, &err), UNIQD_E_INVALID, "out of range");
}
END_TEST

START_TEST(children_go_to_a_daemon_by_every_transport) {
    if (!cuda_load(is_real)) return;
    const struct client_fixture fixture = fixture_with(
        _i, (struct test_daemon_options){.gpus = is_real ? TEST_REAL_GPUS : TEST_SIMULATED_GPUS});
    if (report_of(fixture.client).device_count > 1) {
        cuda_start();
        check_tensors(fixture.client, UNIQD_ON_GPU);
        check_zip(fixture.client, UNIQD_ON_GPU);
        check_table(fixture.client);
    } else {
        test_skip_without_gpu("the daemon found no GPU");
    }
    fixture_close(fixture);
}
END_TEST

START_TEST(a_graph_holds_a_job_over_many_arrays) {
    if (!open_gpu()) return;
    void *stream = stream_open();
    uniqd_array tensors[TENSORS];
    cut_tensors(tensors, stream);
    const uniqd_job job = count_zeros(tensors, results_on_device(stream));
    int64_t *count = device_alloc(PLAIN, sizeof *count), total;
    CUDA(begin_capture(stream, CAPTURE_GLOBAL));
    MUST(uniqd_enqueue(client, &job, &UNIQD_DEVICE_RESULT(.count = count), &err));
    void *graph = capture_end(stream);
    explicit_bzero(tensors, sizeof tensors);
    for (int round = 0; round < 2; round++) {
        CUDA(replay(graph, stream));
        expect_zeros(job.results);
        device_copy(&total, count, sizeof total, stream);
        ck_assert_int_eq(total, ALL_ZEROS);
    }
}
END_TEST

START_TEST(a_graph_holds_a_job_on_zips) {
    if (!open_gpu()) return;
    void *stream = stream_open();
    uniqd_array from[2], to[2];
    const uniqd_job job = UNIQD_JOB(.operation = UNIQD_OP_UNIQUE, .input = zip_steps(from, stream),
                                    .output = zip_steps(to, stream));
    CUDA(begin_capture(stream, CAPTURE_GLOBAL));
    MUST(uniqd_enqueue(client, &job, NULL, &err));
    CUDA(replay(capture_end(stream), stream));
    expect_one_of_each(to);
}
END_TEST

START_TEST(a_job_comes_after_any_number_of_streams) {
    if (!open_gpu()) return;
    enum { STREAMS = 40, ARRAYS = 2 * STREAMS };
    const uniqd_array steps = device_steps(PLAIN, (uint64_t)ARRAYS * STEP);
    uniqd_array arrays[ARRAYS];
    for (uint64_t i = 0; i < ARRAYS; i++)
        arrays[i] = uniqd_on_device(uniqd_subarray(steps, i * STEP, STEP),
                                    i < STREAMS ? stream_open() : arrays[i - STREAMS].stream);
    const uniqd_array each = uniqd_each(arrays, ARRAYS);
    MUST(uniqd_count(client, each, uniqd_int(SMALL), &result, &err));
    for (unsigned i = 0; i < ARRAYS; i++) {
        if (i % 10 == 9) stream_delay(arrays[i].stream, DELAY_US);
        CUDA(fill(arrays[i].data, SMALL, STEP, arrays[i].stream));
    }
    MUST(uniqd_count(client, each, uniqd_int(SMALL), &result, &err));
    ck_assert_uint_eq(result.count, steps.length);
}
END_TEST

START_TEST(an_enqueued_diff_gives_its_statistics) {
    if (!open_gpu()) return;
    const uniqd_array a[] = {to_device(PLAIN, UNIQD_VIEW(((float[]){1, 2, 3}), 3)),
                             to_device(PLAIN, UNIQD_VIEW(((int16_t[]){4}), 1))};
    uniqd_array b[] = {a[0], to_device(PLAIN, UNIQD_VIEW(((int16_t[]){8}), 1))};
    const uniqd_job job =
        UNIQD_JOB(.operation = UNIQD_OP_DIFF, .input = uniqd_each(a, 2), .other = uniqd_each(b, 2));
    uniqd_result *out = device_alloc(PLAIN, sizeof *out);
    uniqd_device_result wanted =
        UNIQD_DEVICE_RESULT(.finite = (int64_t *)&out->finite, .mean_abs = &out->mean_abs,
                            .rmse = &out->rmse);
    MUST(uniqd_enqueue(client, &job, &wanted, &err));
    device_copy(&result, out, sizeof result, NULL);
    ck_assert(result.finite == 4 && result.mean_abs == 1 && result.rmse == 2);

    wanted.max_ulps = &result.max_ulps;
    EXPECT(uniqd_enqueue(client, &job, &wanted, &err), UNIQD_E_INVALID, "the result's max_ulps");
    b[0].length = 2;
    EXPECT(uniqd_enqueue(client, &job, NULL, &err), UNIQD_E_INVALID, "array 0");
    b[0] = UNIQD_VIEW(((float[]){1, 2, 3}), 3);
    EXPECT(uniqd_enqueue(client, &job, NULL, &err), UNIQD_E_INVALID, "other[0] is in host memory");
}
END_TEST

static uniqd_array copied_to_device(uniqd_type type, const void *data, uint64_t length) {
    return to_device(PLAIN, uniqd_view(type, data, length));
}

static void expect_bytes(uniqd_array device, const void *wanted) {
    const uniqd_array host = to_host(device);
    ck_assert(memcmp(host.data, wanted, host.length * uniqd_element_size(host)) == 0);
    free(host.data);
}

/* Without padding, even the value under a stale flag is left alone. */
START_TEST(an_enqueued_job_writes_missing_values_and_pads_with_present_ones) {
    if (!open_gpu()) return;
    static const uniqd_field fields[] = {{.type = UNIQD_I32}, {.type = UNIQD_MISSING, .offset = 4}};
    static const uniqd_record record = {8, 2, fields};
    const uniqd_array input[] = {copied_to_device(UNIQD_I32, (int32_t[]){5, 8, 0, 9, 5}, 5),
                                 copied_to_device(UNIQD_BITS, (uint8_t[]){0x15}, 1)};
    const uniqd_array output[] = {copied_to_device(UNIQD_I32, (int32_t[]){7, 7, 7, 7}, 4),
                                  copied_to_device(UNIQD_BOOL, (bool[]){1, 1, 0, 1}, 4)};
    const uniqd_job job =
        UNIQD_JOB(.operation = UNIQD_OP_DISTINCT, .input = uniqd_zip(&record, input),
                  .output = uniqd_zip(&record, output));
    const uniqd_device_result where = UNIQD_DEVICE_RESULT(.skips_padding = _i);
    MUST(uniqd_enqueue(client, &job, &where, &err));
    expect_bytes(output[0], (int32_t[]){0, 5, 0, _i ? 7 : 0});
    expect_bytes(output[1], (bool[]){0, 0, 1, _i});
}
END_TEST

void add_children_tests(TCase *tcase, bool is_on_gpu) {
    tcase_add_loop_test(tcase, children_run_in_their_stream, 0, 3);
    tcase_add_loop_test(tcase, a_zip_is_packed_whole_if_there_is_room, 0, 3);
    tcase_add_loop_test(tcase, each_mapping_of_a_reservation_is_checked, 0, 2);
    tcase_add_loop_test(tcase, children_go_to_a_daemon_by_every_transport, 0, TEST_TRANSPORTS);
    tcase_add_test(tcase, a_graph_holds_a_job_over_many_arrays);
    tcase_add_test(tcase, a_graph_holds_a_job_on_zips);
    tcase_add_test(tcase, a_job_comes_after_any_number_of_streams);
    tcase_add_loop_test(tcase, an_enqueued_job_writes_missing_values_and_pads_with_present_ones, 0,
                        2);
    tcase_add_test(tcase, an_enqueued_diff_gives_its_statistics);
}
