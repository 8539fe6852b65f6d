/* Counts, indices and byte offsets past 2^31 and 2^32, in one array of 4 GiB at a time.
 *
 * It runs only under UNIQD_TEST_LARGE=1. CK_RUN_CASE picks a back end.
 */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/differential/describe.h"
#include "tests/differential/guarded_array.h"
#include "tests/differential/target.h"

#define TWO_TO(power) (UINT64_C(1) << (power))
#define LONGEST (TWO_TO(32) + 5)

enum { TIMEOUT_S = 900, CHUNK_BYTES = 32 * MIB };

struct large {
    uniqd_client *client;
    uniqd_place on;
    enum storage storage;
    uniqd_array bytes;
};

/* Zeros, but for the last tail_length elements, which hold tail_value. */
static const struct sparse_row {
    const char *name;
    uniqd_type type;
    uint8_t tail_value;
    uint64_t length, tail_length;
} sparse_rows[] = {
    {"2^31-1 bytes", UNIQD_U8, 1, TWO_TO(31) - 1, 1},
    {"2^31+5 bytes", UNIQD_U8, 1, TWO_TO(31) + 5, 1},
    {"2^32+5 bytes", UNIQD_U8, 1, LONGEST, 2},
    {"2^30+2 words", UNIQD_U32, 7, TWO_TO(30) + 2, 1},
};

static void expect(const struct large *large, const char *name, uniqd_job job, uniqd_result want) {
    job.on = large->on;
    uniqd_result got;
    MUST(uniqd_run(large->client, &job, &got, &err));
    ck_assert_msg(results_agree(&got, &want) && got.ran_on == large->on,
                  "operation %d of %s, %s: count %" PRIu64 " and index %" PRIu64
                  " on %s, not %" PRIu64 " and %" PRIu64,
                  job.operation, name, storage_name(large->storage), got.count, got.index,
                  uniqd_place_name(got.ran_on), want.count, want.index);
}

static void set_byte(const struct large *large, uint64_t offset, uint8_t value) {
    MUST(storage_write(large->client, uniqd_subarray(large->bytes, offset, 1), &value, &err));
}

static void set_tail(const struct large *large, const struct sparse_row *row, uint8_t tail_value) {
    for (uint64_t i = row->length - row->tail_length; i < row->length; i++)
        set_byte(large, i * uniqd_type_size(row->type), tail_value);
}

static void expect_numbers(const char *name, const char *what, const uint64_t got[2],
                           uint64_t first, uint64_t second) {
    ck_assert_msg(got[0] == first && got[1] == second, "%s of %s: %" PRIu64 " and %" PRIu64, what,
                  name, got[0], got[1]);
}

/* unique and distinct agree on such an input. */
static void try_groups(const struct large *large, const struct sparse_row *row, uniqd_array input,
                       uniqd_operation operation) {
    const uint64_t zeros = row->length - row->tail_length;
    uint64_t counts[2] = {0}, indices[2] = {0};
    expect(large, row->name,
           UNIQD_JOB(.operation = operation, .input = input,
                     .counts = uniqd_view(UNIQD_U64, counts, 2),
                     .indices = uniqd_view(UNIQD_I64, indices, 2)),
           (uniqd_result){.count = 2});
    expect_numbers(row->name, "counts", counts, zeros, row->tail_length);
    expect_numbers(row->name, "first indices", indices, 0, zeros);
}

