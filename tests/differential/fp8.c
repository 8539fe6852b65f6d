/* Every pattern of each fp8 type, and every pair of them. */
#include <stdio.h>

#include "tests/differential/case_sets.h"
#include "tests/differential/each_case.h"
#include "tests/differential/reference.h"
#include "tests/differential/values.h"

enum { PATTERNS = 256, PAIRS = PATTERNS * PATTERNS };

static const uniqd_type type_pairs[][2] = {
    {UNIQD_F8E4M3, UNIQD_F8E4M3}, {UNIQD_F8E5M2, UNIQD_F8E5M2}, {UNIQD_F8E4M3, UNIQD_F8E5M2}};

static void start_case(struct job_case *job_case, uniqd_job job, const char *name) {
    *job_case = (struct job_case){.job = job};
    snprintf(job_case->name, sizeof job_case->name, "every fp8 %s", name);
}

/* Each pattern comes so many times in a row. */
static void add_patterns(struct job_case *job_case, enum role role, uniqd_type type,
                         uint64_t length, uint64_t repeats) {
    job_case_add_array(job_case, role, (struct test_dtype){.type = type}, length);
    uint8_t *bytes = job_array(&job_case->job, role)->data;
    for (uint64_t i = 0; i < length; i++) bytes[i] = (uint8_t)(i / repeats);
}

static void add_indices(struct job_case *job_case) {
    job_case_add_array(job_case, ROLE_INDICES, (struct test_dtype)NUMBER(I32),
                       job_case->job.input.length);
}

static void start_diff(struct job_case *job_case, uniqd_job job, const uniqd_type types[2]) {
    start_case(job_case, job, "pair");
    job_case->job.operation = UNIQD_OP_DIFF;
    add_patterns(job_case, ROLE_INPUT, types[0], PAIRS, PATTERNS);
    add_patterns(job_case, ROLE_OTHER, types[1], PAIRS, 1);
}

static void try_which_differ(struct target *target, struct rng *rng, uniqd_job job,
                             const uniqd_type types[2]) {
    struct job_case job_case;
    start_diff(&job_case, job, types);
    add_indices(&job_case);
    try_case(target, rng, &job_case, true);
}

/* As arrays of that length, so that each has errors of its own. */
static void try_errors(struct target *target, struct rng *rng, const uniqd_type types[2],
                       uint64_t length) {
    struct job_case job_case, source;
    start_diff(&source, UNIQD_JOB(), types);
    each_case_init(&job_case, &source.job, UNIQD_OP_DIFF, PAIRS / length);
    memcpy(job_case.name, source.name, sizeof job_case.name);
    const unsigned part = each_case_add_source(&job_case, &source);
    for (uint64_t i = 0; i < PAIRS / length; i++)
        each_case_cut(&job_case, i, (struct piece){part, i * length}, length, length);
    each_case_add_results(&job_case, rng);
    try_case(target, rng, &job_case, true);
}

static void try_neighbours(struct target *target, struct rng *rng, uniqd_type type,
                           uniqd_equality equality) {
    struct job_case job_case;
    start_case(&job_case, UNIQD_JOB(.operation = UNIQD_OP_UNIQUE, .equality = equality),
               "pair of neighbours");
    add_patterns(&job_case, ROLE_INPUT, type, UINT64_C(2) * PAIRS, UINT64_C(2) * PATTERNS);
    for (uint64_t i = 0; i < PAIRS; i++) ((uint8_t *)job_case.job.input.data)[2 * i] = (uint8_t)i;
    add_indices(&job_case);
    try_case(target, rng, &job_case, true);
}

static void try_comparisons(struct target *target, struct rng *rng, uniqd_type type) {
    for (uint64_t bits = 0; bits < PATTERNS; bits++) {
        struct job_case job_case;
        start_case(&job_case, UNIQD_JOB(.operation = UNIQD_OP_SELECT), "pattern");
        add_patterns(&job_case, ROLE_INPUT, type, PATTERNS, 1);
        choose_predicate(rng, scalar_near(rng, type, bits), &job_case.job);
        add_indices(&job_case);
        try_case(target, rng, &job_case, true);
    }
}

static void try_keys(struct target *target, struct rng *rng, const uniqd_type types[2],
                     uniqd_equality equality) {
    struct case_spec spec = {{.operation = UNIQD_OP_DISTINCT},
                             {.a.type = types[0], .b.type = types[1], .equality = equality},
                             .length = UINT64_C(3) * PATTERNS,
                             .has_aux = true,
                             .has_bit_patterns = true};
    try_spec(target, rng, &spec, true);
    spec.form.operation = UNIQD_OP_ISIN;
    try_spec(target, rng, &spec, true);
}

void try_fp8(struct target *target, struct rng *rng) {
    const uint64_t in_full = rng_below(rng, COUNT_OF(type_pairs));
    for (size_t i = 0; i < COUNT_OF(type_pairs); i++) {
        const uniqd_type *types = type_pairs[i];
        const bool is_mixed = types[0] != types[1];
        for (uniqd_equality equality = UNIQD_NANS_UNEQUAL;
             equality <= (is_mixed ? UNIQD_NANS_EQUAL : UNIQD_BITWISE); equality++) {
            try_which_differ(target, rng, UNIQD_JOB(.equality = equality), types);
            try_keys(target, rng, types, equality);
            if (!is_mixed) try_neighbours(target, rng, types[0], equality);
        }
        try_which_differ(target, rng, UNIQD_JOB(.rtol = 0.125, .atol = 0x1p-8), types);
        /* One pair in each is as many arrays as a job takes. */
        const bool has_time = i == in_full || rounds_for(target) >= DEFAULT_ROUNDS;
        try_errors(target, rng, types, has_time ? 1 : PATTERNS / 2);
        if (!is_mixed) try_comparisons(target, rng, types[0]);
    }
}
