/* Jobs over many arrays, and zips, in every kind of array and by every transport. */
#include <stdlib.h>

#include "tests/client/cases.h"
#include "tests/client/fixture.h"

static uniqd_result result;

/* Many arrays */

static uniqd_job count_zeros(const uniqd_array *arrays, uint64_t count, uniqd_result *results) {
    return UNIQD_JOB(.operation = UNIQD_OP_COUNT, .input = uniqd_each(arrays, count),
                     .predicate = uniqd_compare(UNIQD_EQ, uniqd_int(0)),
                     .results = uniqd_view_results(results, count));
}

START_TEST(one_job_takes_every_kind_of_array) {
    const struct client_fixture fixture = open_machine(_i);
    uniqd_client *client = fixture.client;
    const uniqd_array host = host_steps(LARGE), shared = shared_steps(client, SMALL);
    uniqd_array arrays[] = {
        uniqd_subarray(host, 1, SMALL),
        uniqd_view(UNIQD_F8E4M3, (uint8_t[]){0, 0x80, 0x38}, 3),
        uniqd_view(UNIQD_C64, (float[]){0, 0, 0, 1}, 2),
        host,
        uniqd_strided(host, SMALL, 8),
        uniqd_strided(host, 77, 0),
        uniqd_view(UNIQD_F64, NULL, 0),
        shared,
        uniqd_subarray(shared, 2, 9),
        uniqd_subarray(resident_steps(client, SMALL), 3, SMALL),
        uniqd_subarray(host, 0, 2),
    };
    const uint64_t zeros[] = {3, 2, 1, 4, 2, 77, 0, 4, 2, 1, 2};
    uniqd_named *named = NULL;
    if (fixture.daemon) {
        MUST(uniqd_put(client, "a", arrays[10], UNIQD_PRIVATE, &err));
        MUST(uniqd_lookup(client, "a", &named, &err));
        arrays[10] = named->members[0].array;
    }
    uniqd_result results[COUNT_OF(arrays)];
    const uniqd_job job = count_zeros(arrays, COUNT_OF(arrays), results);
    MUST(uniqd_run(client, &job, &result, &err));
    ck_assert_int_eq(result.ran_on, fixture.place);
    ck_assert_uint_eq(result.count, 98);
    for (size_t i = 0; i < COUNT_OF(arrays); i++) ck_assert_uint_eq(results[i].count, zeros[i]);

    MUST(uniqd_find(client, uniqd_subarray(job.input, 1, 5), uniqd_int(100), &result, &err));
    ck_assert(result.found && result.index == 2);
    MUST(uniqd_equal(client, job.input, job.input, &result, &err));
    ck_assert(result.equal);
    MUST(uniqd_count(client, uniqd_each(NULL, 0), uniqd_int(0), &result, &err));
    ck_assert_uint_eq(result.count, 0);
    uniqd_named_free(named);
    free(host.data);
    fixture_close(fixture);
}
END_TEST

/* In a payload, in scratch, and in a resident array. Every seventh pair differs. */
static const struct {
    uint32_t count, length;
} sizes[] = {{50, 10}, {3000, 100}, {UNIQD_MAX_ARRAYS, 33}};

START_TEST(a_diff_gives_each_pairs_result_however_many_there_are) {
    const struct client_fixture fixture = open_machine(_i % ALL_TRANSPORTS);
    const uint32_t count = sizes[_i / ALL_TRANSPORTS].count;
    const uint64_t length = sizes[_i / ALL_TRANSPORTS].length;
    const uniqd_array a = host_steps(count * length), b = host_steps(count * length);
    uniqd_array *arrays = test_alloc(sizeof *arrays * 2 * count), *others = arrays + count;
    uniqd_result *results = test_alloc(count * sizeof *results);
    for (uint32_t i = 0; i < count; i++) {
        /* One is too large to go in a batch with its neighbours. */
        const uint64_t own_length = i == count - 2 ? a.length / 8 : length;
        const uint64_t start = i == count - 2 ? 0 : i * length;
        arrays[i] = uniqd_subarray(a, start, own_length);
        others[i] = uniqd_subarray(i == count - 2 ? a : b, start, own_length);
        if (i % 7 == 3) ((int32_t *)b.data)[i * length + i % length] += (int32_t)i;
    }
    submit(fixture.client, UNIQD_JOB(.operation = UNIQD_OP_DIFF, .input = uniqd_each(arrays, count),
                                     .other = uniqd_each(others, count),
                                     .results = uniqd_view_results(results, count)));
    explicit_bzero(arrays, sizeof *arrays * 2 * count);
    const uniqd_completion done = collect(fixture.client);
    MUST(done.status);
    uint64_t differing = 0, last = 0;
    for (uint32_t i = 0; i < count; i++) {
        const bool differs = i % 7 == 3 && i != count - 2;
        differing += differs;
        if (differs) last = i;
        const uniqd_result *got = &results[i];
        if (got->count != differs || (differs && (got->index != i % length || got->max_abs != i)))
            ck_abort_msg("pair %u has %zu differences, from %zu", i, got->count, got->index);
    }
    ck_assert(done.result.count == differing && done.result.index == 3);
    ck_assert_uint_eq(done.result.max_abs_index, last);
    free(a.data);
    free(b.data);
    free(arrays);
    free(results);
    fixture_close(fixture);
}
END_TEST