static void try_select_and_diff(const struct large *large, const struct sparse_row *row,
                                uniqd_array input) {
    const uint64_t zeros = row->length - row->tail_length;
    uint64_t indices[2] = {0};
    expect(large, row->name,
           UNIQD_JOB(.operation = UNIQD_OP_SELECT, .input = input,
                     .indices = uniqd_view(UNIQD_U64, indices, 2)),
           (uniqd_result){.count = row->tail_length});
    expect_numbers(row->name, "selected indices", indices, zeros,
                   row->tail_length > 1 ? zeros + 1 : 0);

    const double pairs = (double)(row->length - 1), value = row->tail_value;
    const double tail = (double)row->tail_length;
    expect(large, row->name,
           UNIQD_JOB(.operation = UNIQD_OP_DIFF, .input = uniqd_subarray(input, 0, row->length - 1),
                     .other = uniqd_subarray(input, 1, row->length - 1)),
           (uniqd_result){.count = 1,
                          .found = true,
                          .index = zeros - 1,
                          .max_abs = row->tail_value,
                          .max_abs_index = zeros - 1,
                          .max_rel = 1,
                          .max_rel_index = zeros - 1,
                          .finite = row->length - 1,
                          .mean_abs = value / pairs,
                          .rmse = value / sqrt(pairs),
                          .rel_l2 = 1 / sqrt(tail),
                          .cosine = tail > 1 ? sqrt((tail - 1) / tail) : NAN,
                          .input_rms = value * sqrt((tail - 1) / pairs),
                          .other_rms = value * sqrt(tail / pairs),
                          .max_ulps = UNIQD_NO_ULPS});
}

static void try_two_rows(const struct large *large, const struct sparse_row *row,
                         uniqd_array input) {
    const uint64_t zeros = row->length - row->tail_length, offsets[] = {0, 1, row->length};
    uint64_t indices[2] = {0};
    expect(large, row->name,
           UNIQD_JOB(.operation = UNIQD_OP_FIND, .input = input,
                     .offsets = uniqd_view(UNIQD_U64, offsets, COUNT_OF(offsets)),
                     .row_indices = uniqd_view(UNIQD_U64, indices, 2)),
           (uniqd_result){.found = true, .index = zeros});
    expect_numbers(row->name, "row indices", indices, 1, zeros - 1);
}

/* The first element and the last, in each order. */
static void try_one_stride(const struct large *large, const struct sparse_row *row,
                           uniqd_array input) {
    input.length = 2;
    input.stride = (int64_t)((row->length - 1) * uniqd_type_size(row->type));
    expect(large, row->name, UNIQD_JOB(.operation = UNIQD_OP_FIND, .input = input),
           (uniqd_result){.found = true, .index = 1});
    input.offset += (uint64_t)input.stride;
    input.stride = -input.stride;
    expect(large, row->name, UNIQD_JOB(.operation = UNIQD_OP_COUNT, .input = input),
           (uniqd_result){.count = 1});
}

static void try_sparse(const struct large *large, const struct sparse_row *row) {
    uniqd_array input = large->bytes;
    input.type = row->type;
    input.length = row->length;
    const uint64_t zeros = row->length - row->tail_length;
    set_tail(large, row, row->tail_value);

    expect(large, row->name,
           UNIQD_JOB(.operation = UNIQD_OP_COUNT, .input = input,
                     .predicate = uniqd_compare(UNIQD_EQ, uniqd_int(0))),
           (uniqd_result){.count = zeros});
    expect(large, row->name,
           UNIQD_JOB(.operation = UNIQD_OP_FIND, .input = input,
                     .predicate = uniqd_compare(UNIQD_EQ, uniqd_int(row->tail_value))),
           (uniqd_result){.found = true, .index = zeros});
    expect(large, row->name,
           UNIQD_JOB(.operation = UNIQD_OP_MISMATCH, .input = input,
                     .other = uniqd_subarray(input, 1, row->length)),
           (uniqd_result){.found = true, .index = zeros - 1});

    uint32_t kept[2] = {0};
    expect(large, row->name,
           UNIQD_JOB(.operation = UNIQD_OP_UNIQUE, .input = input,
                     .output = uniqd_view(row->type, kept, 2)),
           (uniqd_result){.count = 2});
    uint8_t want[sizeof kept] = {0};
    want[uniqd_type_size(row->type)] = row->tail_value;
    ck_assert_mem_eq(kept, want, sizeof kept);

    try_groups(large, row, input, UNIQD_OP_UNIQUE);
    try_groups(large, row, input, UNIQD_OP_DISTINCT);
    try_select_and_diff(large, row, input);
    try_two_rows(large, row, input);
    try_one_stride(large, row, input);
    set_tail(large, row, 0);
}

