/* What a generated case is to be like: its operation, types, predicate, length and outputs. */
#pragma once

#include "tests/differential/job_case.h"
#include "tests/differential/reference_functions.h"

struct job_form {
    uniqd_operation operation;
    bool in_place;
};

/* An add needs a set that outlasts it, so isin takes its turn. Bincount needs small integers, and
 * has cases of its own. */
#define AS_FORM(tag, ...)                                                                          \
    {.operation = UNIQD_OP_##tag == UNIQD_OP_ADD        ? UNIQD_OP_ISIN                            \
                  : UNIQD_OP_##tag == UNIQD_OP_BINCOUNT ? UNIQD_OP_DISTINCT                        \
                                                        : UNIQD_OP_##tag},
// NOLINTNEXTLINE(bugprone-branch-clone): two operations stand in for themselves too
static const struct job_form all_forms[] = {UNIQD_OPERATIONS(AS_FORM){UNIQD_OP_UNIQUE, true},
                                            {UNIQD_OP_SELECT, true}};

/* The operand types, strides and predicate. Cases of one signature mostly share one compiled kernel
 * on a GPU. */
struct job_signature {
    struct test_dtype a, b; /* b is for other or the set; with no type, it is like a */
    struct array_spacing a_spacing, b_spacing;
    uniqd_equality equality; /* for the operations that compare two elements, and sets */
    bool tolerant;
    const struct reference_function *function;
};

enum rows_wanted { NO_ROWS, FIXED_ROWS, OFFSET_ROWS, BAD_OFFSETS };

struct case_spec {
    struct job_form form;
    struct job_signature signature;
    uint64_t length; /* fixed rows round it down */
    enum rows_wanted rows;
    bool has_aux;      /* any outputs and options that the operation takes, not just its main one */
    unsigned unwanted; /* but none of these outputs */
    struct test_dtype carry;   /* if it has a type, any carry is packed, and of this */
    uint64_t keys;             /* if not 0, the data has about this many different values */
    bool has_bit_patterns;     /* the data is that of fill_with_bit_patterns() */
    bool has_set;              /* in place of a predicate; isin always has one */
    bool has_magnitudes;       /* the data is that of fill_with_magnitudes() */
    uint64_t whole_row_length; /* if not 0, distinct takes whole rows of about this length */
    const uniqd_job *model;    /* if set, the predicate, equality and tolerance are this job's */
    bool is_hashed;            /* distinct is unsorted, so it cannot sort all its keys */
};
