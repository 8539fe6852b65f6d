/* Inputs on which other libraries have gone wrong, with answers that also hold the reference. */
#include <stdio.h>

#include "tests/differential/reference.h"
#include "tests/differential/stages.h"

#define F32_NAN 0x7fc00000
#define F32_MINUS_ZERO 0x80000000
#define F32_FIVE 0x40a00000
#define F32_SIX 0x40c00000
#define TWO_TO_53 (UINT64_C(1) << 53)

#define INTEGER(comparison, value)                                                                 \
    {                                                                                              \
        UNIQD_##comparison, {                                                                      \
            UNIQD_SIGNED, { .i = (value) }                                                         \
        }                                                                                          \
    }
#define REAL(comparison, value)                                                                    \
    {                                                                                              \
        UNIQD_##comparison, {                                                                      \
            UNIQD_REAL, { .f = (value) }                                                           \
        }                                                                                          \
    }

enum { MAX_LISTED = 6 };

/* The input is the listed bits; or, if needle is set, the first of them with the needle at
 * needle_at. The guards before it are needles too. */
static const struct known_fault {
    const char *name;
    uniqd_operation operation;
    uniqd_type type;
    uint64_t length, bits[MAX_LISTED];
    uniqd_result want;
    uint64_t kept[MAX_LISTED];
    uniqd_predicate predicate;
    uniqd_equality equality;
    uint64_t start, needle, needle_at;
} known_faults[] = {
    // clang-format off
    {"a leading NaN adds no phantom run", UNIQD_OP_UNIQUE, UNIQD_F32,
     5, {F32_NAN, F32_SIX, F32_SIX, F32_NAN, F32_NAN},
     .want = {.count = 4}, .kept = {F32_NAN, F32_SIX, F32_NAN, F32_NAN}},
    {"zeros merge and NaNs do not", UNIQD_OP_UNIQUE_COUNT, UNIQD_F32,
     5, {0, F32_MINUS_ZERO, F32_NAN, 0xffc00001, F32_NAN}, .want = {.count = 4}},
    {"NaNs merge whatever their payload", UNIQD_OP_UNIQUE_COUNT, UNIQD_F32,
     5, {0, F32_MINUS_ZERO, F32_NAN, 0xffc00001, F32_NAN},
     .equality = UNIQD_NANS_EQUAL, .want = {.count = 2}},
    {"bitwise keeps zeros apart and merges like NaNs", UNIQD_OP_UNIQUE_COUNT, UNIQD_F32,
     5, {0, F32_MINUS_ZERO, F32_NAN, F32_NAN, 0xffc00001},
     .equality = UNIQD_BITWISE, .want = {.count = 4}},
    {"the first of a run is kept, bit for bit", UNIQD_OP_UNIQUE, UNIQD_F32,
     6, {F32_MINUS_ZERO, 0, 0, F32_FIVE, 0, F32_MINUS_ZERO},
     .want = {.count = 3}, .kept = {F32_MINUS_ZERO, F32_FIVE, 0}},
    {"no u32 counts as -1", UNIQD_OP_COUNT, UNIQD_U32,
     3, {9, UINT32_MAX, UINT32_MAX}, .predicate = INTEGER(EQ, -1), .want = {.count = 0}},
    {"no u32 is found as -1", UNIQD_OP_FIND, UNIQD_U32,
     3, {9, UINT32_MAX, UINT32_MAX}, .predicate = INTEGER(EQ, -1), .want = {.index = 3}},
    {"no u8 is at most -5", UNIQD_OP_COUNT, UNIQD_U8,
     3, {0, 100, 251}, .predicate = INTEGER(LE, -5), .want = {.count = 0}},
    {"every u8 is above -5", UNIQD_OP_COUNT, UNIQD_U8,
     3, {0, 100, 251}, .predicate = INTEGER(GT, -5), .want = {.count = 3}},
    {"find does not round an i64 to meet a real", UNIQD_OP_FIND, UNIQD_I64,
     2, {TWO_TO_53 + 1, TWO_TO_53}, .predicate = REAL(EQ, 0x1p53),
     .want = {.found = true, .index = 1}},
    {"count does not round an i64 to meet a real", UNIQD_OP_COUNT, UNIQD_I64,
     2, {TWO_TO_53 + 1, TWO_TO_53}, .predicate = REAL(EQ, 0x1p53), .want = {.count = 1}},
    {"0.1 is one bf16", UNIQD_OP_COUNT, UNIQD_BF16,
     2, {0x3dcd, 0x3dcc}, .predicate = REAL(EQ, 0.1), .want = {.count = 1}},
    {"0.1 is the nearer bf16", UNIQD_OP_FIND, UNIQD_BF16,
     2, {0x3dcc, 0x3dcd}, .predicate = REAL(EQ, 0.1), .want = {.found = true, .index = 1}},
    {"every non-zero bool byte is in one run", UNIQD_OP_UNIQUE, UNIQD_BOOL,
     6, {4, 1, 128, 0, 0, 254}, .want = {.count = 3}, .kept = {4, 0, 254}},
    {"every non-zero bool byte counts as true", UNIQD_OP_COUNT, UNIQD_BOOL,
     6, {4, 1, 128, 0, 0, 254}, .predicate = INTEGER(EQ, 1), .want = {.count = 4}},
    {"a partial tile ends with its buffer", UNIQD_OP_UNIQUE, UNIQD_I32,
     5, {3, 3, 8, 8, 0}, .want = {.count = 3}, .kept = {3, 8, 0}},
    {"an aligned 16-bit find", UNIQD_OP_FIND, UNIQD_I16,
     9001, .needle = 5, .needle_at = 8192, .predicate = INTEGER(EQ, 5),
     .want = {.found = true, .index = 8192}},
    {"a 16-bit find from item 1", UNIQD_OP_FIND, UNIQD_I16,
     9000, .start = 1, .needle = 5, .needle_at = 8191, .predicate = INTEGER(EQ, 5),
     .want = {.found = true, .index = 8191}},
    {"a 16-bit find from item 3", UNIQD_OP_FIND, UNIQD_I16,
     8998, .start = 3, .needle = 5, .needle_at = 8189, .predicate = INTEGER(EQ, 5),
     .want = {.found = true, .index = 8189}},
    {"a match just before the start is none", UNIQD_OP_FIND, UNIQD_U8,
     77, {1}, .start = 3, .needle = 9, .needle_at = 67, .predicate = INTEGER(EQ, 9),
     .want = {.found = true, .index = 67}},
    {"a count to leave behind", UNIQD_OP_COUNT, UNIQD_U8,
     3, {1, 1, 1}, .predicate = INTEGER(EQ, 1), .want = {.count = 3}},
    {"an empty count is not the one before", UNIQD_OP_COUNT, UNIQD_U8,
     0, .predicate = INTEGER(EQ, 1), .want = {.count = 0}},
    {"an empty array has no runs", UNIQD_OP_UNIQUE, UNIQD_I32, 0, .want = {.count = 0}},
    {"empty arrays are equal", UNIQD_OP_EQUAL, UNIQD_I32, 0, .want = {.equal = true}},
    // clang-format on
};

