/* Whole rows, complex numbers and partitioned keys, in cases that the differential test would
 * seldom draw. */
#include <math.h>
#include <stdlib.h>

#include "kernels/cpu/cpu.h"
#include "kernels/step.h"
#include "tests/support/harness.h"
#include "tests/support/random.h"

#define VIEW(type, array) ((uniqd_array){type, COUNT_OF(array), .data = (array)})
#define EXPECT(array, ...)                                                                         \
    do {                                                                                           \
        const __typeof__((array)[0]) wanted[] = {__VA_ARGS__};                                     \
        ck_assert_mem_eq(array, wanted, sizeof wanted);                                            \
    } while (0)

static uniqd_result run(uniqd_job job) {
    struct backend *cpu;
    uniqd_result result;
    uniqd_error err;
    job.size = sizeof job;
    ck_assert_int_eq(cpu_open((struct cpu_options){.threads = 3}, &cpu, &err), UNIQD_OK);
    cpu->slice_bytes = MIB;
    ck_assert_msg(task_run_on_host(&job, cpu, &result, &err) == UNIQD_OK, "%s", err.message);
    cpu->ops->close(cpu);
    return result;
}

START_TEST(a_row_differs_from_itself_with_zeros_after) {
    uint8_t input[] = {7, 0, 7, 0, 7, 0, 0, 7}, output[8];
    int32_t offsets[] = {0, 2, 3, 3, 4, 7, 8}, kept[7], inverse[6], counts[6];
    const uniqd_result result = run((uniqd_job){.operation = UNIQD_OP_DISTINCT,
                                                .whole_rows = true,
                                                .input = VIEW(UNIQD_U8, input),
                                                .offsets = VIEW(UNIQD_I32, offsets),
                                                .output = VIEW(UNIQD_U8, output),
                                                .output_offsets = VIEW(UNIQD_I32, kept),
                                                .counts = VIEW(UNIQD_I32, counts),
                                                .inverse = VIEW(UNIQD_I32, inverse)});
    ck_assert_uint_eq(result.count, 5);
    ck_assert_uint_eq(result.index, 7);
    EXPECT(output, 0, 7, 7, 0, 7, 0, 0);
    EXPECT(kept, 0, 0, 1, 2, 4, 7);
    EXPECT(counts, 1, 1, 2, 1, 1);
    EXPECT(inverse, 3, 2, 0, 1, 4, 2);
}
END_TEST

/* Rows are mostly zeros, so they start alike and repeat. */
static const struct shape {
    uniqd_type type;
    unsigned rows, longest;
    bool is_ragged;
} shapes[] = {{UNIQD_I8, 30000, 21, true},  {UNIQD_I16, 300, 5000, true},
              {UNIQD_I32, 30000, 2, false}, {UNIQD_I64, 70, 9000, false},
              {UNIQD_F32, 3000, 40, true},  {UNIQD_I8, 3000, 13, false},
              {UNIQD_I8, 5, 0, true},       {UNIQD_I8, 0, 0, true}};

static double value_at(const uniqd_array *array, uint64_t i) {
    switch (array->type) {
    case UNIQD_I8: return ((const int8_t *)array->data)[i];
    case UNIQD_I16: return ((const int16_t *)array->data)[i];
    case UNIQD_I32: return ((const int32_t *)array->data)[i];
    case UNIQD_F32: return ((const float *)array->data)[i];
    default: return (double)((const int64_t *)array->data)[i];
    }
}

static int compare_rows(const uniqd_array *a, const uint64_t *a_edges, const uniqd_array *b,
                        const uint64_t *b_edges) {
    uint64_t i = *a_edges, j = *b_edges;
    for (; i < a_edges[1] && j < b_edges[1]; i++, j++)
        if (value_at(a, i) != value_at(b, j)) return value_at(a, i) < value_at(b, j) ? -1 : 1;
    return (i < a_edges[1]) - (j < b_edges[1]);
}

static uniqd_array zeros(uniqd_type type, uint64_t length) {
    const size_t bytes = MAX(length * type_size(type), 1);
    return (uniqd_array){type, length, .data = memset(test_alloc(bytes), 0, bytes)};
}

