/* The calls with Thrust's names, and the jobs that are refused. */
#include <stdlib.h>

#include "tests/client/cases.h"
#include "tests/client/fixture.h"

START_TEST(each_name_answers_its_own_question) {
    const struct client_fixture fixture = fixture_open(_i);
    uniqd_client *client = fixture.client;
    int32_t values[] = {5, 7, 7, -1, 7, 9, 9};
    const uniqd_array a = uniqd_view(UNIQD_I32, values, COUNT_OF(values));
    const uniqd_array b = uniqd_view(UNIQD_I32, (int32_t[]){5, 7, 7, -1, 8, 9, 9}, a.length);
    uniqd_result result;

    MUST(uniqd_count(client, a, uniqd_int(7), &result, &err));
    ck_assert(result.count == 3 && result.ran_on == fixture.place);
    MUST(uniqd_count_if(client, a, uniqd_compare(UNIQD_LT, uniqd_real(5.5)), &result, &err));
    ck_assert_uint_eq(result.count, 2);
    MUST(uniqd_find(client, a, uniqd_int(-1), &result, &err));
    ck_assert(result.found && result.index == 3);
    MUST(uniqd_find(client, a, uniqd_uint(UINT64_MAX), &result, &err));
    ck_assert(!result.found && result.index == a.length);
    MUST(uniqd_find_if(client, a, uniqd_compare(UNIQD_GT, uniqd_uint(7)), &result, &err));
    ck_assert(result.found && result.index == 5);
    MUST(uniqd_adjacent_find(client, a, &result, &err));
    ck_assert(result.found && result.index == 1);
    MUST(uniqd_mismatch(client, a, b, &result, &err));
    ck_assert(result.found && result.index == 4);
    MUST(uniqd_equal(client, a, b, &result, &err));
    ck_assert(!result.equal);
    MUST(uniqd_equal(client, uniqd_subarray(a, 5, 99), uniqd_subarray(b, 5, 99), &result, &err));
    ck_assert(result.equal);
    MUST(uniqd_unique_count(client, a, &result, &err));
    ck_assert_uint_eq(result.count, 5);
    int64_t bins[8] = {0};
    MUST(uniqd_bincount(client, uniqd_subarray(a, 0, 3), uniqd_view(UNIQD_I64, bins, 8), &result,
                        &err));
    ck_assert(result.count == 8 && bins[5] == 1 && bins[6] == 0 && bins[7] == 2);

    const int32_t firsts[] = {5, 7, -1, 7, 9, 0};
    int32_t copy[COUNT_OF(firsts)] = {0};
    MUST(uniqd_unique_copy(client, a, uniqd_view(UNIQD_I32, copy, COUNT_OF(copy)), &result, &err));
    ck_assert_uint_eq(result.count, 5);
    ck_assert_mem_eq(copy, firsts, sizeof firsts);
    MUST(uniqd_unique(client, a, &result, &err));
    ck_assert_uint_eq(result.count, 5);
    ck_assert_mem_eq(values, firsts, 5 * sizeof *firsts);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_small_output_holds_the_first_results) {
    const struct client_fixture fixture = fixture_open(_i / 2);
    const uniqd_array input = host_steps(_i % 2 ? LARGE * STEP : SMALL);
    const uint64_t runs = input.length / STEP;
    const uniqd_array output = uniqd_view(UNIQD_I32, test_alloc(runs * sizeof(int32_t)), runs - 1);
    uniqd_result result;
    EXPECT(uniqd_unique_copy(fixture.client, input, output, &result, &err), UNIQD_E_OUTPUT_FULL,
           NULL);
    ck_assert_uint_eq(result.count, runs);
    expect_steps(output, output.length, 1);
    ck_assert_int_eq(((int32_t *)output.data)[output.length], 0);
    free(input.data);
    free(output.data);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_refused_job_changes_nothing) {
    const struct client_fixture fixture = fixture_open(_i);
    const uniqd_array a = host_steps(SMALL);
    const uniqd_array tail = uniqd_subarray(a, 1, SMALL);
    const struct {
        uniqd_job job;
        const char *words;
    } rows[] = {
        {UNIQD_JOB(.input = a), "operation"},
        {UNIQD_JOB(.operation = UNIQD_OP_UNIQUE, .input = a, .output = tail), "overlap"},
        {UNIQD_JOB(.operation = UNIQD_OP_EQUAL, .input = a), "other"},
        {count_runs(uniqd_view(UNIQD_I32, NULL, 1)), "neither data nor a handle"},
        {{.operation = UNIQD_OP_UNIQUE, .input = a, .output = a}, "sizeof(uniqd_job)"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        uniqd_result result = {.count = 77};
        EXPECT(uniqd_run(fixture.client, &rows[i].job, &result, &err), UNIQD_E_INVALID,
               rows[i].words);
        ck_assert_uint_eq(result.count, 77);
        EXPECT(uniqd_submit(fixture.client, &rows[i].job, NULL, NULL), UNIQD_E_INVALID, NULL);
    }
    EXPECT(uniqd_unique(fixture.client, a, NULL, &err), UNIQD_E_INVALID, "result is NULL");
    EXPECT(uniqd_unique(NULL, a, &(uniqd_result){0}, &err), UNIQD_E_INVALID, "client is NULL");
    EXPECT(uniqd_collect(fixture.client, -1, &(uniqd_completion){0}, &err), UNIQD_E_AGAIN, NULL);
    expect_steps(a, SMALL, STEP);
    free(a.data);
    fixture_close(fixture);
}
END_TEST

void add_call_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, each_name_answers_its_own_question, 0, ALL_TRANSPORTS);
    tcase_add_loop_test(tcase, a_small_output_holds_the_first_results, 0, 2 * ALL_TRANSPORTS);
    tcase_add_loop_test(tcase, a_refused_job_changes_nothing, 0, ALL_TRANSPORTS);
}
