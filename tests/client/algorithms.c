/* The calls that compact, compare with a tolerance or take an expression. */
#include "tests/client/cases.h"
#include "tests/client/fixture.h"

#define VIEW(array) UNIQD_VIEW(array, COUNT_OF(array))
#define INTS(...) VIEW(((int32_t[]){__VA_ARGS__}))
/* Requires result.count elements, and these. */
#define EXPECT_KEPT(array, type, ...)                                                              \
    do {                                                                                           \
        const type want[] = {__VA_ARGS__};                                                         \
        ck_assert_uint_eq(result.count, COUNT_OF(want));                                           \
        for (size_t i = 0; i < COUNT_OF(want); i++) ck_assert((array)[i] == want[i]);              \
    } while (0)

START_TEST(compaction_calls_fill_their_outputs) {
    const struct client_fixture fixture = fixture_open(_i);
    uniqd_client *client = fixture.client;
    int32_t keys[] = {9, 9, 5, 7, 7, 7, 5}, out[7] = {0};
    double values[] = {0, 1, 2, 3, 4, 5, 6}, values_out[7] = {0};
    uint64_t counts[7] = {0};
    uniqd_result result;

    MUST(uniqd_run_length_encode(client, VIEW(keys), VIEW(out), VIEW(counts), &result, &err));
    EXPECT_KEPT(out, int32_t, 9, 5, 7, 5);
    EXPECT_KEPT(counts, uint64_t, 2, 1, 3, 1);
    MUST(uniqd_distinct_count(client, VIEW(keys), &result, &err));
    ck_assert_uint_eq(result.count, 3);
    MUST(uniqd_distinct(client, VIEW(keys), VIEW(out), &result, &err));
    EXPECT_KEPT(out, int32_t, 5, 7, 9);
    MUST(uniqd_copy_if(client, VIEW(keys), VIEW(out), uniqd_compare(UNIQD_NE, uniqd_int(7)),
                       &result, &err));
    EXPECT_KEPT(out, int32_t, 9, 9, 5, 5);
    MUST(uniqd_unique_by_key_copy(client, VIEW(keys), VIEW(values), VIEW(out), VIEW(values_out),
                                  &result, &err));
    EXPECT_KEPT(out, int32_t, 9, 5, 7, 5);
    EXPECT_KEPT(values_out, double, 0, 2, 3, 6);
    MUST(uniqd_unique_by_key(client, VIEW(keys), VIEW(values), &result, &err));
    EXPECT_KEPT(keys, int32_t, 9, 5, 7, 5);
    EXPECT_KEPT(values, double, 0, 2, 3, 6);
    const uniqd_predicate between = UNIQD_WHERE("$0 < x < $1", uniqd_int(5), uniqd_real(9.5));
    MUST(uniqd_select(client, UNIQD_VIEW(keys, 4), between, &result, &err));
    EXPECT_KEPT(keys, int32_t, 9, 7);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_tolerance_scales_with_the_second_array) {
    const struct client_fixture fixture = fixture_open(_i);
    const double a[] = {1, 6, 40, 3}, b[] = {1, 8, 36, 3};
    uniqd_result result;
    MUST(uniqd_allclose(fixture.client, VIEW(a), VIEW(b), 0.25, 0, &result, &err));
    ck_assert(result.equal);
    MUST(uniqd_allclose(fixture.client, VIEW(b), VIEW(a), 0.25, 0, &result, &err));
    ck_assert(!result.equal);
    MUST(uniqd_diff(fixture.client, VIEW(a), VIEW(b), 0, 0, &result, &err));
    ck_assert(result.count == 2 && result.found && result.index == 1);
    ck_assert(result.max_abs == 4 && result.max_abs_index == 2);
    ck_assert(result.max_rel == 0.25 && result.max_rel_index == 1);
    MUST(uniqd_diff(fixture.client, VIEW(a), VIEW(b), 0, 2, &result, &err));
    ck_assert(result.count == 1 && result.index == 2);
    fixture_close(fixture);
}
END_TEST

START_TEST(an_expression_says_what_is_the_same) {
    const struct client_fixture fixture = fixture_open(_i);
    uniqd_client *client = fixture.client;
    const uniqd_predicate decade = UNIQD_WHERE("a // $0 == b // $0", uniqd_int(10));
    int32_t keys[] = {3, 10, 19, 20, 21}, again[] = {3, 10, 19, 20, 21}, out[5] = {0};
    uint8_t values[] = {0, 1, 2, 3, 4}, values_out[5] = {0};
    uniqd_result result;

    MUST(uniqd_unique_count_if(client, VIEW(keys), decade, &result, &err));
    ck_assert_uint_eq(result.count, 3);
    MUST(uniqd_adjacent_find_if(client, VIEW(keys), decade, &result, &err));
    ck_assert(result.found && result.index == 1);
    MUST(uniqd_equal_if(client, VIEW(keys), INTS(0, 11, 12, 29, 28), decade, &result, &err));
    ck_assert(result.equal);
    MUST(uniqd_mismatch_if(client, VIEW(keys), INTS(0, 11, 12, 30, 28), decade, &result, &err));
    ck_assert(result.found && result.index == 3);
    MUST(uniqd_unique_copy_if(client, UNIQD_VIEW(keys, 3), VIEW(out), decade, &result, &err));
    EXPECT_KEPT(out, int32_t, 3, 10);
    MUST(uniqd_unique_by_key_copy_if(client, VIEW(keys), VIEW(values), VIEW(out), VIEW(values_out),
                                     decade, &result, &err));
    EXPECT_KEPT(out, int32_t, 3, 10, 20);
    EXPECT_KEPT(values_out, uint8_t, 0, 1, 3);
    MUST(uniqd_unique_by_key_if(client, VIEW(keys), VIEW(values), decade, &result, &err));
    EXPECT_KEPT(keys, int32_t, 3, 10, 20);
    EXPECT_KEPT(values, uint8_t, 0, 1, 3);
    MUST(uniqd_unique_if(client, VIEW(again), decade, &result, &err));
    EXPECT_KEPT(again, int32_t, 3, 10, 20);

    EXPECT(uniqd_count_if(client, VIEW(keys), uniqd_where(NULL), &result, &err), UNIQD_E_INVALID,
           "empty");
    EXPECT(uniqd_count_if(client, VIEW(keys), uniqd_where("x / 2 == 1"), &result, &err),
           UNIQD_E_INVALID, "//");
    fixture_close(fixture);
}
END_TEST

void add_algorithm_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, compaction_calls_fill_their_outputs, 0, ALL_TRANSPORTS);
    tcase_add_loop_test(tcase, a_tolerance_scales_with_the_second_array, 0, ALL_TRANSPORTS);
    tcase_add_loop_test(tcase, an_expression_says_what_is_the_same, 0, ALL_TRANSPORTS);
}
