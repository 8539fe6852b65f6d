/* Which arrays of a job may overlap. */
#include "proto/model/overlap.h"
#include "tests/proto/jobs.h"
#include "tests/support/harness.h"

static char memory[8];

static const struct {
    const char *name;
    uniqd_job job;
    bool allowed, in_place;
} overlaps[] = {
    // clang-format off
    {"the same view", {OP(UNIQUE), WORDS_AT(1, 8, 4), .output = WORDS_AT(1, 8, 4)}, true, true},
    {"a shorter view", {OP(UNIQUE), WORDS_AT(1, 8, 4), .output = WORDS_AT(1, 8, 3)}, false, false},
    {"just after", {OP(UNIQUE), WORDS_AT(1, 0, 4), .output = WORDS_AT(1, 16, 4)}, true, false},
    {"just before", {OP(UNIQUE), WORDS_AT(1, 16, 4), .output = WORDS_AT(1, 0, 4)}, true, false},
    {"its last element", {OP(UNIQUE), WORDS_AT(1, 0, 4), .output = WORDS_AT(1, 12, 4)},
     false, false},
    {"its first element", {OP(UNIQUE), WORDS_AT(1, 12, 4), .output = WORDS_AT(1, 0, 4)},
     false, false},
    {"an empty output", {OP(UNIQUE), WORDS_AT(1, 0, 4), .output = WORDS_AT(1, 8, 0)}, true, false},
    {"another handle", {OP(UNIQUE), WORDS_AT(1, 0, 4), .output = WORDS_AT(2, 0, 4)}, true, false},
    {"a copy onto itself", {OP(COPY), WORDS_AT(1, 0, 4), .output = WORDS_AT(1, 0, 4)},
     false, false},
    {"two inputs", {OP(EQUAL), WORDS_AT(1, 0, 4), WORDS_AT(1, 4, 4)}, true, false},
    {"one address, spelled two ways",
     {OP(UNIQUE), {UNIQD_U8, 4, memory, .offset = 2}, .output = {UNIQD_U8, 4, .data = memory + 2}},
     true, true},
    {"select in place", {OP(SELECT), WORDS_AT(1, 0, 4), .output = WORDS_AT(1, 0, 4)}, true, true},
    {"distinct in place", {OP(DISTINCT), WORDS_AT(1, 0, 4), .output = WORDS_AT(1, 0, 4)},
     false, false},
    {"carried in place",
     {OP(UNIQUE), WORDS_AT(1, 0, 4), .carry = WORDS_AT(2, 0, 4), .carried = WORDS_AT(2, 0, 4)},
     true, true},
    {"carried over the input",
     {OP(UNIQUE), WORDS_AT(1, 0, 4), .carry = WORDS_AT(2, 0, 4), .carried = WORDS_AT(1, 0, 4)},
     false, false},
    {"in place over the carry too",
     {OP(UNIQUE), WORDS_AT(1, 0, 4), .output = WORDS_AT(1, 0, 4), .carry = WORDS_AT(1, 0, 4),
      .carried = WORDS_AT(2, 0, 4)}, false, true},
    {"inverse over the input", {OP(UNIQUE), WORDS_AT(1, 0, 4), .inverse = WORDS_AT(1, 0, 4)},
     false, false},
    {"the input as its own set", {OP(COUNT), WORDS_AT(1, 0, 4), .set = WORDS_AT(1, 0, 4)},
     true, false},
    {"in place over the set too",
     {OP(SELECT), WORDS_AT(1, 0, 4), .output = WORDS_AT(1, 0, 4), .set = WORDS_AT(1, 8, 1)},
     false, true},
    {"a mask over the input",
     {OP(ISIN), WORDS_AT(1, 0, 4), .set = WORDS_AT(2, 0, 4), .mask = {UNIQD_BOOL, 4, .handle = 1}},
     false, false},
    {"two outputs",
     {OP(UNIQUE), WORDS_AT(1, 0, 4), .counts = WORDS_AT(2, 0, 4), .indices = WORDS_AT(2, 12, 4)},
     false, false},
    {"over a strided input", {OP(UNIQUE), STRIDED_AT(0, 4, 8), .output = WORDS_AT(1, 0, 4)},
     false, false},
    {"below a backward input", {OP(UNIQUE), STRIDED_AT(12, 4, -4), .output = WORDS_AT(1, 0, 1)},
     false, false},
    {"above a backward input", {OP(UNIQUE), STRIDED_AT(12, 4, -4), .output = WORDS_AT(1, 16, 4)},
     true, false},
    {"after a broadcast",
     {OP(UNIQUE), STRIDED_AT(0, 4, UNIQD_BROADCAST), .output = WORDS_AT(1, 4, 4)}, true, false},
    // clang-format on
};

START_TEST(only_in_place_may_overlap) {
    const uniqd_job *job = &overlaps[_i].job;
    const uniqd_status want = overlaps[_i].allowed ? UNIQD_OK : UNIQD_E_INVALID;
    ck_assert_msg(job_check_overlap(job, job_roles(job), NULL) == want, "%s", overlaps[_i].name);
    ck_assert_msg(job_is_in_place(job) == overlaps[_i].in_place, "%s", overlaps[_i].name);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("overlap");
    TCase *tcase = test_case(suite, "overlap");
    test_add_rows(tcase, only_in_place_may_overlap, overlaps);
    return suite;
}
