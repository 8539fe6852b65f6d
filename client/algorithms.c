/* Thrust's names, each as one job, and the values that they take. */
#include <uniqd.h>

uniqd_scalar uniqd_int(int64_t value) { return (uniqd_scalar){UNIQD_SIGNED, .as.i = value}; }

uniqd_scalar uniqd_uint(uint64_t value) { return (uniqd_scalar){UNIQD_UNSIGNED, .as.u = value}; }

uniqd_scalar uniqd_real(double value) { return (uniqd_scalar){UNIQD_REAL, .as.f = value}; }

uniqd_predicate uniqd_compare(uniqd_comparison comparison, uniqd_scalar value) {
    return (uniqd_predicate){.comparison = comparison, .value = value};
}

#define RUN(tag, ...)                                                                              \
    uniqd_run(client, &UNIQD_JOB(.operation = UNIQD_OP_##tag, __VA_ARGS__), result, err)

uniqd_status uniqd_count(uniqd_client *client, uniqd_array input, uniqd_scalar value,
                         uniqd_result *result, uniqd_error *err) {
    return uniqd_count_if(client, input, uniqd_compare(UNIQD_EQ, value), result, err);
}

uniqd_status uniqd_count_if(uniqd_client *client, uniqd_array input, uniqd_predicate predicate,
                            uniqd_result *result, uniqd_error *err) {
    return RUN(COUNT, .input = input, .predicate = predicate);
}

uniqd_status uniqd_unique_count(uniqd_client *client, uniqd_array input, uniqd_result *result,
                                uniqd_error *err) {
    return RUN(UNIQUE_COUNT, .input = input);
}

uniqd_status uniqd_unique(uniqd_client *client, uniqd_array array, uniqd_result *result,
                          uniqd_error *err) {
    return uniqd_unique_copy(client, array, array, result, err);
}

uniqd_status uniqd_unique_copy(uniqd_client *client, uniqd_array input, uniqd_array output,
                               uniqd_result *result, uniqd_error *err) {
    return RUN(UNIQUE, .input = input, .output = output);
}

uniqd_status uniqd_find(uniqd_client *client, uniqd_array input, uniqd_scalar value,
                        uniqd_result *result, uniqd_error *err) {
    return uniqd_find_if(client, input, uniqd_compare(UNIQD_EQ, value), result, err);
}

uniqd_status uniqd_find_if(uniqd_client *client, uniqd_array input, uniqd_predicate predicate,
                           uniqd_result *result, uniqd_error *err) {
    return RUN(FIND, .input = input, .predicate = predicate);
}

uniqd_status uniqd_adjacent_find(uniqd_client *client, uniqd_array input, uniqd_result *result,
                                 uniqd_error *err) {
    return RUN(ADJACENT_FIND, .input = input);
}

uniqd_status uniqd_mismatch(uniqd_client *client, uniqd_array a, uniqd_array b,
                            uniqd_result *result, uniqd_error *err) {
    return RUN(MISMATCH, .input = a, .other = b);
}

uniqd_status uniqd_equal(uniqd_client *client, uniqd_array a, uniqd_array b, uniqd_result *result,
                         uniqd_error *err) {
    return RUN(EQUAL, .input = a, .other = b);
}

uniqd_status uniqd_copy(uniqd_client *client, uniqd_array from, uniqd_array to, uniqd_error *err) {
    uniqd_result *result = &(uniqd_result){0};
    return RUN(COPY, .input = from, .output = to);
}
