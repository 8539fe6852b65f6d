/* Which jobs are valid, what a refusal says, and that a valid job survives its message. */
#include <string.h>

#include "proto/codec.h"
#include "tests/support/harness.h"

#define BYTES(n)                                                                                   \
    { .type = UNIQD_U8, .length = (n) }
#define WORDS(n)                                                                                   \
    { .type = UNIQD_U32, .length = (n) }
#define WORDS_AT(in, start, n)                                                                     \
    { .type = UNIQD_U32, .length = (n), .handle = (in), .offset = (start) }
#define ONE                                                                                        \
    {                                                                                              \
        UNIQD_SIGNED, { .i = 1 }                                                                   \
    }
#define OP(name) .operation = UNIQD_OP_##name

static char memory[8];

static const struct row {
    const char *name;
    uniqd_job job;
    uniqd_status want;
    const char *mentions;
} valid[] =
    {
        // clang-format off
    {"count of the non-zero", .job = {OP(COUNT), BYTES(3)}},
    {"empty input", .job = {OP(UNIQUE_COUNT), BYTES(0)}},
    {"the largest array", .job = {OP(COUNT), WORDS(MAX_ARRAY_BYTES / 4)}},
    {"the lowest integer",
     .job = {OP(FIND), BYTES(3), .predicate = {UNIQD_GE, {UNIQD_SIGNED, {.i = INT64_MIN}}}}},
    {"the highest integer",
     .job = {OP(FIND), BYTES(3), .predicate = {UNIQD_LT, {UNIQD_UNSIGNED, {.u = UINT64_MAX}}}}},
    {"a NaN option with !=",
     .job = {OP(COUNT), BYTES(3), .predicate = {UNIQD_NE, {UNIQD_REAL, {.f = -0.0}}},
             .equality = UNIQD_NANS_EQUAL}},
    {"arrays of different lengths", .job = {OP(EQUAL), BYTES(3), BYTES(4)}},
    {"an output that may prove too small", .job = {OP(UNIQUE), BYTES(3), .output = BYTES(0)}},
    {"every option",
     .job = {OP(MISMATCH), WORDS_AT(UINT64_MAX, 4, 2), WORDS_AT(7, 8, 1), .equality = UNIQD_BITWISE,
             .on = UNIQD_ON_GPU, .timeout_us = UINT64_MAX}},
}, invalid[] = {
    {"no operation", {.input = BYTES(1)}, UNIQD_E_INVALID, "operation"},
    {"unknown operation", {.operation = 99, BYTES(1)}, UNIQD_E_INVALID, "operation 99"},
    {"negative operation", {.operation = -1, BYTES(1)}, UNIQD_E_INVALID, "operation -1"},
    {"unknown place", {OP(COUNT), BYTES(1), .on = 4}, UNIQD_E_INVALID, "place"},
    {"no input", {OP(COUNT)}, UNIQD_E_INVALID, "input"},
    {"no second array", {OP(EQUAL), BYTES(1)}, UNIQD_E_INVALID, "other"},
    {"no output", {OP(UNIQUE), BYTES(1)}, UNIQD_E_INVALID, "output"},
    {"a needless second array", {OP(FIND), BYTES(1), BYTES(1)}, UNIQD_E_INVALID, "other"},
    {"a needless output", {OP(UNIQUE_COUNT), BYTES(1), .output = BYTES(1)},
     UNIQD_E_INVALID, "output"},
    {"unknown type", {OP(COUNT), {.type = 14}}, UNIQD_E_INVALID, "type 14"},
    {"negative type", {OP(COUNT), {.type = -1}}, UNIQD_E_INVALID, "type -1"},
    {"two types", {OP(EQUAL), BYTES(1), WORDS(1)}, UNIQD_E_INVALID, "u32"},
    {"one element too many", {OP(COUNT), WORDS(MAX_ARRAY_BYTES / 4 + 1)}, UNIQD_E_LIMIT, "limit"},
    {"a size that wraps to 0", {OP(COUNT), WORDS(UINT64_C(1) << 62)}, UNIQD_E_LIMIT, "limit"},
    {"an offset that wraps", {OP(COUNT), WORDS_AT(1, UINT64_MAX - 3, 1)},
     UNIQD_E_INVALID, "offset"},
    {"a misaligned offset", {OP(COUNT), WORDS_AT(1, 2, 1)}, UNIQD_E_INVALID, "aligned"},
    {"data and a handle", {OP(COUNT), {UNIQD_U8, 1, memory, .handle = 1}},
     UNIQD_E_INVALID, "both"},
    {"a copy that does not fit", {OP(COPY), BYTES(2), .output = BYTES(1)}, UNIQD_E_INVALID, "copy"},
    {"a needless predicate", {OP(ADJACENT_FIND), BYTES(1), .predicate = {UNIQD_EQ, ONE}},
     UNIQD_E_INVALID, "comparison"},
    {"a value with no comparison", {OP(COUNT), BYTES(1), .predicate.value = ONE},
     UNIQD_E_INVALID, "comparison"},
    {"unknown comparison", {OP(COUNT), BYTES(1), .predicate = {7, ONE}},
     UNIQD_E_INVALID, "comparison 7"},
    {"a comparison with no value", {OP(COUNT), BYTES(1), .predicate.comparison = UNIQD_EQ},
     UNIQD_E_INVALID, "value"},
    {"unknown kind of value", {OP(COUNT), BYTES(1), .predicate = {UNIQD_EQ, {.kind = 4}}},
     UNIQD_E_INVALID, "value"},
    {"unknown equality", {OP(UNIQUE_COUNT), BYTES(1), .equality = 4}, UNIQD_E_INVALID, "equality"},
    {"bitwise count",
     {OP(COUNT), BYTES(1), .predicate = {UNIQD_EQ, ONE}, .equality = UNIQD_BITWISE},
     UNIQD_E_INVALID, "bitwise"},
    {"a NaN option with <",
     {OP(COUNT), BYTES(1), .predicate = {UNIQD_LT, ONE}, .equality = UNIQD_NANS_EQUAL},
     UNIQD_E_INVALID, "NaN"},
    {"a NaN option with copy",
     {OP(COPY), BYTES(1), .output = BYTES(1), .equality = UNIQD_NANS_EQUAL},
     UNIQD_E_INVALID, "NaN"},
};

