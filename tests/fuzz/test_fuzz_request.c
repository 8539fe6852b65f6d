/* Drives the fuzz target briefly without libFuzzer, on damaged copies of valid requests. It also
 * writes those requests to the folder $UNIQD_FUZZ_CORPUS, for libFuzzer to start from. */
#include <endian.h>
#include <stdlib.h>

#include "proto/wire/array_name.h"
#include "proto/wire/member.h"
#include "proto/wire/plain.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/request.h"
#include "tests/support/harness.h"

enum { LENGTH = 8, COPIES = 2000, MUTATIONS = 3, LONGEST_TOKEN = 10 };

#define OF(tag)                                                                                    \
    { .type = UNIQD_##tag, .length = LENGTH }
#define HELD(tag, at)                                                                              \
    { .type = UNIQD_##tag, .length = LENGTH, .handle = 1, .offset = (at) }
#define RECORDS                                                                                    \
    { .type = UNIQD_RECORD, .length = LENGTH, .record = &record }
#define NUMBERS(count)                                                                             \
    { .type = UNIQD_I64, .length = (count) }
#define JOB(tag, ...)                                                                              \
    {                                                                                              \
#tag, { .operation = UNIQD_OP_##tag, __VA_ARGS__ }                                         \
    }

static const uniqd_field fields[] = {{"p", UNIQD_I32, 0, 0}, {"q", UNIQD_F16, 5, 3}};
static const uniqd_record record = {12, COUNT_OF(fields), fields};
static const uniqd_reference reference = {"user/name", "member", .form = 1};
static const uniqd_scalar parameters[] = {{UNIQD_SIGNED, .as.i = -3}, {UNIQD_REAL, .as.f = 0.5}};
static const struct request_payload {
    uint64_t numbers[2 * LENGTH];
    int64_t wide_offsets[LENGTH + 1];
    int32_t offsets[LENGTH + 1];
    char text[52];
} payload = {{0, 3, 3, LENGTH, UINT64_MAX, 7, 7, 1},
             {2, 2, 4, 8, 8, 28, 48, 50, 52},
             {0, 4, 8, 8, 28, 48, 48, 50, 52},
             "OsloOsloLlanfairpwllgwyngyllLlanfairpwllgwyngyllOsO"};
static const uniqd_record result_record = {.size = sizeof(uniqd_result)};
static const uniqd_field column_fields[] = {{"p", UNIQD_I32, 0, 0}, {"q", UNIQD_F8E4M3, 6, 0}};
static const uniqd_record zipped = {8, COUNT_OF(column_fields), column_fields};
static const uniqd_array columns[] = {OF(I32), OF(F8E4M3)};
static const uniqd_array tensors[] = {OF(C64), HELD(F8E5M2, 3), RECORDS};
static const uniqd_array goldens[] = {OF(C128), {UNIQD_BF16, LENGTH, .named = &reference}, RECORDS};

#define ZIP                                                                                        \
    { UNIQD_RECORD, LENGTH, .record = &zipped, .children = columns }
#define ZIP_OF(layout, arrays)                                                                     \
    { UNIQD_RECORD, LENGTH, .record = &(layout), .children = (arrays) }
#define IN_PAYLOAD(tag, part)                                                                      \
    { UNIQD_##tag, COUNT_OF(payload.part), .offset = offsetof(struct request_payload, part) }
#define BITS_AT(at)                                                                                \
    { UNIQD_BITS, LENGTH / 8, .offset = (at) }
#define EACH(arrays)                                                                               \
    { UNIQD_EACH, COUNT_OF(arrays), .children = (arrays) }

static const uniqd_field table_fields[] = {
    {"city", UNIQD_TEXT, 0, 0}, {NULL, UNIQD_OFFSETS, 0, 0},  {NULL, UNIQD_MISSING, 21, 0},
    {"town", UNIQD_TEXT, 4, 0}, {NULL, UNIQD_OFFSETS, 0, 0},  {"day", UNIQD_TIME, 8, 0},
    {"n", UNIQD_I32, 16, 0},    {NULL, UNIQD_MISSING, 22, 0}, {"is_open", UNIQD_BOOL, 20, 0}};
static const uniqd_record table = {24, COUNT_OF(table_fields), table_fields};
static const uniqd_record city = {24, 3, table_fields};
static const uniqd_array cells[] = {IN_PAYLOAD(U8, text),
                                    IN_PAYLOAD(I32, offsets),
                                    BITS_AT(56 + 128),
                                    IN_PAYLOAD(U8, text),
                                    IN_PAYLOAD(I64, wide_offsets),
                                    OF(TIME),
                                    HELD(I32, 16),
                                    HELD(BOOL, 20),
                                    BITS_AT(8)};
static const uniqd_field nullable_fields[] = {{NULL, UNIQD_DURATION, 0, 0},
                                              {NULL, UNIQD_MISSING, 8, 0}};
static const uniqd_record nullable = {16, COUNT_OF(nullable_fields), nullable_fields};
static const uniqd_array with_bits[] = {OF(DURATION), BITS_AT(40)};
static const uniqd_array with_mask[] = {OF(DURATION), OF(BOOL)};

#define TABLE ZIP_OF(table, cells)
#define CITY ZIP_OF(city, cells)
#define NAMED_JOB(tag, name, ...)                                                                  \
    {                                                                                              \
#tag "-" name, { .operation = UNIQD_OP_##tag, __VA_ARGS__ }                                \
    }

static const struct {
    const char *name;
    uniqd_job job;
} jobs[] = {
    JOB(COUNT, .input = OF(F32), .predicate = {UNIQD_GT, .value = {UNIQD_REAL, .as.f = 1}},
        .row_length = 2, .row_counts = NUMBERS(4)),
    JOB(FIND, .input = RECORDS,
        .predicate = {.text = "x.p > $0 and x.q[1] < $1", .parameters = parameters, 2}),
    JOB(EQUAL, .input = OF(F64), .other = HELD(I16, 2), .rtol = 0.1, .atol = 1, .row_length = 4,
        .row_equal = OF(BOOL)),
    JOB(MISMATCH, .input = OF(U8), .other = {UNIQD_U8, LENGTH, .named = &reference},
        .offsets = NUMBERS(4), .row_indices = NUMBERS(3)),
    JOB(UNIQUE, .input = HELD(I32, 0), .output = HELD(I32, 0), .carry = RECORDS, .carried = RECORDS,
        .counts = OF(U32), .inverse = OF(I32), .min_length = 2),
    JOB(UNIQUE_COUNT, .input = {UNIQD_BF16, LENGTH, .offset = 64, .stride = -6},
        .equality = UNIQD_BITWISE),
    JOB(ADJACENT_FIND, .input = OF(I64), .predicate = {.text = "a // 2 == b // 2"}),
    JOB(COPY, .input = {UNIQD_U16, LENGTH, .stride = UNIQD_BROADCAST}, .output = HELD(U16, 64)),
    JOB(SELECT, .input = OF(I8), .output = OF(I8), .indices = OF(U64), .offsets = NUMBERS(4),
        .output_offsets = NUMBERS(4)),
    JOB(DIFF, .input = OF(F16), .other = HELD(F32, 8), .indices = OF(I64)),
    JOB(DISTINCT, .input = RECORDS, .output = RECORDS, .counts = OF(I64), .inverse = OF(I64)),
    JOB(ISIN, .input = OF(I64), .set = HELD(F32, 8), .mask = OF(BOOL)),
    {"DISTINCT-unsorted",
     {.operation = UNIQD_OP_DISTINCT,
      .input = OF(F64),
      .output = OF(F64),
      .inverse = OF(I32),
      .offsets = NUMBERS(4),
      .unsorted = true,
      .min_count = 2}},
    {"DIFF-each",
     {.operation = UNIQD_OP_DIFF,
      .input = EACH(tensors),
      .other = EACH(goldens),
      .results = {UNIQD_RECORD, COUNT_OF(tensors), .record = &result_record}}},
    {"COUNT-each",
     {.operation = UNIQD_OP_COUNT, .input = EACH(columns), .predicate = {.text = "x > 1"}}},
    {"UNIQUE-zip", {.operation = UNIQD_OP_UNIQUE, .input = ZIP, .output = ZIP, .counts = OF(I64)}},
    {"SELECT-set",
     {.operation = UNIQD_OP_SELECT,
      .input = RECORDS,
      .set = RECORDS,
      .invert = true,
      .output = RECORDS,
      .row_length = 4}},
    NAMED_JOB(DISTINCT, "whole-rows", .input = OF(F32), .output = OF(F32), .row_length = 2,
              .whole_rows = true, .counts = OF(I64), .inverse = OF(I32)),
    NAMED_JOB(DISTINCT, "ragged-rows", .input = OF(U8), .output = OF(U8), .offsets = NUMBERS(4),
              .whole_rows = true, .output_offsets = NUMBERS(4), .indices = OF(I64)),
    NAMED_JOB(DISTINCT, "text", .input = CITY, .indices = OF(I64), .counts = OF(I64)),
    NAMED_JOB(DISTINCT, "table", .input = TABLE, .inverse = OF(I32)),
    NAMED_JOB(DISTINCT, "table-unsorted", .input = TABLE, .indices = OF(I64), .unsorted = true),
    NAMED_JOB(COUNT, "literals", .input = TABLE,
              .predicate = {.text = "x.city in ('Os', 'Oslo') or x.n > 1"}),
    NAMED_JOB(FIND, "two-texts", .input = TABLE, .predicate = {.text = "x.city == x.town"}),
    NAMED_JOB(DIFF, "table", .input = TABLE, .other = TABLE, .indices = OF(I64)),
    NAMED_JOB(MISMATCH, "text", .input = OF(U32), .other = CITY,
              .predicate = {.text = "a > 0 or b.city != ''"}),
    NAMED_JOB(ISIN, "table", .input = TABLE, .set = TABLE, .mask = OF(BOOL)),
    NAMED_JOB(UNIQUE, "text", .input = CITY, .carry = HELD(I32, 0), .carried = HELD(I32, 0),
              .offsets = NUMBERS(4), .output_offsets = NUMBERS(4)),
    NAMED_JOB(DISTINCT, "missing", .input = ZIP_OF(nullable, with_bits),
              .output = ZIP_OF(nullable, with_mask), .counts = OF(I64)),
    NAMED_JOB(ISIN, "missing", .input = OF(DURATION), .set = ZIP_OF(nullable, with_bits),
              .mask = OF(BOOL)),
    NAMED_JOB(COPY, "missing", .input = ZIP_OF(nullable, with_bits),
              .output = ZIP_OF(nullable, with_mask)),
};

/* Varints at the edges, the tags of common fields, and bytes that no message may repeat. */
static const char *const tokens[] = {"\1",
                                     "\2",
                                     "\16",
                                     "\177",
                                     "\x80\x08",
                                     "\xff\xff\xff\xff\x0f",
                                     "\x80\x80\x80\x80\x80\x80\x80\x80\x80\1",
                                     "\xff\xff\xff\xff\xff\xff\xff\xff\xff\1",
                                     "\x08",
                                     "\x10",
                                     "\x28",
                                     "\033",
                                     "\377"};

static void vary(const char *name, const Uniqd__Request *request, struct rng rng) {
    const size_t head = frame_head_size(&request->base), size = head + sizeof payload;
    uint8_t *valid = test_alloc(size), *copy = test_alloc(size + MUTATIONS * LONGEST_TOKEN);
    frame_write_head(&request->base, valid);
    memcpy(valid + head, &payload, sizeof payload);
    uniqd_error err;
    ck_assert_msg(fuzz_request(valid, size, &err) == UNIQD_OK, "%s: %s", name, err.message);
    const char *corpus = getenv("UNIQD_FUZZ_CORPUS");
    if (corpus) test_write_file(path_join(corpus, name).text, valid, size);

    unsigned refused = 0;
    for (int i = 0; i < COPIES; i++) {
        char *message = (char *)copy + FRAME_PREFIX_BYTES;
        size_t length = head - FRAME_PREFIX_BYTES;
        memcpy(copy, valid, head);
        /* A change of length mostly ends at the outermost message, so half keep theirs. */
        for (uint64_t left = rng_between(&rng, 1, MUTATIONS); left; left--)
            if (i % 2) length = mutate(message, length, RNG_PICK(&rng, tokens), &rng);
            else message[rng_below(&rng, length)] = (char)rng_below(&rng, left == 1 ? 16 : 256);
        const uint32_t prefix = htole32((uint32_t)length);
        memcpy(copy, &prefix, sizeof prefix);
        memcpy(message + length, &payload, sizeof payload);
        refused += fuzz_request(copy, sizeof prefix + length + sizeof payload, &err) != UNIQD_OK;
    }
    ck_assert_msg(refused && refused < COPIES, "%s: %u were refused", name, refused);
    /* Offsets are data, which a sound message can have wrong. */
    for (int i = 0; i < COPIES / 4; i++) {
        memcpy(copy, valid, size);
        copy[head + rng_below(&rng, sizeof payload)] = (uint8_t)rng_below(&rng, i % 2 ? 64 : 256);
        const uniqd_status status = fuzz_request(copy, size, &err);
        if (!status_has_result(status) && status != UNIQD_E_INVALID)
            ck_abort_msg("%s: %s", name, err.message);
    }
    for (size_t cut = 0; cut < head; cut++)
        ck_assert_int_eq(fuzz_request(valid, cut, &err), UNIQD_E_PROTOCOL);
    free(copy);
    free(valid);
}

static void vary_fixed_layout(const char *name, const uniqd_job *job, struct rng rng) {
    uint8_t valid[FRAME_MAX_HEAD], copy[FRAME_MAX_HEAD];
    const size_t head = plain_job_write(job, 1, valid), size = head + sizeof payload;
    if (!head) return;
    memcpy(valid + head, &payload, sizeof payload);
    uniqd_error err;
    ck_assert_msg(fuzz_request(valid, size, &err) == UNIQD_OK, "%s: %s", name, err.message);
    unsigned refused = 0;
    for (int i = 0; i < COPIES; i++) {
        memcpy(copy, valid, size);
        for (uint64_t left = rng_between(&rng, 1, MUTATIONS); left; left--)
            copy[rng_between(&rng, FRAME_PREFIX_BYTES, head - 1)] =
                (uint8_t)rng_below(&rng, left == 1 ? 16 : 256);
        refused += fuzz_request(copy, size, &err) != UNIQD_OK;
    }
    ck_assert_msg(refused && refused < COPIES, "%s: %u were refused", name, refused);
}

START_TEST(damaged_jobs_are_run_or_refused) {
    vary_fixed_layout(jobs[_i].name, &jobs[_i].job, rng_for((uint64_t)_i));
    struct job_message *message = test_alloc(sizeof *message);
    ck_assert_int_eq(job_encode(&jobs[_i].job, message, NULL), UNIQD_OK);
    Uniqd__Children children;
    ck_assert_int_eq(children_encode(&jobs[_i].job, 0, &children, &message->parts, NULL), UNIQD_OK);
    if (children.n_arrays) message->job.children = &children;
    Uniqd__Request request = UNIQD__REQUEST__INIT;
    request.kind_case = UNIQD__REQUEST__KIND_JOB;
    request.job = &message->job;
    vary(jobs[_i].name, &request, rng_for((uint64_t)_i));
    allocations_free(message->parts);
    free(message);
}
END_TEST

static const uint64_t shape[] = {2, 4};
static const uniqd_time_unit units[] = {{0}, {0}, {UNIQD_DAYS, 7, true}, {0}, {0}};
static const uniqd_member members[] = {{"prices", RECORDS, shape, 2, .note = "a note"},
                                       {"table", TABLE, .units = units}};

START_TEST(damaged_members_are_decoded_or_refused) {
    struct member_message *message = test_alloc(sizeof *message);
    ck_assert_int_eq(member_encode(&members[_i], message, NULL), UNIQD_OK);
    Uniqd__Append append = UNIQD__APPEND__INIT;
    append.member = &message->member;
    Uniqd__Request request = UNIQD__REQUEST__INIT;
    request.kind_case = UNIQD__REQUEST__KIND_APPEND;
    request.append = &append;
    vary(members[_i].name, &request, rng_for(COUNT_OF(jobs) + (uint64_t)_i));
    free(message);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("fuzz-request");
    TCase *tcase = test_case(suite, "fuzz-request");
    test_add_rows(tcase, damaged_jobs_are_run_or_refused, jobs);
    test_add_rows(tcase, damaged_members_are_decoded_or_refused, members);
    return suite;
}