static uniqd_array draw_rows(const struct shape *shape, struct rng *rng, uint64_t *edges) {
    for (unsigned i = 0; i < shape->rows; i++)
        edges[i + 1] =
            edges[i] + (shape->is_ragged ? rng_below(rng, 8) * shape->longest / 7 : shape->longest);
    const uniqd_array input = zeros(shape->type, edges[shape->rows]);
    const size_t size = type_size(shape->type);
    for (unsigned i = 0; input.length && i < shape->rows; i++) {
        const int64_t value = (int64_t)rng_below(rng, 5) - 2;
        const float real = -(float)value;
        memcpy((char *)input.data + rng_below(rng, input.length) * size,
               shape->type == UNIQD_F32 ? (const void *)&real : &value, size);
    }
    return input;
}

START_TEST(the_different_rows_rise_and_give_the_input_back) {
    const struct shape *shape = &shapes[_i];
    struct rng rng = rng_for((uint64_t)_i);
    const uniqd_array offsets = zeros(UNIQD_U64, shape->rows + 1);
    uint64_t *edges = offsets.data;
    const uniqd_array input = draw_rows(shape, &rng, edges);
    uniqd_job job = {.operation = UNIQD_OP_DISTINCT,
                     .whole_rows = true,
                     .input = input,
                     .output = zeros(shape->type, input.length),
                     .output_offsets = zeros(UNIQD_U64, offsets.length),
                     .counts = zeros(UNIQD_U64, shape->rows),
                     .inverse = zeros(UNIQD_U64, shape->rows)};
    if (shape->is_ragged) job.offsets = offsets;
    else job.row_length = shape->longest;
    const uniqd_result result = run(job);

    uint64_t *kept = job.output_offsets.data, *inverse = job.inverse.data;
    uint64_t *counts = job.counts.data, wrong = 0;
    for (unsigned i = 0; i < shape->rows; i++) {
        wrong += compare_rows(&input, edges + i, &job.output, kept + inverse[i]) != 0;
        counts[inverse[i]]--;
    }
    for (uint64_t i = 0; i < result.count; i++)
        wrong +=
            counts[i] || (i && compare_rows(&job.output, kept + i - 1, &job.output, kept + i) >= 0);
    ck_assert_uint_eq(wrong, 0);
    ck_assert_uint_eq(result.index, kept[result.count]);
    job.offsets = offsets;
    FOR_EACH_ROLE (role) free(job_field(&job, role)->data);
}
END_TEST

static float complex_numbers[][2] = {{NAN, NAN}, {NAN, 1},  {2, NAN},   {1, 5},   {-0.0F, 0},
                                     {1, -5},    {-3, NAN}, {0, -0.0F}, {NAN, -1}};

START_TEST(complex_numbers_sort_as_in_numpy) {
    int32_t indices[9];
    uniqd_job job = {.operation = UNIQD_OP_DISTINCT,
                     .input = VIEW(UNIQD_C64, complex_numbers),
                     .indices = VIEW(UNIQD_I32, indices)};
    ck_assert_uint_eq(run(job).count, 4);
    EXPECT(indices, 4, 5, 3, 0);
    job.equality = UNIQD_NANS_UNEQUAL;
    ck_assert_uint_eq(run(job).count, 8);
    EXPECT(indices, 4, 5, 3, 6, 2, 8, 1, 0);
}
END_TEST

START_TEST(a_real_set_has_the_complex_numbers_on_its_axis) {
    double set[] = {1, 0, NAN};
    bool mask[9];
    uniqd_job job = {.operation = UNIQD_OP_ISIN,
                     .input = VIEW(UNIQD_C64, complex_numbers),
                     .set = VIEW(UNIQD_F64, set),
                     .mask = VIEW(UNIQD_BOOL, mask)};
    run(job);
    EXPECT(mask, 0, 0, 0, 0, 1, 0, 0, 1, 0);
    job.equality = UNIQD_NANS_EQUAL;
    run(job);
    EXPECT(mask, 1, 1, 1, 0, 1, 0, 1, 1, 1);
}
END_TEST

/* So many that the CPU partitions them. Each of the first three fifths differs, and the rest
 * repeat those, but for some NaNs. */
