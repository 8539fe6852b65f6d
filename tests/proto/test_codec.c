/* A valid job, and a result, survive their messages. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/wire/plain.h"
#include "tests/proto/jobs.h"
#include "tests/support/harness.h"

static const uniqd_record largest = {.size = UNIQD_MAX_RECORD_BYTES};

static const struct {
    const char *name;
    uniqd_job job;
} valid[] = {
    // clang-format off
    {"count of the non-zero", {OP(COUNT), BYTES(3)}},
    {"empty input", {OP(UNIQUE_COUNT), BYTES(0)}},
    {"the largest array", {OP(COUNT), WORDS(MAX_ARRAY_BYTES / 4)}},
    {"the lowest integer",
     {OP(FIND), BYTES(3),
             .predicate = {UNIQD_GE, .value = {UNIQD_SIGNED, {.i = INT64_MIN}}}}},
    {"the highest integer",
     {OP(FIND), BYTES(3),
             .predicate = {UNIQD_LT, .value = {UNIQD_UNSIGNED, {.u = UINT64_MAX}}}}},
    {"a NaN option with !=",
     {OP(COUNT), BYTES(3), .predicate = {UNIQD_NE, .value = {UNIQD_REAL, {.f = -0.0}}},
             .equality = UNIQD_NANS_EQUAL}},
    {"arrays of different lengths", {OP(EQUAL), BYTES(3), BYTES(4)}},
    {"an output that may prove too small", {OP(UNIQUE), BYTES(3), .output = BYTES(0)}},
    {"every option",
     {OP(MISMATCH), WORDS_AT(UINT64_MAX, 4, 2), WORDS_AT(7, 8, 1), .equality = UNIQD_BITWISE,
             .on = UNIQD_ON_GPU, .timeout_us = UINT64_MAX}},
    {"two types, with a tolerance",
     {OP(EQUAL), BYTES(1), OF(F64, 1), .equality = UNIQD_NANS_EQUAL,
             .rtol = 0.1, .atol = 2}},
    {"two layouts with as many values", {OP(DIFF), RECORDS(point, 2), RECORDS(opaque, 2)}},
    {"any two layouts, with an expression",
     {OP(EQUAL), RECORDS(point, 2), BYTES(2), .predicate.text = "a.x == b"}},
    {"the largest record", {OP(DISTINCT), RECORDS(largest, 2)}},
    {"the longest field name", COUNT_RECORDS(1, {NAME_OF_63, UNIQD_U8, 0, 0})},
    {"a record at any offset",
     {OP(COUNT), {UNIQD_RECORD, 1, .handle = 1, .offset = 5, .record = &point}}},
    {"strides", {OP(EQUAL), STRIDED_AT(28, 5, -7), STRIDED_AT(0, 5, UNIQD_BROADCAST)}},
    {"parameters",
     {OP(COUNT), BYTES(1), .predicate = {.text = "x > $2", parameters, 3}}},
    {"every output of unique",
     {OP(UNIQUE), RECORDS(point, 4), .min_length = 2, .output = RECORDS(point, 1),
             .carry = RECORDS(opaque, 4), .carried = RECORDS(opaque, 2), .counts = OF(I32, 3),
             .indices = OF(U64, 0), .inverse = OF(I64, 4), .offsets = WORDS(3),
             .output_offsets = WORDS(3), .row_counts = WORDS(2)}},
    {"every output of diff",
     {OP(DIFF), BYTES(6), BYTES(6), .indices = WORDS(6), .row_length = 3,
             .output_offsets = WORDS(3), .row_counts = WORDS(2), .row_indices = WORDS(2),
             .row_equal = OF(BOOL, 2)}},
    {"select for its indices alone", {OP(SELECT), BYTES(3), .indices = WORDS(3)}},
    {"no rows at all", {OP(COUNT), BYTES(0), .offsets = WORDS(1), .row_counts = WORDS(0)}},
    {"the most that i32 counts", {OP(UNIQUE), BYTES(INT32_MAX), .counts = OF(I32, 1)}},
    {"narrow indices within short rows",
     {OP(SELECT), BYTES(8 * GIB), .indices = OF(I32, 1), .row_length = 8}},
    {"distinct unsorted", {OP(DISTINCT), BYTES(3), .unsorted = true}},
    {"the largest minimum count", {OP(DISTINCT), BYTES(3), .min_count = UINT64_MAX}},
    {"bincount", {OP(BINCOUNT), BYTES(3), .counts = OF(I64, 4), .bins = 4}},
    {"isin", {OP(ISIN), BYTES(3), .set = OF(F64, 9), .mask = OF(BOOL, 3)}},
    {"an empty set, inverted", {OP(FIND), BYTES(3), .set = BYTES(0), .invert = true}},
    {"the largest set",
     {OP(COUNT), BYTES(3), .set = BYTES(2 * GIB), .equality = UNIQD_BITWISE}},
    {"a set of other records",
     {OP(SELECT), RECORDS(opaque, 4), .set = RECORDS(point, 2), .output = RECORDS(opaque, 4),
             .row_length = 2, .equality = UNIQD_NANS_EQUAL}},
    // clang-format on
};

static bool texts_match(const char *a, const char *b) {
    return strcmp(a ? a : "", b ? b : "") == 0;
}

static bool fields_match(const uniqd_record *a, const uniqd_record *b) {
    if (a->field_count != b->field_count) return false;
    for (unsigned i = 0; i < a->field_count; i++) {
        const uniqd_field *x = &a->fields[i], *y = &b->fields[i];
        if (!texts_match(x->name, y->name) || x->type != y->type || x->offset != y->offset ||
            x->count != y->count)
            return false;
    }
    return true;
}

/* Only the arrays that are looked into need their fields. */
static bool arrays_match(const uniqd_array *a, const uniqd_array *b, enum role role) {
    return a->type == b->type && a->length == b->length && a->handle == b->handle &&
           a->offset == b->offset && a->stride == b->stride && element_size(a) == element_size(b) &&
           (!a->record || (role > ROLE_OTHER && role != ROLE_SET) ||
            fields_match(a->record, b->record));
}

