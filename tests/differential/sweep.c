/* The stages that sample operations, types and lengths with the seed. */
#include "tests/differential/stages.h"
#include "tests/differential/values.h"

/* Bytes: vectors, then a warp's rows and a block's tiles. */
enum { SHORTEST_EDGE = 16, EDGE_COUNT = 13, SHORT_TURNS = EDGE_COUNT + 3 };

/* The blocks that an H100 or H200 keeps resident, each taking tile after tile. */
enum { GRID_BLOCKS = 132 };

/* The reference sorts slowly. */
enum { LONGEST_TO_SORT = 1 << 17 };

enum { WIDTHS = 4 }; /* 1, 2, 4 and 8 bytes */

uint64_t length_around(struct rng *rng, uint64_t edge) {
    /* The last leaves room for the tail that a misaligned start pushes over the edge. */
    const uint64_t lengths[] = {edge - 1, edge, edge + 1, edge + rng_below(rng, edge),
                                edge - rng_below(rng, MIN(edge, 16))};
    return RNG_PICK(rng, lengths);
}

uint64_t length_for_marks(struct rng *rng) {
    static const uint64_t edges[] = {1, 1, 8, 64, 64, 192, 512, 512, 2048, 2048, 4096, 8192, 16384};
    return length_around(rng, RNG_PICK(rng, edges));
}

uniqd_equality any_equality(struct rng *rng) {
    return (uniqd_equality)rng_between(rng, UNIQD_DEFAULT_EQUALITY, UNIQD_BITWISE);
}

enum rows_wanted any_rows(struct rng *rng) {
    return (enum rows_wanted)rng_between(rng, NO_ROWS, OFFSET_ROWS);
}

void try_recipe(struct target *target, struct rng *rng, const struct recipe *recipe, bool at_home) {
    struct trial trial;
    generate_trial(&trial, rng, recipe);
    if (at_home) target_run(target, &trial, TEST_UNIX, target->home);
    else target_run_anyhow(target, &trial, rng);
    trial_free(&trial);
}

static struct recipe plain_recipe(struct rng *rng, struct form form, uniqd_type type,
                                  uint64_t length) {
    if (form.operation == UNIQD_OP_DISTINCT && length > LONGEST_TO_SORT)
        length = length_around(rng, LONGEST_TO_SORT);
    return (struct recipe){form, {.a.type = type, .equality = any_equality(rng)}, .length = length};
}

static uint64_t length_around_bytes(struct rng *rng, uniqd_type type, uint64_t bytes) {
    return length_around(rng, bytes / uniqd_type_size(type));
}

/* Successive turns go through each edge, then 0, 1 and 2. */
static uint64_t short_length(struct rng *rng, uniqd_type type, uint64_t turn) {
    turn %= SHORT_TURNS;
    if (turn >= EDGE_COUNT) return turn - EDGE_COUNT;
    const uint64_t multiple = rng_one_in(rng, 4) ? 3 : 1;
    return length_around_bytes(rng, type, multiple * SHORTEST_EDGE << turn);
}

static void try_one(struct target *target, struct rng *rng, struct form form, uniqd_type type,
                    uint64_t length, bool at_home) {
    const struct recipe recipe = plain_recipe(rng, form, type, length);
    try_recipe(target, rng, &recipe, at_home);
}

void try_short_arrays(struct target *target, struct rng *rng, uint64_t rounds) {
    for (size_t form = 0; form < COUNT_OF(all_forms); form++) {
        for (size_t t = 0; t < COUNT_OF(all_types); t++) {
            const uint64_t first_turn = rng_below(rng, EDGE_COUNT);
            for (uint64_t round = 0; round < rounds; round++) {
                const uint64_t length = short_length(rng, all_types[t], first_turn + round);
                /* An edge that one lap tries at home, the next tries anyhow. */
                const bool at_home = (round + round / SHORT_TURNS) % 2 == 0;
                try_one(target, rng, all_forms[form], all_types[t], length, at_home);
            }
        }
    }
}