START_TEST(partitions_keep_the_order_of_first_appearance) {
    enum { KEYS = 660001, LENGTH = 1100000, NAN_PERIOD = 1000 };
    static const uniqd_type types[] = {UNIQD_F32, UNIQD_F64, UNIQD_TIME};
    uniqd_job job = {.operation = UNIQD_OP_DISTINCT,
                     .unsorted = true,
                     .equality = UNIQD_NANS_UNEQUAL,
                     .input = zeros(types[_i], LENGTH),
                     .counts = zeros(UNIQD_U32, LENGTH),
                     .inverse = zeros(UNIQD_U32, LENGTH)};
    for (unsigned i = 0; i < LENGTH; i++) {
        const double value = i >= KEYS && i % NAN_PERIOD == 0 ? NAN : -3.0 * (i % KEYS);
        if (types[_i] == UNIQD_TIME)
            ((int64_t *)job.input.data)[i] = isnan(value) ? UNIQD_NAT : (int64_t)value;
        else if (_i) ((double *)job.input.data)[i] = value;
        else ((float *)job.input.data)[i] = (float)value;
    }
    const uniqd_result result = run(job);
    uint32_t *counts = job.counts.data, *inverse = job.inverse.data, next = KEYS, wrong = 0;
    for (unsigned i = 0; i < LENGTH; i++) {
        const uint32_t place = i >= KEYS && i % NAN_PERIOD == 0 ? next++ : i % KEYS;
        wrong += inverse[i] != place;
        counts[place]--;
    }
    for (unsigned i = 0; i < next; i++) wrong += counts[i] != 0;
    ck_assert_uint_eq(wrong, 0);
    ck_assert_uint_eq(result.count, next);
    FOR_EACH_ROLE (role) free(job_field(&job, role)->data);
}
END_TEST

/* With no inverse, the list of firsts takes the place of the links. With no counts either, the
 * tallies hold only the keys' high halves, in which alone these differ. */
START_TEST(partitions_reuse_their_arrays) {
    enum { KEYS = 700001, LENGTH = 1100000 };
    uniqd_job job = {.operation = UNIQD_OP_DISTINCT,
                     .unsorted = true,
                     .min_count = (uint64_t)_i,
                     .input = zeros(UNIQD_U64, LENGTH),
                     .output = zeros(UNIQD_U64, LENGTH)};
    uint64_t *input = job.input.data, *output = job.output.data, wrong = 0;
    for (uint64_t i = 0; i < LENGTH; i++) input[i] = (KEYS - i % KEYS) << 40;
    const uint64_t count = run(job).count;
    ck_assert_uint_eq(count, job.min_count == 2 ? LENGTH - KEYS : KEYS);
    for (uint64_t i = 0; i < count; i++) wrong += output[i] != input[i];
    ck_assert_uint_eq(wrong, 0);
    FOR_EACH_ROLE (role) free(job_field(&job, role)->data);
}
END_TEST

/* Runs are counted at once. Some pass what a counter of one byte holds, and 0 has its own slot. */
START_TEST(long_runs_keep_their_counts_and_first_indices) {
    enum { LENGTH = 1 << 21, LONGEST = 600 };
    const uint64_t keys = _i ? 3001 : 7;
    uniqd_job job = {.operation = UNIQD_OP_DISTINCT,
                     .unsorted = true,
                     .input = zeros(UNIQD_U64, LENGTH),
                     .counts = zeros(UNIQD_U64, keys),
                     .indices = zeros(UNIQD_U64, keys)};
    uint64_t *input = job.input.data, *counts = job.counts.data, *indices = job.indices.data;
    uint64_t expected[3001][2] = {0};
    for (uint64_t i = 0, turn = 0; i < LENGTH; turn++) {
        if (turn < keys) expected[turn][1] = i;
        for (const uint64_t end = MIN(i + 1 + turn * 37 % LONGEST, LENGTH); i < end; i++) {
            input[i] = turn % keys * UINT64_C(0x9e3779b97f4a7c15);
            expected[turn % keys][0]++;
        }
    }
    ck_assert_uint_eq(run(job).count, keys);
    for (uint64_t i = 0; i < keys; i++)
        ck_assert(counts[i] == expected[i][0] && indices[i] == expected[i][1]);
    FOR_EACH_ROLE (role) free(job_field(&job, role)->data);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("keys");
    TCase *tcase = test_case(suite, "keys");
    tcase_add_test(tcase, a_row_differs_from_itself_with_zeros_after);
    test_add_rows(tcase, the_different_rows_rise_and_give_the_input_back, shapes);
    tcase_add_test(tcase, complex_numbers_sort_as_in_numpy);
    tcase_add_test(tcase, a_real_set_has_the_complex_numbers_on_its_axis);
    tcase_add_loop_test(tcase, partitions_keep_the_order_of_first_appearance, 0, 3);
    tcase_add_loop_test(tcase, partitions_reuse_their_arrays, 1, 3);
    tcase_add_loop_test(tcase, long_runs_keep_their_counts_and_first_indices, 0, 2);
    return suite;
}
