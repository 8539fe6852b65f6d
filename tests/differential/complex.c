/* Complex numbers in every operation. */
#include "tests/differential/aux_outputs.h"
#include "tests/differential/case_sets.h"
#include "tests/differential/values.h"

enum { LONGEST = 5000 };

static struct case_spec any_spec(struct rng *rng, struct job_form form,
                                 struct job_signature signature) {
    struct case_spec spec = {form, signature, length_at_flag_edge(rng) % LONGEST, .has_aux = true};
    if (rng_one_in(rng, 3)) spec.rows = any_rows(rng);
    const bool has_keys = form.operation == UNIQD_OP_DISTINCT || form.operation == UNIQD_OP_ISIN;
    if (has_keys && rng_one_in(rng, 3)) spec.keys = spec.length / 2 + 1;
    return spec;
}

/* distinct and sets need no kernel of their own, so they are tried under each equality. */
static void try_operations(struct target *target, struct rng *rng, struct job_signature signature) {
    for (size_t i = 0; i < COUNT_OF(all_forms); i++) {
        struct case_spec spec = any_spec(rng, all_forms[i], signature);
        spec.has_set = has_unary_predicate(spec.form.operation) && rng_one_in(rng, 4);
        try_spec(target, rng, &spec, rng_one_in(rng, 2));
    }
    for (signature.equality = UNIQD_NANS_UNEQUAL; signature.equality <= UNIQD_BITWISE;
         signature.equality++) {
        const struct case_spec spec =
            any_spec(rng, (struct job_form){.operation = UNIQD_OP_DISTINCT}, signature);
        try_spec(target, rng, &spec, true);
    }
}

static void try_two_types(struct target *target, struct rng *rng, struct job_signature signature) {
    static const struct job_form forms[] = {
        {UNIQD_OP_DIFF, false}, {UNIQD_OP_MISMATCH, false}, {UNIQD_OP_ISIN, false}};
    signature.equality = rng_one_in(rng, 2) ? UNIQD_NANS_EQUAL : UNIQD_DEFAULT_EQUALITY;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        const struct case_spec spec = any_spec(rng, forms[i], signature);
        try_spec(target, rng, &spec, rng_one_in(rng, 2));
    }
}

void try_complex(struct target *target, struct rng *rng) {
    static const struct test_dtype dtypes[] = {NUMBER(C64), NUMBER(C128), RECORD(phasors),
                                               RECORD(complex3)};
    static const struct test_dtype pairs[][2] = {
        {NUMBER(C64), NUMBER(C64)},       {NUMBER(C128), NUMBER(C128)},
        {NUMBER(C64), NUMBER(C128)},      {NUMBER(C64), NUMBER(F32)},
        {NUMBER(F64), NUMBER(C64)},       {NUMBER(C128), NUMBER(I64)},
        {NUMBER(F16), NUMBER(C64)},       {RECORD(phasors), RECORD(complex3)},
        {RECORD(floats), RECORD(phasors)}};
    for (uint64_t round = 0; round < divide_up(rounds_for(target), 2); round++) {
        for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
            if (dtypes[i].record && !is_sampled(target, rng, 4)) continue;
            struct job_signature signature = {dtypes[i], .equality = any_equality(rng)};
            if (round) signature.a_spacing = any_spacing(rng, dtypes[i], PAGES_APART);
            try_operations(target, rng, signature);
        }
        for (size_t i = 0; i < COUNT_OF(pairs); i++) {
            const bool is_mixed = pairs[i][0].type != pairs[i][1].type || pairs[i][0].record;
            if (is_mixed && !is_sampled(target, rng, 8)) continue;
            try_two_types(target, rng,
                          (struct job_signature){pairs[i][0], pairs[i][1],
                                                 .tolerant = !is_mixed || rng_one_in(rng, 2)});
        }
    }
}