void try_long_arrays(struct target *target, struct rng *rng, uint64_t from_bytes,
                     uint64_t to_bytes) {
    uint64_t turn = rng_below(rng, COUNT_OF(all_forms));
    for (uint64_t bytes = from_bytes; bytes <= to_bytes; bytes *= 2) {
        const uint64_t trials = divide_up(rounds_for(target), bytes > 2 * MIB ? 4 : 2);
        for (uint64_t i = 0; i < trials; i++) {
            const uniqd_type type = RNG_PICK(rng, all_types);
            const uint64_t length = length_around_bytes(rng, type, bytes);
            try_one(target, rng, all_forms[turn++ % COUNT_OF(all_forms)], type, length,
                    rng_one_in(rng, 4));
        }
    }
}

static uniqd_type any_type_of_width(struct rng *rng, size_t width) {
    for (;;) {
        const uniqd_type type = RNG_PICK(rng, all_types);
        if (uniqd_type_size(type) == width) return type;
    }
}

/* Gathers first, since a run with few rounds stops early. */
static const struct form tiled_forms[] = {
    {UNIQD_OP_UNIQUE, true}, {UNIQD_OP_UNIQUE, false},       {UNIQD_OP_MISMATCH, false},
    {UNIQD_OP_COUNT, false}, {UNIQD_OP_UNIQUE_COUNT, false}, {UNIQD_OP_ADJACENT_FIND, false},
    {UNIQD_OP_FIND, false},  {UNIQD_OP_SELECT, true},        {UNIQD_OP_SELECT, false},
    {UNIQD_OP_DIFF, false}};

void try_full_grid(struct target *target, struct rng *rng) {
    for (uint64_t turn = 0; turn < divide_up(test_rounds(), 4); turn++) {
        for (uint64_t tile = 16 * KIB; tile <= 64 * KIB; tile *= 2) {
            const uniqd_type type = RNG_PICK(rng, all_types);
            try_one(target, rng, tiled_forms[turn % 2], type,
                    length_around_bytes(rng, type, GRID_BLOCKS * tile), true);
        }
    }
}

void try_many_tiles(struct target *target, struct rng *rng) {
    for (uint64_t turn = 0; turn < test_rounds(); turn++) {
        /* Each gather meets every width; each other form meets one of the two widest. */
        const uint64_t form = turn < 2 * WIDTHS ? turn / WIDTHS : turn - 2 * WIDTHS + 2;
        const size_t width = (size_t)1 << (WIDTHS - 1 - turn % (form < 2 ? WIDTHS : 2));
        /* The reference's time goes by elements, so narrow types get fewer bytes. */
        const uint64_t bytes = rng_between(rng, 40 * MIB, (34 + 8 * width) * MIB);
        try_one(target, rng, tiled_forms[form % COUNT_OF(tiled_forms)],
                any_type_of_width(rng, width), bytes / width, true);
    }
}

static struct recipe recipe_with_extras(struct rng *rng, struct form form, uint64_t length) {
    struct recipe recipe = plain_recipe(rng, form, RNG_PICK(rng, all_types), length);
    recipe.has_extras = true;
    recipe.rows = any_rows(rng);
    return recipe;
}

/* Operations with more outputs come up more often. */
static const struct form forms_with_extras[] = {
    {UNIQD_OP_UNIQUE, true},    {UNIQD_OP_DIFF, false},   {UNIQD_OP_UNIQUE, false},
    {UNIQD_OP_COUNT, false},    {UNIQD_OP_SELECT, true},  {UNIQD_OP_MISMATCH, false},
    {UNIQD_OP_DISTINCT, false}, {UNIQD_OP_UNIQUE, true},  {UNIQD_OP_ADJACENT_FIND, false},
    {UNIQD_OP_SELECT, false},   {UNIQD_OP_UNIQUE, false}, {UNIQD_OP_FIND, false},
    {UNIQD_OP_DIFF, false},     {UNIQD_OP_EQUAL, false},  {UNIQD_OP_UNIQUE_COUNT, false},
    {UNIQD_OP_DISTINCT, false}};

