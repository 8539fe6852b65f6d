/* The stage for what no precompiled test covers. */
#include <stdlib.h>

#include "tests/differential/extras.h"
#include "tests/differential/stages.h"
#include "tests/differential/values.h"

enum { USUAL_SPAN = 512 * KIB, LONG_SPAN = 10 * MIB, MIXED_PAIRS = 10 };

/* Operations of one family share a test. */
enum family { ONE_ELEMENT, TWO_ARRAYS, NEIGHBOURS, NO_TEST, FAMILY_COUNT };

static const struct form family_forms[FAMILY_COUNT][4] = {{{UNIQD_OP_COUNT, false},
                                                           {UNIQD_OP_FIND, false},
                                                           {UNIQD_OP_SELECT, false},
                                                           {UNIQD_OP_SELECT, true}},
                                                          {{UNIQD_OP_DIFF, false},
                                                           {UNIQD_OP_EQUAL, false},
                                                           {UNIQD_OP_DIFF, false},
                                                           {UNIQD_OP_MISMATCH, false}},
                                                          {{UNIQD_OP_UNIQUE, false},
                                                           {UNIQD_OP_UNIQUE_COUNT, false},
                                                           {UNIQD_OP_UNIQUE, true},
                                                           {UNIQD_OP_ADJACENT_FIND, false}},
                                                          {{UNIQD_OP_DISTINCT, false},
                                                           {UNIQD_OP_DISTINCT, false},
                                                           {UNIQD_OP_COPY, false},
                                                           {UNIQD_OP_DISTINCT, false}}};

struct tour {
    struct target *target;
    struct rng *rng;
    uint64_t period, turn; /* one subject in each period is tried */
    uint64_t trials;       /* of each */
};

static uint64_t reach_of(struct kind kind, struct spacing spacing) {
    const uint64_t size = kind_size(kind);
    return spacing.stride == UNIQD_BROADCAST ? size : MAX(size, (uint64_t)llabs(spacing.stride));
}

/* Now and then past the end of the stage, if that takes few elements. */
static uint64_t choose_length(struct rng *rng, const struct subject *subject) {
    const uint64_t reach =
        MAX(reach_of(subject->a, subject->a_spacing), reach_of(subject->b, subject->b_spacing));
    if (rng_one_in(rng, 24)) return length_around(rng, MIN(LONG_SPAN / reach, 1 << 16));
    for (;;) {
        const uint64_t length = length_for_marks(rng);
        if (length <= USUAL_SPAN / reach + 2) return length;
    }
}

static void try_subject(struct tour *tour, enum family family, struct subject subject) {
    if (tour->turn++ % tour->period) return;
    struct rng *rng = tour->rng;
    for (uint64_t i = 0; i < tour->trials; i++) {
        const struct recipe recipe = {family_forms[family][i % COUNT_OF(family_forms[family])],
                                      subject, choose_length(rng, &subject),
                                      rng_one_in(rng, 2) ? any_rows(rng) : NO_ROWS,
                                      .has_extras = rng_one_in(rng, 2)};
        try_recipe(tour->target, rng, &recipe, rng_one_in(rng, 3));
    }
}

static struct kind any_number(struct rng *rng) {
    return (struct kind){.type = RNG_PICK(rng, all_types)};
}

static uniqd_equality any_nan_option(struct rng *rng) {
    return (uniqd_equality)rng_between(rng, UNIQD_DEFAULT_EQUALITY, UNIQD_NANS_EQUAL);
}

static struct spacing any_spacing(struct rng *rng, struct kind kind) {
    if (rng_one_in(rng, 4))
        return spacing_for(rng, kind, (enum spacing_style)rng_below(rng, SPACING_STYLES));
    const bool skewed = kind.record && rng_one_in(rng, 3);
    return (struct spacing){.skew = skewed ? (unsigned)rng_between(rng, 1, 8) : 0};
}

/* Tries it with its arrays mostly packed. */
static void try_spaced(struct tour *tour, enum family family, struct subject subject) {
    subject.a_spacing = any_spacing(tour->rng, subject.a);
    if (family == TWO_ARRAYS)
        subject.b_spacing = any_spacing(tour->rng, subject.b.type ? subject.b : subject.a);
    try_subject(tour, family, subject);
}