/* Byte i is i % 251, a period that no wrapped offset shares. */
enum { PERIOD = 251 };

static uint8_t *make_pattern(void) {
    uint8_t *pattern = test_alloc(CHUNK_BYTES + PERIOD);
    for (size_t i = 0; i < CHUNK_BYTES + PERIOD; i++) pattern[i] = (uint8_t)(i % PERIOD);
    return pattern;
}

static void write_pattern(const struct large *large, uniqd_array to, const uint8_t *pattern) {
    for (uint64_t at = 0; at < to.length; at += CHUNK_BYTES)
        MUST(storage_write(large->client, uniqd_subarray(to, at, CHUNK_BYTES),
                           pattern + at % PERIOD, &err));
}

static void expect_pattern(const struct large *large, uniqd_array array, const uint8_t *pattern) {
    uint8_t *got = test_alloc(CHUNK_BYTES);
    for (uint64_t at = 0; at < array.length; at += CHUNK_BYTES) {
        const uniqd_array chunk = uniqd_subarray(array, at, CHUNK_BYTES);
        MUST(storage_read(large->client, chunk, got, &err));
        ck_assert_msg(memcmp(got, pattern + at % PERIOD, chunk.length) == 0,
                      "%s: wrong output in the chunk at %" PRIu64, storage_name(large->storage),
                      at);
    }
    free(got);
}

/* The pattern with its first and last elements doubled, so that unique moves all the rest. */
static void try_dense(const struct large *large) {
    const char *name = "2^32+5 bytes with two pairs";
    const uint64_t runs = LONGEST - 2;
    const uniqd_array all = uniqd_subarray(large->bytes, 0, LONGEST);
    uint8_t *pattern = make_pattern();
    write_pattern(large, uniqd_subarray(all, 1, runs), pattern);
    set_byte(large, LONGEST - 1, (runs - 1) % PERIOD);

    expect(large, name,
           UNIQD_JOB(.operation = UNIQD_OP_ADJACENT_FIND, .input = uniqd_subarray(all, 1, LONGEST)),
           (uniqd_result){.found = true, .index = runs - 1});
    expect(large, name, UNIQD_JOB(.operation = UNIQD_OP_UNIQUE_COUNT, .input = all),
           (uniqd_result){.count = runs});
    expect(large, name, UNIQD_JOB(.operation = UNIQD_OP_UNIQUE, .input = all, .output = all),
           (uniqd_result){.count = runs});
    expect_pattern(large, uniqd_subarray(all, 0, runs), pattern);
    free(pattern);
}

static void try_storage(const struct target *target, enum storage storage) {
    struct large large = {target->clients[TEST_UNIX], target->backend->on, .storage = storage};
    MUST(storage_alloc(large.client, storage, UNIQD_U8, TWO_TO(32) + 8, &large.bytes, &err));
    for (size_t i = 0; i < COUNT_OF(sparse_rows); i++) try_sparse(&large, &sparse_rows[i]);
    try_dense(&large);
    MUST(storage_free(large.client, storage, large.bytes, &err));
}

START_TEST(nothing_wraps_at_32_bits) {
    struct target target;
    if (!target_open(&target, &test_backends[_i], NULL)) return;
    try_storage(&target, IN_SHARED);
    if (target.native_storage == IN_GPU) try_storage(&target, IN_GPU);
    target_close(&target);
}
END_TEST

Suite *test_suite(void) {
    if (!test_setting("UNIQD_TEST_LARGE", 0))
        test_skip_program("it needs 6 GiB of memory; set UNIQD_TEST_LARGE=1");
    Suite *suite = suite_create("large");
    for (int i = 0; i < (int)COUNT_OF(test_backends); i++) {
        TCase *tcase = test_case(suite, test_backends[i].name);
        tcase_set_timeout(tcase, TIMEOUT_S);
        tcase_add_loop_test(tcase, nothing_wraps_at_32_bits, i, i + 1);
    }
    return suite;
}
