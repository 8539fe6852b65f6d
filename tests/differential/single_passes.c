/* The stage for jobs that take one pass only if nothing about them is unusual. */
#include "tests/differential/stages.h"
#include "tests/differential/values.h"

enum {
    LEAST_BYTES = 2 * KIB,
    NEED_TWO_PASSES = ROLE_BIT(ROW_COUNTS) | ROLE_BIT(INDICES) | ROLE_BIT(INVERSE)
};

struct walk {
    struct target *target;
    struct rng *rng;
    uint64_t most_bytes;
};

/* A GPU compiles a kernel for most recipes, so fewer rounds leave some out. */
static void try_lengths(const struct walk *walk, struct recipe recipe) {
    struct rng *rng = walk->rng;
    const uniqd_operation operation = recipe.form.operation;
    const bool gathers = operation == UNIQD_OP_UNIQUE || operation == UNIQD_OP_SELECT;
    if (rng_below(rng, DEFAULT_ROUNDS) >= rounds_for(walk->target)) return;
    for (uint64_t bytes = LEAST_BYTES << rng_below(rng, 3); bytes <= walk->most_bytes; bytes *= 8) {
        recipe.length = length_around(rng, bytes / kind_size(recipe.subject.a));
        recipe.form.in_place = gathers && rng_one_in(rng, 3);
        try_recipe(walk->target, rng, &recipe, true);
    }
}

static void try_numbers(const struct walk *walk, uniqd_type type) {
    struct subject subject = {{.type = type}, .equality = any_equality(walk->rng)};
    const uniqd_operation gather = rng_one_in(walk->rng, 3) ? UNIQD_OP_SELECT : UNIQD_OP_UNIQUE;
    try_lengths(walk, (struct recipe){{.operation = UNIQD_OP_UNIQUE}, subject, .has_extras = true});
    try_lengths(walk, (struct recipe){{.operation = gather},
                                      subject,
                                      .rows = FIXED_ROWS,
                                      .has_extras = true,
                                      .unwanted = NEED_TWO_PASSES});
    try_lengths(walk, (struct recipe){{.operation = UNIQD_OP_DIFF}, .subject = subject});
    const struct recipe by_row = {
        {.operation = UNIQD_OP_COUNT}, subject, .rows = FIXED_ROWS, .has_extras = true};
    for (int turn = 0; turn < 3; turn++) try_lengths(walk, by_row);
    subject = (struct subject){subject.a, .tolerant = true};
    try_lengths(walk, (struct recipe){{.operation = UNIQD_OP_DIFF}, .subject = subject});
}

static void try_twin(const struct walk *walk, const struct twin *twin) {
    if (twin->b.type && twin->b.type != twin->a.type) return;
    try_lengths(walk,
                (struct recipe){{.operation = twin->b.type ? UNIQD_OP_UNIQUE : UNIQD_OP_SELECT},
                                {twin->a, twin->b, .twin = twin},
                                .has_extras = rng_one_in(walk->rng, 2)});
}

void try_single_passes(struct target *target, struct rng *rng, uint64_t most_bytes) {
    const struct walk walk = {target, rng, most_bytes};
    for (size_t i = 0; i < COUNT_OF(all_types); i++) try_numbers(&walk, all_types[i]);
    for (size_t i = 0; i < twin_count; i++) try_twin(&walk, &all_twins[i]);
    for (size_t i = 0; i < COUNT_OF(all_records); i++) {
        const unsigned skew = rng_one_in(rng, 2) ? 0 : (unsigned)rng_below(rng, 16);
        const struct subject subject = {all_records[i], .a_spacing.skew = skew,
                                        .equality = any_equality(rng)};
        try_lengths(&walk, (struct recipe){{.operation = UNIQD_OP_UNIQUE}, .subject = subject});
        try_lengths(&walk, (struct recipe){{.operation = UNIQD_OP_MISMATCH}, .subject = subject});
    }
}

void try_long_rows(struct target *target, struct rng *rng) {
    static const uniqd_operation operations[] = {UNIQD_OP_COUNT, UNIQD_OP_UNIQUE,
                                                 UNIQD_OP_UNIQUE_COUNT, UNIQD_OP_SELECT};
    for (uint64_t turn = 0; turn < 2 * rounds_for(target); turn++) {
        const uniqd_operation operation = operations[turn % COUNT_OF(operations)];
        const struct kind kind = {.type = RNG_PICK(rng, all_types)};
        const struct recipe recipe = {{.operation = operation},
                                      .subject.a = kind,
                                      .length = rng_between(rng, MIB, 2 * MIB) / kind_size(kind),
                                      .rows = FIXED_ROWS,
                                      .has_extras = true,
                                      .unwanted = turn % 2 ? NEED_TWO_PASSES : 0};
        try_recipe(target, rng, &recipe, true);
    }
}