void try_extras(struct target *target, struct rng *rng) {
    for (uint64_t round = 0; round < 4 * rounds_for(target); round++) {
        for (size_t i = 0; i < COUNT_OF(forms_with_extras); i++) {
            const struct recipe recipe =
                recipe_with_extras(rng, forms_with_extras[i], length_for_marks(rng));
            try_recipe(target, rng, &recipe, round % 3 == 0);
        }
    }
}

void try_long_extras(struct target *target, struct rng *rng, uint64_t from_bytes,
                     uint64_t to_bytes) {
    uint64_t turn = rng_below(rng, COUNT_OF(forms_with_extras));
    for (uint64_t bytes = from_bytes; bytes <= to_bytes; bytes *= 2) {
        const uint64_t trials = divide_up(rounds_for(target), bytes > 2 * MIB ? 4 : 2);
        for (uint64_t i = 0; i < trials; i++) {
            const struct form form = forms_with_extras[turn++ % COUNT_OF(forms_with_extras)];
            const struct recipe recipe =
                recipe_with_extras(rng, form, length_around_bytes(rng, UNIQD_I64, bytes));
            try_recipe(target, rng, &recipe, rng_one_in(rng, 4));
        }
    }
}

void try_bad_offsets(struct target *target, struct rng *rng) {
    for (uint64_t round = 0; round < divide_up(rounds_for(target), 4); round++) {
        for (size_t i = 0; i < COUNT_OF(forms_with_extras); i++) {
            struct recipe recipe =
                recipe_with_extras(rng, forms_with_extras[i], length_for_marks(rng));
            recipe.rows = BAD_OFFSETS;
            try_recipe(target, rng, &recipe, false);
        }
    }
}

/* Mostly a kind that can hold so many keys. */
static struct kind kind_for_keys(struct rng *rng, uint64_t keys, uint64_t length) {
    for (;;) {
        struct kind kind = {.type = RNG_PICK(rng, all_types)};
        if (rng_one_in(rng, 5)) kind = RNG_PICK(rng, all_records);
        const size_t size = kind_size(kind);
        if (size * length <= 20 * MIB && (size >= 4 || keys <= (UINT64_C(1) << 8 * size) + 1))
            return kind;
    }
}

void try_key_ranges(struct target *target, struct rng *rng, uint64_t longest) {
    /* The trials are those of a real GPU with the default rounds. Threads share the long arrays. */
    static const struct key_range {
        uint64_t keys, length, trials;
    } ranges[] = {{2, 50, 16},           {1 << 8, 6000, 64},    {1 << 12, 100000, 24},
                  {1 << 16, 200000, 12}, {1 << 5, 600000, 8},   {1 << 17, 600000, 4},
                  {1 << 20, 1200000, 4}, {1 << 14, 2400000, 6}, {1 << 18, 2400000, 6}};
    for (const struct key_range *range = ranges;
         range < ranges + COUNT_OF(ranges) && range->length <= longest; range++) {
        for (uint64_t left = range->trials * rounds_for(target) / DEFAULT_ROUNDS; left; left--) {
            const uint64_t keys = length_around(rng, range->keys);
            const uint64_t length = MAX(keys, rng_between(rng, range->length / 2, range->length));
            const struct recipe recipe = {
                {.operation = UNIQD_OP_DISTINCT},
                {kind_for_keys(rng, keys, length), .equality = any_equality(rng)},
                length,
                rng_one_in(rng, 4) ? any_rows(rng) : NO_ROWS,
                .has_extras = true,
                .keys = keys};
            try_recipe(target, rng, &recipe, rng_one_in(rng, 2));
        }
    }
}