static void try_records(struct tour *tour) {
    for (enum family family = 0; family < FAMILY_COUNT; family++)
        for (size_t i = 0; i < COUNT_OF(all_records); i++)
            try_spaced(tour, family,
                       (struct subject){all_records[i], .equality = any_equality(tour->rng)});
}

static void try_strides(struct tour *tour) {
    struct rng *rng = tour->rng;
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        for (enum spacing_style style = 0; style < SPACING_STYLES; style++) {
            struct subject subject = {any_number(rng), .equality = any_equality(rng)};
            const bool second = family == TWO_ARRAYS && rng_one_in(rng, 2);
            *(second ? &subject.b_spacing : &subject.a_spacing) =
                spacing_for(rng, subject.a, style);
            try_subject(tour, family, subject);
        }
    }
    /* Two elements do not fit in the stage together. */
    const int64_t huge = rng_one_in(rng, 2) ? (9 << 20) : -(9 << 20) - 1;
    try_subject(tour, (enum family)rng_below(rng, FAMILY_COUNT),
                (struct subject){any_number(rng), .a_spacing.stride = huge});
}

static void try_mixed_types(struct tour *tour) {
    static const struct kind telling[][2] = {
        {NUMBER(I64), NUMBER(F64)},      {NUMBER(U64), NUMBER(I64)},
        {NUMBER(F32), NUMBER(U32)},      {RECORD(int2), RECORD(double2)},
        {RECORD(floats), RECORD(pixel)}, {RECORD(opaque4), RECORD(long4)}};
    struct rng *rng = tour->rng;
    for (size_t i = 0; i < COUNT_OF(telling) + MIXED_PAIRS; i++) {
        const bool listed = i < COUNT_OF(telling), swapped = rng_one_in(rng, 2);
        const struct kind a = listed ? telling[i][swapped] : any_number(rng);
        const struct kind b = listed ? telling[i][!swapped] : any_number(rng);
        try_spaced(tour, TWO_ARRAYS,
                   (struct subject){a, b, .equality = any_nan_option(rng),
                                    .tolerant = rng_one_in(rng, 4)});
    }
}

static void try_tolerances(struct tour *tour) {
    static const struct kind kinds[] = {NUMBER(F16),  NUMBER(BF16),    NUMBER(F32),   NUMBER(F64),
                                        NUMBER(I64),  NUMBER(U64),     NUMBER(I8),    NUMBER(U32),
                                        NUMBER(BOOL), RECORD(double2), RECORD(floats)};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        try_spaced(
            tour, TWO_ARRAYS,
            (struct subject){kinds[i], .equality = any_nan_option(tour->rng), .tolerant = true});
}

static void try_twins(struct tour *tour) {
    for (const struct twin *twin = all_twins; twin < all_twins + twin_count; twin++) {
        const struct subject subject = {twin->a, twin->b, .twin = twin};
        try_spaced(tour, twin->b.type ? TWO_ARRAYS : ONE_ELEMENT, subject);
        if (twin->a.type == twin->b.type) try_spaced(tour, NEIGHBOURS, subject);
    }
}

void try_subjects(struct target *target, struct rng *rng, uint64_t sparseness) {
    const uint64_t period = sparseness * divide_up(DEFAULT_ROUNDS, test_rounds());
    struct tour tour = {target, rng, period, rng_below(rng, period),
                        .trials = is_real_gpu(target) ? 12 : 4};
    for (uint64_t lap = 0; lap < divide_up(test_rounds(), DEFAULT_ROUNDS); lap++) {
        try_records(&tour);
        try_strides(&tour);
        try_mixed_types(&tour);
        try_tolerances(&tour);
        try_twins(&tour);
    }
}

void try_sparse_fetches(struct target *target, struct rng *rng) {
    static const int64_t strides[] = {(1 << 19) + 3, -(1 << 19)};
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        for (size_t i = 0; i < COUNT_OF(family_forms[family]); i++) {
            const struct spacing spacing = {.stride = RNG_PICK(rng, strides)};
            const struct recipe recipe = {
                family_forms[family][i],
                {any_number(rng), .a_spacing = spacing, .b_spacing = spacing},
                .length = rng_between(rng, 2, 8),
                .has_extras = true};
            struct trial trial;
            generate_trial(&trial, rng, &recipe);
            target_run_on_cpu(target, &trial);
            trial_free(&trial);
        }
    }
}