static bool scalars_match(uniqd_scalar a, uniqd_scalar b) {
    return a.kind == b.kind && a.as.u == b.as.u;
}

static bool predicates_match(uniqd_predicate a, uniqd_predicate b) {
    if (a.parameter_count != b.parameter_count) return false;
    for (unsigned i = 0; i < a.parameter_count; i++)
        if (!scalars_match(a.parameters[i], b.parameters[i])) return false;
    return a.comparison == b.comparison && scalars_match(a.value, b.value) &&
           texts_match(a.text, b.text);
}

static bool jobs_match(uniqd_job a, uniqd_job b) {
    FOR_EACH_ROLE (role)
        if (!arrays_match(job_field(&a, role), job_field(&b, role), role)) return false;
    return a.operation == b.operation && predicates_match(a.predicate, b.predicate) &&
           a.equality == b.equality && a.rtol == b.rtol && a.atol == b.atol &&
           a.min_length == b.min_length && a.row_length == b.row_length && a.on == b.on &&
           a.timeout_us == b.timeout_us && a.unsorted == b.unsorted && a.min_count == b.min_count &&
           a.bins == b.bins && a.invert == b.invert && a.whole_rows == b.whole_rows;
}

/* The decoded job must stand without the message, which is freed. */
static uniqd_status deliver(const Uniqd__Job *sent, uniqd_job *out, struct job_parts *parts,
                            uniqd_error *err) {
    uint8_t *packed = test_alloc(uniqd__job__get_packed_size(sent));
    Uniqd__Job *received = uniqd__job__unpack(NULL, uniqd__job__pack(sent, packed), packed);
    free(packed);
    ck_assert_ptr_nonnull(received);
    const uniqd_status status = job_decode(received, out, parts, err);
    uniqd__job__free_unpacked(received, NULL);
    return status == UNIQD_OK ? job_validate(out, err) : status;
}

static void expect_fixed_layout_to_hold(const char *name, const uniqd_job *job) {
    bool is_plain =
        !job->unsorted && !job->min_count && !job->invert && !job->bins && !job->whole_rows;
    FOR_EACH_ROLE_IN (role, job_roles(job)) {
        const uniqd_array *array = job_array(job, role);
        is_plain &=
            !array->stride && !array->record && !array->named && array->length < UINT64_C(1) << 56;
    }
    uint8_t bytes[FRAME_MAX_HEAD];
    const size_t size = plain_job_write(job, 77, bytes);
    ck_assert_msg((size > 0) == is_plain, "%s", name);
    if (!size) return;
    uint64_t id;
    struct frame frame;
    for (size_t cut = 0; cut < size; cut++)
        ck_assert_int_eq(plain_job_open(bytes, cut, &id, &frame, NULL), UNIQD_E_PROTOCOL);
    ck_assert_int_eq(plain_job_open(bytes, size + 3, &id, &frame, NULL), UNIQD_OK);
    ck_assert(id == 77 && frame.payload == bytes + size && frame.payload_size == 3);
    uniqd_job decoded;
    struct allocations *parts = NULL;
    ck_assert_int_eq(plain_job_decode(bytes, &decoded, &parts, NULL), UNIQD_OK);
    ck_assert_msg(jobs_match(decoded, *job), "%s: it changed in the fixed layout", name);
    allocations_free(parts);
}