static const struct {
    const char *name;
    uniqd_job job;
    bool allowed, in_place;
} overlaps[] = {
    {"the same view", {OP(UNIQUE), WORDS_AT(1, 8, 4), .output = WORDS_AT(1, 8, 4)}, true, true},
    {"a shorter view", {OP(UNIQUE), WORDS_AT(1, 8, 4), .output = WORDS_AT(1, 8, 3)}, false, false},
    {"just after", {OP(UNIQUE), WORDS_AT(1, 0, 4), .output = WORDS_AT(1, 16, 4)}, true, false},
    {"just before", {OP(UNIQUE), WORDS_AT(1, 16, 4), .output = WORDS_AT(1, 0, 4)}, true, false},
    {"its last element", {OP(UNIQUE), WORDS_AT(1, 0, 4), .output = WORDS_AT(1, 12, 4)}, false, false},
    {"its first element", {OP(UNIQUE), WORDS_AT(1, 12, 4), .output = WORDS_AT(1, 0, 4)}, false, false},
    {"an empty output", {OP(UNIQUE), WORDS_AT(1, 0, 4), .output = WORDS_AT(1, 8, 0)}, true, false},
    {"another handle", {OP(UNIQUE), WORDS_AT(1, 0, 4), .output = WORDS_AT(2, 0, 4)}, true, false},
    {"a copy onto itself", {OP(COPY), WORDS_AT(1, 0, 4), .output = WORDS_AT(1, 0, 4)}, false, false},
    {"two inputs", {OP(EQUAL), WORDS_AT(1, 0, 4), WORDS_AT(1, 4, 4)}, true, false},
    {"one address, spelled two ways",
     {OP(UNIQUE), {UNIQD_U8, 4, memory, .offset = 2}, .output = {UNIQD_U8, 4, .data = memory + 2}},
     true, true},
    // clang-format on
};

static bool arrays_match(const uniqd_array *a, const uniqd_array *b) {
    return a->type == b->type && a->length == b->length && a->handle == b->handle &&
           a->offset == b->offset;
}

static bool jobs_match(uniqd_job a, uniqd_job b) {
    FOR_EACH_ROLE (role)
        if (!arrays_match(job_slot(&a, role), job_slot(&b, role))) return false;
    return a.operation == b.operation && a.predicate.comparison == b.predicate.comparison &&
           a.predicate.value.kind == b.predicate.value.kind &&
           a.predicate.value.as.u == b.predicate.value.as.u && a.equality == b.equality &&
           a.on == b.on && a.timeout_us == b.timeout_us;
}

START_TEST(a_valid_job_survives_its_message) {
    struct job_message sent;
    job_encode(&valid[_i].job, &sent);
    uint8_t packed[256];
    const size_t size = uniqd__job__pack(&sent.job, packed);
    Uniqd__Job *received = uniqd__job__unpack(NULL, size, packed);
    ck_assert_ptr_nonnull(received);

    uniqd_job job;
    uniqd_error err;
    ck_assert_msg(job_decode(received, &job, &err) == UNIQD_OK, "%s: %s", valid[_i].name,
                  err.message);
    ck_assert_msg(jobs_match(job, valid[_i].job), "%s: it changed on the way", valid[_i].name);
    uniqd__job__free_unpacked(received, NULL);
}
END_TEST

START_TEST(a_refusal_names_its_cause) {
    const struct row *row = &invalid[_i];
    uniqd_error err = {""};
    const uniqd_status got = job_validate(&row->job, &err);
    ck_assert_msg(got == row->want && strstr(err.message, row->mentions), "%s: status %d, \"%s\"",
                  row->name, got, err.message);
}
END_TEST

START_TEST(only_in_place_may_overlap) {
    const uniqd_job *job = &overlaps[_i].job;
    const uniqd_status want = overlaps[_i].allowed ? UNIQD_OK : UNIQD_E_INVALID;
    ck_assert_msg(job_check_overlap(job, NULL) == want, "%s", overlaps[_i].name);
    ck_assert_msg(job_is_in_place(job) == overlaps[_i].in_place, "%s", overlaps[_i].name);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("job");
    TCase *tcase = test_case(suite, "job");
    test_add_rows(tcase, a_valid_job_survives_its_message, valid);
    test_add_rows(tcase, a_refusal_names_its_cause, invalid);
    test_add_rows(tcase, only_in_place_may_overlap, overlaps);
    return suite;
}
