/* Strides and many outputs, in arrays that fit a payload and in arrays that do not. */
#include <stdlib.h>

#include "tests/client/cases.h"
#include "tests/client/fixture.h"

enum { WIDTH = sizeof(int32_t), UNTOUCHED = -7 };

/* count elements, `every` apart, from the one at index first. */
static uniqd_array pick(uniqd_array array, uint64_t first, uint64_t count, int64_t every) {
    return uniqd_strided(uniqd_subarray(array, first, 1), count, every * WIDTH);
}

static uniqd_array untouched(uint64_t length) {
    int32_t *values = test_alloc(length * WIDTH);
    for (uint64_t i = 0; i < length; i++) values[i] = UNTOUCHED;
    return UNIQD_VIEW(values, length);
}

/* Requires i / step * scale + base at each index i below written, and no change after. Frees it. */
static void expect_line(uniqd_array array, uint64_t written, uint64_t step, int scale, int base) {
    const int32_t *values = array.data;
    uint64_t i = 0;
    while (i < array.length &&
           values[i] == (i < written ? (int32_t)(i / step) * scale + base : UNTOUCHED))
        i++;
    ck_assert_uint_eq(i, array.length);
    free(array.data);
}

START_TEST(a_stride_works_in_every_kind_of_array) {
    const struct client_fixture fixture = fixture_open(_i / 2);
    const uint64_t length = _i % 2 ? 2 * LARGE : SMALL, runs = length / STEP;
    const uniqd_array kinds[] = {host_steps(length), shared_steps(fixture.client, length),
                                 resident_steps(fixture.client, length)};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const uniqd_array backwards = pick(kinds[i], length - 1, length / 2, -2);
        uniqd_array output = untouched(length);
        uniqd_result result;
        MUST(uniqd_unique_copy(fixture.client, backwards, output, &result, &err));
        expect_line(output, runs, 1, -1, (int)runs - 1);

        uniqd_array packed;
        output = untouched(length);
        MUST(uniqd_upload(fixture.client, backwards, UNIQD_ON_AUTO, &packed, &err));
        MUST(uniqd_copy(fixture.client, pick(packed, packed.length - 1, packed.length, -1), output,
                        &err));
        expect_line(output, length / 2, 2, 1, 0);

        /* These two start at one address and have one size, yet are different arrays. */
        MUST(uniqd_mismatch(fixture.client, pick(kinds[i], 0, length / 2, 1),
                            pick(kinds[i], 0, length / 2, 2), &result, &err));
        ck_assert_uint_eq(result.index, 2);
        MUST(uniqd_unique_count(fixture.client, uniqd_subarray(backwards, length, 1), &result,
                                &err));
        ck_assert_uint_eq(result.count, 0);
    }
    free(kinds[0].data);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_stride_out_of_range_changes_nothing) {
    const struct client_fixture fixture = fixture_open(_i);
    const uint64_t length = 2 * LARGE;
    const uniqd_array resident = resident_steps(fixture.client, length), output = untouched(length);
    uniqd_array starts_past_the_end = pick(resident, length - 1, length, -1);
    starts_past_the_end.offset += WIDTH;
    const uniqd_array views[] = {starts_past_the_end, pick(resident, length - 2, length, -1),
                                 pick(resident, 0, length, 2)};
    for (size_t i = 0; i < COUNT_OF(views); i++)
        EXPECT(uniqd_copy(fixture.client, views[i], output, &err), UNIQD_E_INVALID, "out of range");
    expect_line(output, 0, 1, 0, 0);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_broadcast_travels_as_one_element) {
    const struct client_fixture fixture = fixture_open(_i);
    const int32_t seven = 7;
    const uniqd_array four_tebibytes = uniqd_strided(UNIQD_VIEW(&seven, 1), UINT64_C(1) << 40, 0);
    uniqd_result result;
    MUST(uniqd_find(fixture.client, four_tebibytes, uniqd_int(7), &result, &err));
    ck_assert(result.found && result.index == 0);

    /* The first array fills the payload, so the element has to go another way. */
    const uniqd_array full = untouched((_i == TEST_UNIX ? 128 * KIB : MIB) / WIDTH);
    MUST(uniqd_equal(fixture.client, full, pick(full, 0, full.length, 0), &result, &err));
    ck_assert(result.equal);
    uniqd_array sevens;
    MUST(uniqd_upload(fixture.client, uniqd_subarray(four_tebibytes, 5, LARGE), UNIQD_ON_AUTO,
                      &sevens, &err));
    MUST(uniqd_count(fixture.client, sevens, uniqd_int(7), &result, &err));
    ck_assert_uint_eq(result.count, LARGE);
    free(full.data);
    fixture_close(fixture);
}
END_TEST