static void expect_to_survive(const char *name, const uniqd_job *job) {
    uniqd_error err;
    ck_assert_msg(job_validate(job, &err) == UNIQD_OK, "%s: %s", name, err.message);
    struct job_message sent;
    job_encode(job, &sent, NULL);
    uniqd_job decoded;
    struct job_parts parts = {0};
    ck_assert_msg(deliver(&sent.job, &decoded, &parts, &err) == UNIQD_OK, "%s: %s", name,
                  err.message);
    ck_assert_msg(jobs_match(decoded, *job), "%s: it changed on the way", name);
    job_parts_free(&parts);
    expect_fixed_layout_to_hold(name, job);
}

START_TEST(a_valid_job_survives_its_message) { expect_to_survive(valid[_i].name, &valid[_i].job); }
END_TEST

START_TEST(a_job_at_every_limit_survives_and_fits_a_frame) {
    static char names[UNIQD_MAX_FIELDS][UNIQD_MAX_FIELD_NAME + 1], text[UNIQD_MAX_TEXT + 2];
    uniqd_field fields[UNIQD_MAX_FIELDS];
    for (unsigned i = 0; i < UNIQD_MAX_FIELDS; i++) {
        snprintf(names[i], sizeof names[i], "f%0*u", UNIQD_MAX_FIELD_NAME - 1, i);
        fields[i] = (uniqd_field){names[i], UNIQD_F16, 4 * i, 2};
    }
    const uniqd_record record = {UNIQD_MAX_RECORD_BYTES, UNIQD_MAX_FIELDS, fields};
    uniqd_scalar values[UNIQD_MAX_PARAMETERS];
    for (unsigned i = 0; i < UNIQD_MAX_PARAMETERS; i++)
        values[i] = (uniqd_scalar){UNIQD_UNSIGNED, {.u = UINT64_MAX - i}};
    memset(text, 'a', UNIQD_MAX_TEXT);
    const uniqd_job job = {OP(DIFF), RECORDS(record, 1), RECORDS(record, 1),
                           .predicate = {.text = text, values, UNIQD_MAX_PARAMETERS}};
    expect_to_survive("the largest job", &job);
    expect_to_survive("the largest plain job",
                      &(uniqd_job){OP(COUNT), BYTES(1), .predicate = job.predicate});

    struct job_message sent;
    job_encode(&job, &sent, NULL);
    ck_assert_uint_lt(uniqd__job__get_packed_size(&sent.job) + KIB, FRAME_MAX_HEAD);

    text[UNIQD_MAX_TEXT] = 'a';
    ck_assert_int_eq(job_validate(&job, NULL), UNIQD_E_LIMIT);
}
END_TEST

START_TEST(children_survive_in_messages_that_fit_a_frame) {
    enum { COUNT = 3000, NAMED_FROM = 2000 };
    char member[UNIQD_MAX_MEMBER_NAME + 1] = "";
    memset(member, 'm', UNIQD_MAX_MEMBER_NAME);
    const uniqd_reference reference = {"model", member, .form = 1};
    uniqd_array *arrays = test_alloc(COUNT * sizeof *arrays);
    for (unsigned i = 0; i < COUNT; i++)
        arrays[i] = (uniqd_array){i % 2 ? UNIQD_C64 : UNIQD_F8E5M2, i, .offset = 8 * i,
                                  .named = i < NAMED_FROM ? NULL : &reference};
    const uniqd_array each = {UNIQD_EACH, COUNT, .children = arrays};
    const uniqd_job job = {OP(DIFF), .input = each, .other = each};
    uint8_t frame[FRAME_MAX_HEAD];
    ck_assert_uint_eq(plain_job_write(&job, 1, frame), 0);

    struct job_parts parts = {0};
    while (parts.child_count < 2 * COUNT) {
        struct allocations *messages = NULL;
        Uniqd__Children sent;
        ck_assert_int_eq(children_encode(&job, parts.child_count, &sent, &messages, NULL),
                         UNIQD_OK);
        ck_assert_uint_le(uniqd__children__get_packed_size(&sent), FRAME_MAX_CONTENT);
        ck_assert_int_eq(children_decode(&sent, &parts, NULL), UNIQD_OK);
        allocations_free(messages);
    }
    struct job_message sent;
    uniqd_job decoded;
    ck_assert_int_eq(job_encode(&job, &sent, NULL), UNIQD_OK);
    ck_assert_int_eq(deliver(&sent.job, &decoded, &parts, NULL), UNIQD_OK);
    for (unsigned i = 0; i < COUNT; i++) {
        ck_assert(arrays_match(decoded.input.children + i, arrays + i, ROLE_INPUT));
        ck_assert(arrays_match(decoded.other.children + i, arrays + i, ROLE_OTHER));
    }
    ck_assert_str_eq(decoded.other.children[COUNT - 1].named->member, member);
    job_parts_free(&parts);
    ck_assert_int_eq(deliver(&sent.job, &decoded, &parts, NULL), UNIQD_E_INVALID);
    free(arrays);
}
END_TEST

