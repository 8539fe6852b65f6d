/* The cases of a diff's statistics. */
#include "tests/differential/aux_outputs.h"
#include "tests/differential/case_sets.h"
#include "tests/differential/values.h"

/* A GPU compiles a kernel for each pair of two types, so it takes this many rounds to try all. */
enum { ROUNDS_FOR_ALL_PAIRS = 64 };

static struct case_spec diff_spec(struct test_dtype a, struct test_dtype b, uint64_t length) {
    return (struct case_spec){
        {.operation = UNIQD_OP_DIFF}, {a, .b = b}, length, .has_magnitudes = true};
}

/* Indices and rows take another route to the same sums. */
static void try_pair(struct target *target, struct rng *rng, struct job_signature signature,
                     uint64_t cases) {
    for (uint64_t i = 0; i < cases; i++) {
        struct case_spec spec = diff_spec(signature.a, signature.b, length_at_flag_edge(rng));
        spec.signature = signature;
        spec.length %= 256 * KIB / dtype_size(signature.a);
        spec.has_aux = rng_one_in(rng, 6);
        if (spec.has_aux) spec.rows = any_rows(rng);
        try_spec(target, rng, &spec, !rng_one_in(rng, 4));
    }
}

static void try_every_pair(struct target *target, struct rng *rng) {
    const size_t types = COUNT_OF(types_with_complex);
    const uint64_t rounds = is_real_gpu(target) ? 4 + test_rounds() : rounds_for(target);
    for (size_t i = 0; i < types * types; i++) {
        const struct job_signature signature = {{.type = types_with_complex[i / types]},
                                                {.type = types_with_complex[i % types]},
                                                .tolerant = rng_one_in(rng, 4)};
        if (signature.a.type == signature.b.type) try_pair(target, rng, signature, 4 * rounds);
        else if (!is_real_gpu(target)) try_pair(target, rng, signature, divide_up(rounds, 4));
        else if (rng_below(rng, ROUNDS_FOR_ALL_PAIRS) < test_rounds())
            try_pair(target, rng, signature, 12);
    }
}

static void try_records_and_strides(struct target *target, struct rng *rng) {
    static const struct test_dtype pairs[][2] = {
        {RECORD(double2), RECORD(double2)}, {RECORD(floats), RECORD(floats)},
        {RECORD(phasors), RECORD(half3)},   {RECORD(unaligned), RECORD(floats)},
        {RECORD(boxed), NUMBER(F32)},       {RECORD(opaque13), RECORD(opaque13)},
        {NUMBER(F32), NUMBER(F32)},         {NUMBER(F64), NUMBER(BF16)}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (!is_sampled(target, rng, 4)) continue;
        struct job_signature signature = {pairs[i][0], .b = pairs[i][1]};
        signature.a_spacing = signature.a.record ? any_spacing(rng, signature.a, OVERLAPPING)
                                                 : spacing_for(rng, signature.a, SKIPPING);
        try_pair(target, rng, signature, 4);
    }
}

/* What checkpoints hold, at lengths that give many blocks or threads a long sum each. */
static void try_long_sums(struct target *target, struct rng *rng) {
    static const struct test_dtype pairs[][2] = {
        {NUMBER(BF16), NUMBER(BF16)},     {NUMBER(F32), NUMBER(F32)}, {NUMBER(F32), NUMBER(BF16)},
        {NUMBER(F8E4M3), NUMBER(F8E4M3)}, {NUMBER(F64), NUMBER(F64)}, {NUMBER(F16), NUMBER(F16)}};
    const uint64_t length = is_real_gpu(target) && !target->has_short_slices ? 1 << 21 : 1 << 17;
    for (uint64_t i = 0; i < MAX(rounds_for(target), COUNT_OF(pairs)); i++) {
        const struct test_dtype *pair = pairs[i % COUNT_OF(pairs)];
        const struct case_spec spec = diff_spec(pair[0], pair[1], length_around(rng, length));
        try_spec(target, rng, &spec, true);
    }
}

void try_statistics(struct target *target, struct rng *rng) {
    if (!target->has_short_slices) try_every_pair(target, rng);
    try_records_and_strides(target, rng);
    try_long_sums(target, rng);
}