START_TEST(every_output_is_copied_back_and_no_more) {
    const struct client_fixture fixture = fixture_open(_i / 2);
    const uint64_t length = _i % 2 ? LARGE : SMALL, runs = length / STEP, rows = runs / 2;
    const uniqd_array input = host_steps(length), offsets = untouched(rows + 1);
    for (uint64_t row = 0; row <= rows; row++) ((int32_t *)offsets.data)[row] = (int)row * 2 * STEP;
    uniqd_job job = UNIQD_JOB(.operation = UNIQD_OP_UNIQUE, .input = input, .carry = input,
                              .output = untouched(length), .carried = untouched(length),
                              .counts = untouched(length), .indices = untouched(length),
                              .inverse = untouched(length + 1));
    uniqd_result result;
    MUST(uniqd_run(fixture.client, &job, &result, &err));
    expect_line(job.output, runs, 1, 1, 0);
    expect_line(job.carried, runs, 1, 1, 0);
    expect_line(job.counts, runs, 1, 0, STEP);
    expect_line(job.indices, runs, 1, STEP, 0);
    expect_line(job.inverse, length, STEP, 1, 0);

    bool *row_equal = test_alloc(rows + 1);
    job = UNIQD_JOB(.operation = UNIQD_OP_DIFF, .input = input, .other = input, .offsets = offsets,
                    .indices = untouched(length), .output_offsets = untouched(length),
                    .row_counts = untouched(length), .row_indices = untouched(length),
                    .row_equal = UNIQD_VIEW(row_equal, rows + 1));
    MUST(uniqd_run(fixture.client, &job, &result, &err));
    expect_line(job.indices, 0, 1, 0, 0);
    expect_line(job.output_offsets, rows + 1, 1, 0, 0);
    expect_line(job.row_counts, rows, 1, 0, 0);
    expect_line(job.row_indices, rows, 1, 0, 2 * STEP);
    ck_assert_ptr_eq(memchr(row_equal, false, rows + 1), row_equal + rows);
    free(row_equal);
    free(offsets.data);
    free(input.data);
    fixture_close(fixture);
}
END_TEST

static void expect_overlap(uniqd_client *client, uniqd_job job) {
    EXPECT(uniqd_run(client, &job, &(uniqd_result){0}, &err), UNIQD_E_INVALID, "overlap");
}

START_TEST(an_overlap_is_refused_however_the_arrays_would_travel) {
    const struct client_fixture fixture = fixture_open(_i / 2);
    const uniqd_array a = host_steps(_i % 2 ? LARGE : SMALL), b = untouched(a.length);
    expect_overlap(fixture.client,
                   UNIQD_JOB(.operation = UNIQD_OP_UNIQUE, .input = a, .output = b, .counts = b));
    expect_overlap(fixture.client,
                   UNIQD_JOB(.operation = UNIQD_OP_UNIQUE, .input = a, .inverse = a));
    expect_overlap(fixture.client, UNIQD_JOB(.operation = UNIQD_OP_UNIQUE, .input = a, .output = a,
                                             .carry = a, .carried = b));
    expect_overlap(fixture.client, UNIQD_JOB(.operation = UNIQD_OP_UNIQUE,
                                             .input = pick(a, 0, a.length / 2, 2), .output = a));
    expect_overlap(fixture.client,
                   UNIQD_JOB(.operation = UNIQD_OP_DISTINCT, .input = a, .output = a));
    expect_line(a, a.length, STEP, 1, 0);
    expect_line(b, 0, 1, 0, 0);
    fixture_close(fixture);
}
END_TEST

void add_route_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, a_stride_works_in_every_kind_of_array, 0, 2 * ALL_TRANSPORTS);
    tcase_add_loop_test(tcase, a_stride_out_of_range_changes_nothing, 0, ALL_TRANSPORTS);
    tcase_add_loop_test(tcase, a_broadcast_travels_as_one_element, 0, ALL_TRANSPORTS);
    tcase_add_loop_test(tcase, every_output_is_copied_back_and_no_more, 0, 2 * ALL_TRANSPORTS);
    tcase_add_loop_test(tcase, an_overlap_is_refused_however_the_arrays_would_travel, 0,
                        2 * ALL_TRANSPORTS);
}
