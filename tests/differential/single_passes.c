/* Cases of jobs that take one pass only if nothing about them is unusual. */
#include "tests/differential/case_sets.h"
#include "tests/differential/values.h"

enum {
    LEAST_BYTES = 2 * KIB,
    NEED_TWO_PASSES = ROLE_BIT(ROW_COUNTS) | ROLE_BIT(INDICES) | ROLE_BIT(INVERSE)
};

struct single_pass_sampler {
    struct target *target;
    struct rng *rng;
    uint64_t most_bytes;
};

/* A GPU compiles a kernel for most specs, so fewer rounds leave some out. */
static void try_lengths(const struct single_pass_sampler *sampler, struct case_spec spec) {
    struct rng *rng = sampler->rng;
    const uniqd_operation operation = spec.form.operation;
    const bool compacts = operation == UNIQD_OP_UNIQUE || operation == UNIQD_OP_SELECT;
    if (rng_below(rng, DEFAULT_ROUNDS) >= rounds_for(sampler->target)) return;
    for (uint64_t bytes = LEAST_BYTES << rng_below(rng, 3); bytes <= sampler->most_bytes;
         bytes *= 8) {
        spec.length = length_around(rng, bytes / dtype_size(spec.signature.a));
        spec.form.in_place = compacts && rng_one_in(rng, 3);
        try_spec(sampler->target, rng, &spec, true);
    }
}

static void try_numbers(const struct single_pass_sampler *sampler, uniqd_type type) {
    struct job_signature signature = {{.type = type}, .equality = any_equality(sampler->rng)};
    const uniqd_operation compaction =
        rng_one_in(sampler->rng, 3) ? UNIQD_OP_SELECT : UNIQD_OP_UNIQUE;
    try_lengths(sampler,
                (struct case_spec){{.operation = UNIQD_OP_UNIQUE}, signature, .has_aux = true});
    try_lengths(sampler, (struct case_spec){{.operation = compaction},
                                            signature,
                                            .rows = FIXED_ROWS,
                                            .has_aux = true,
                                            .unwanted = NEED_TWO_PASSES});
    try_lengths(sampler, (struct case_spec){{.operation = UNIQD_OP_DIFF}, .signature = signature});
    const struct case_spec by_row = {
        {.operation = UNIQD_OP_COUNT}, signature, .rows = FIXED_ROWS, .has_aux = true};
    for (int index = 0; index < 3; index++) try_lengths(sampler, by_row);
    signature = (struct job_signature){signature.a, .tolerant = true};
    try_lengths(sampler, (struct case_spec){{.operation = UNIQD_OP_DIFF}, .signature = signature});
}

static void try_expression(const struct single_pass_sampler *sampler,
                           const struct reference_function *function) {
    if (function->b.type && function->b.type != function->a.type) return;
    try_lengths(sampler, (struct case_spec){
                             {.operation = function->b.type ? UNIQD_OP_UNIQUE : UNIQD_OP_SELECT},
                             {function->a, function->b, .function = function},
                             .has_aux = rng_one_in(sampler->rng, 2)});
}

void try_single_passes(struct target *target, struct rng *rng, uint64_t most_bytes) {
    const struct single_pass_sampler sampler = {target, rng, most_bytes};
    for (size_t i = 0; i < COUNT_OF(all_types); i++) try_numbers(&sampler, all_types[i]);
    for (size_t i = 0; i < reference_function_count; i++)
        try_expression(&sampler, &reference_functions[i]);
    for (size_t i = 0; i < COUNT_OF(all_records); i++) {
        const unsigned skew = rng_one_in(rng, 2) ? 0 : (unsigned)rng_below(rng, 16);
        const struct job_signature signature = {all_records[i], .a_spacing.skew = skew,
                                                .equality = any_equality(rng)};
        try_lengths(&sampler,
                    (struct case_spec){{.operation = UNIQD_OP_UNIQUE}, .signature = signature});
        try_lengths(&sampler,
                    (struct case_spec){{.operation = UNIQD_OP_MISMATCH}, .signature = signature});
    }
}

void try_long_rows(struct target *target, struct rng *rng) {
    static const uniqd_operation operations[] = {UNIQD_OP_COUNT, UNIQD_OP_UNIQUE,
                                                 UNIQD_OP_UNIQUE_COUNT, UNIQD_OP_SELECT};
    for (uint64_t index = 0; index < 2 * rounds_for(target); index++) {
        const uniqd_operation operation = operations[index % COUNT_OF(operations)];
        const struct test_dtype dtype = {.type = RNG_PICK(rng, all_types)};
        const struct case_spec spec = {{.operation = operation},
                                       .signature.a = dtype,
                                       .length = rng_between(rng, MIB, 2 * MIB) / dtype_size(dtype),
                                       .rows = FIXED_ROWS,
                                       .has_aux = true,
                                       .unwanted = index % 2 ? NEED_TWO_PASSES : 0};
        try_spec(target, rng, &spec, true);
    }
}