START_TEST(each_of_many_allocations_is_found) {
    const struct client_fixture fixture = fixture_open(_i ? TRANSPORT_EMBEDDED : TEST_UNIX);
    enum { SHARED = 200, ALL = 5000 };
    const uint32_t count = _i ? ALL : SHARED;
    static uniqd_array arrays[ALL];
    static uniqd_result results[ALL];
    for (uint32_t i = 0; i < count; i++)
        MUST(i < SHARED ? uniqd_alloc_shared(fixture.client, UNIQD_U8, i + 1, &arrays[i], &err)
                        : uniqd_alloc_resident(fixture.client, UNIQD_U8, i + 1, UNIQD_ON_AUTO,
                                               &arrays[i], &err));
    const uniqd_job job = count_zeros(arrays, count, results);
    MUST(uniqd_run(fixture.client, &job, &result, &err));
    for (uint32_t i = 0; i < count; i++) {
        ck_assert_uint_eq(results[i].count, i + 1);
        MUST(uniqd_free(fixture.client, arrays[i], &err));
    }
    fixture_close(fixture);
}
END_TEST

START_TEST(a_mistake_names_the_array) {
    const struct client_fixture fixture = fixture_open(_i ? TRANSPORT_EMBEDDED : TEST_UNIX);
    uniqd_client *client = fixture.client;
    const uniqd_array resident = resident_steps(client, SMALL);
    uniqd_array arrays[] = {resident, uniqd_view(UNIQD_I32, NULL, 5)}, out;
    uniqd_result results[2];
    const uniqd_job job = count_zeros(arrays, 2, results);
    EXPECT(uniqd_run(client, &job, &result, &err), UNIQD_E_INVALID, "input[1] has elements");
    arrays[1] = uniqd_strided(resident, SMALL, 8);
    EXPECT(uniqd_run(client, &job, &result, &err), UNIQD_E_INVALID, "input[1] is out of range");
    arrays[1] = uniqd_view(UNIQD_U8, results, 8);
    EXPECT(uniqd_run(client, &job, &result, &err), UNIQD_E_INVALID, "results overlaps input[1]");
    MUST(uniqd_set_new(client, resident, UNIQD_ON_CALLER, &arrays[1], &err));
    EXPECT(uniqd_run(client, &job, &result, &err), UNIQD_E_INVALID, "input[1] is a set");
    EXPECT(uniqd_unique_count(client, job.input, &result, &err), UNIQD_E_INVALID, "takes one");
    EXPECT(uniqd_upload(client, job.input, UNIQD_ON_AUTO, &out, &err), UNIQD_E_INVALID, "made of");
    fixture_close(fixture);
}
END_TEST

/* Zips */

/* The steps, and beside each the low byte of half its index. */
struct table {
    uniqd_array columns[2];
    uniqd_field fields[2];
    uniqd_record record;
};

static uniqd_array zip_table(struct table *table, uniqd_array steps) {
    uint8_t *halves = test_alloc(steps.length);
    for (uint64_t i = 0; i < steps.length; i++) halves[i] = (uint8_t)(i / 2);
    table->columns[0] = uniqd_view(UNIQD_U8, halves, steps.length);
    table->columns[1] = steps;
    struct row {
        uint8_t half;
        int32_t step;
    };
    table->fields[0] = (uniqd_field)UNIQD_FIELD(struct row, half);
    table->fields[1] = (uniqd_field)UNIQD_FIELD(struct row, step);
    table->record = (uniqd_record){sizeof(struct row), 2, table->fields};
    return uniqd_zip(&table->record, table->columns);
}