static struct trial trial_of(const struct known_fault *row) {
    struct trial trial = {.job = UNIQD_JOB(.operation = row->operation, .predicate = row->predicate,
                                           .equality = row->equality),
                          .layouts[ROLE_INPUT].before = {row->start, row->needle}};
    snprintf(trial.name, sizeof trial.name, "%s", row->name);
    trial_add_array(&trial, ROLE_INPUT, row->type, row->length);
    if (row->operation == UNIQD_OP_EQUAL) trial_add_array(&trial, ROLE_OTHER, row->type, 0);
    if (row->operation == UNIQD_OP_UNIQUE)
        trial_add_array(&trial, ROLE_OUTPUT, row->type, row->length);
    const size_t width = uniqd_type_size(row->type);
    for (uint64_t i = 0; i < row->length; i++)
        element_set(trial.job.input.data, width, i, row->bits[row->needle ? 0 : i]);
    if (row->needle) element_set(trial.job.input.data, width, row->needle_at, row->needle);
    return trial;
}

static void check_reference(const struct known_fault *row, const struct trial *trial) {
    const struct answer answer = reference_run(&trial->job);
    bool right = results_agree(&answer.result, &row->want);
    for (uint64_t i = 0; right && i < answer.written[ROLE_OUTPUT]; i++)
        right = element_get(trial->job.output.data, uniqd_type_size(row->type), i) == row->kept[i];
    ck_assert_msg(right, "the reference is wrong: %s", row->name);
}

static void try_rows(struct target *target, enum test_way way, enum storage storage) {
    for (size_t i = 0; i < COUNT_OF(known_faults); i++) {
        struct trial trial = trial_of(&known_faults[i]);
        check_reference(&known_faults[i], &trial);
        target_run(target, &trial, way, storage);
        trial.in_place = trial.job.operation == UNIQD_OP_UNIQUE;
        if (trial.in_place) target_run(target, &trial, way, storage);
        trial_free(&trial);
    }
}

void try_known_faults(struct target *target) {
    for (enum test_way way = 0; way < TEST_WAYS; way++)
        for (enum storage storage = IN_HOST; storage <= IN_GPU; storage++)
            if (target_offers(target, way, storage)) try_rows(target, way, storage);
}