START_TEST(a_nul_does_not_cut_an_expression_short) {
    struct job_message sent;
    job_encode(&(uniqd_job){OP(COUNT), BYTES(1), .predicate.text = "x"}, &sent, NULL);
    uint8_t text[] = "x\0> 1";
    sent.predicate.text = (ProtobufCBinaryData){sizeof text - 1, text};
    uniqd_job decoded;
    struct job_parts parts = {0};
    uniqd_error err;
    ck_assert_int_eq(deliver(&sent.job, &decoded, &parts, &err), UNIQD_E_INVALID);
    ck_assert_ptr_nonnull(strstr(err.message, "NUL at byte 1"));
    job_parts_free(&parts);
}
END_TEST

static const uniqd_result results[] = {
    {1, 2, true, true, UNIQD_ON_GPU, 3, 0.5, INFINITY, 4, 5, .nans = UINT64_MAX, .finite = 6,
     .mean_abs = 7, .rmse = 8, .rel_l2 = 9, .cosine = -1, .input_rms = 10, .other_rms = 11,
     .max_ulps = UNIQD_NO_ULPS},
    {.count = UINT64_MAX, .equal = true, .ran_on = UNIQD_ON_CPU},
};

static void expect_result(const Uniqd__Result *message, const uniqd_result *want) {
    const uniqd_result got = result_decode(message);
    ck_assert(got.count == want->count && got.index == want->index);
    ck_assert(got.found == want->found && got.equal == want->equal);
    ck_assert(got.ran_on == want->ran_on && got.gpu == want->gpu && got.nans == want->nans);
    ck_assert(got.max_abs == want->max_abs && got.max_abs_index == want->max_abs_index);
    ck_assert(got.max_rel == want->max_rel && got.max_rel_index == want->max_rel_index);
    ck_assert_mem_eq(&got.finite, &want->finite,
                     offsetof(uniqd_result, reserved) - offsetof(uniqd_result, finite));
}

START_TEST(a_result_survives_its_message) {
    Uniqd__Result sent;
    result_encode(&results[_i], &sent);
    uint8_t packed[2 * PLAIN_MAX_RESULT];
    Uniqd__Result *received =
        uniqd__result__unpack(NULL, uniqd__result__pack(&sent, packed), packed);
    ck_assert_ptr_nonnull(received);
    expect_result(received, &results[_i]);
    uniqd__result__free_unpacked(received, NULL);

    struct result_reply storage;
    struct frame frame;
    const size_t size = plain_result_write(&results[_i], 77, packed);
    for (size_t cut = 0; cut < size; cut++)
        ck_assert_int_eq(plain_result_read(packed, cut, &storage, &frame, NULL), UNIQD_E_PROTOCOL);
    ck_assert_int_eq(plain_result_read(packed, size + 3, &storage, &frame, NULL), UNIQD_OK);
    ck_assert(storage.reply.id == 77 && frame.payload == packed + size && frame.payload_size == 3);
    expect_result(storage.reply.result, &results[_i]);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("codec");
    TCase *tcase = test_case(suite, "codec");
    test_add_rows(tcase, a_valid_job_survives_its_message, valid);
    tcase_add_test(tcase, a_job_at_every_limit_survives_and_fits_a_frame);
    tcase_add_test(tcase, children_survive_in_messages_that_fit_a_frame);
    tcase_add_test(tcase, a_nul_does_not_cut_an_expression_short);
    test_add_rows(tcase, a_result_survives_its_message, results);
    return suite;
}