static void expect_runs_of_table(const uniqd_array columns[2], uint64_t count) {
    const uint8_t *halves = columns[0].data;
    uint64_t i = 0;
    while (i < count && halves[i] == (uint8_t)i) i++;
    ck_assert_uint_eq(i, count);
    expect_steps(columns[1], count, STEP / 2);
}

static const uint64_t lengths[] = {SMALL, LARGE, HUGE};

START_TEST(a_submitted_zip_is_written_in_place) {
    const struct client_fixture fixture = open_machine(_i % MACHINES);
    const uint64_t length = lengths[_i / MACHINES];
    struct table table;
    const uniqd_array zip = zip_table(&table, host_steps(length));
    const uniqd_array columns[] = {table.columns[0], table.columns[1]};
    submit(fixture.client, unique_in_place(zip));
    explicit_bzero(&table, sizeof table);
    const uniqd_completion done = collect(fixture.client);
    MUST(done.status);
    ck_assert(done.result.count == length / 2 && done.result.ran_on == fixture.place);
    expect_runs_of_table(columns, length / 2);
    free(columns[0].data);
    free(columns[1].data);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_zip_is_copied_to_records_and_written_from_them) {
    const struct client_fixture fixture = open_machine(_i % MACHINES);
    uniqd_client *client = fixture.client;
    const uint64_t length = lengths[_i / MACHINES];
    struct table table, short_table;
    const uniqd_array zip = zip_table(&table, shared_steps(client, length));
    MUST(uniqd_find_if(client, zip, uniqd_where("x.step == 5 && x.half == 11"), &result, &err));
    ck_assert_uint_eq(result.index, 22);
    uniqd_array records;
    MUST(uniqd_alloc_resident_like(client, uniqd_view_records(zip.record, NULL, length),
                                   UNIQD_ON_AUTO, &records, &err));
    MUST(uniqd_copy(client, zip, records, &err));
    const uniqd_array too_short = zip_table(&short_table, host_steps(100));
    EXPECT(uniqd_unique_copy(client, records, too_short, &result, &err), UNIQD_E_OUTPUT_FULL, NULL);
    expect_runs_of_table(short_table.columns, 100);
    MUST(uniqd_unique_copy(client, records, zip, &result, &err));
    expect_runs_of_table(table.columns, length / 2);
    MUST(uniqd_copy(client, records, zip, &err));
    expect_steps(table.columns[1], length, STEP);

    MUST(uniqd_unique_count(client, uniqd_subarray(zip, 1, 6), &result, &err));
    ck_assert_uint_eq(result.count, 4);
    EXPECT(uniqd_unique_count(client, uniqd_strided(zip, 5, 16), &result, &err), UNIQD_E_INVALID,
           "made of other arrays");
    free(table.columns[0].data);
    free(short_table.columns[0].data);
    free(short_table.columns[1].data);
    fixture_close(fixture);
}
END_TEST

START_TEST(results_of_whole_rows_merge) {
    const struct client_fixture fixture = fixture_open(TRANSPORT_EMBEDDED);
    const int8_t rows[] = {1, 2, 1, 2, 3, 4, 5, 6, 5, 6, 5, 6};
    uniqd_result total = {0};
    for (uint64_t start = 0; start < sizeof rows; start += 6) {
        const uniqd_job job = UNIQD_JOB(.operation = UNIQD_OP_DISTINCT, .whole_rows = true,
                                        .input = UNIQD_VIEW(rows + start, 6), .row_length = 2);
        MUST(uniqd_run(fixture.client, &job, &result, &err));
        uniqd_result_merge(&total, start, &result, 6);
    }
    ck_assert(total.count == 3 && total.index == 6 && !total.found);
    fixture_close(fixture);
}
END_TEST

void add_children_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, one_job_takes_every_kind_of_array, 0, MACHINES);
    tcase_add_loop_test(tcase, a_diff_gives_each_pairs_result_however_many_there_are, 0,
                        COUNT_OF(sizes) * ALL_TRANSPORTS);
    tcase_add_loop_test(tcase, each_of_many_allocations_is_found, 0, 2);
    tcase_add_test(tcase, results_of_whole_rows_merge);
    tcase_add_loop_test(tcase, a_mistake_names_the_array, 0, 2);
    tcase_add_loop_test(tcase, a_submitted_zip_is_written_in_place, 0,
                        COUNT_OF(lengths) * MACHINES);
    tcase_add_loop_test(tcase, a_zip_is_copied_to_records_and_written_from_them, 0, 2 * MACHINES);
}
