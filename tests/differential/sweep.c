/* The stages that sample operations, types and lengths with the seed. */
#include "tests/differential/generate.h"
#include "tests/differential/stages.h"
#include "tests/differential/values.h"

/* Bytes: vectors, then a warp's rows and a block's tiles. */
enum { SHORTEST_EDGE = 16, EDGE_COUNT = 13, SHORT_TURNS = EDGE_COUNT + 3 };

/* The blocks that an H100 or H200 keeps resident, each taking tile after tile. */
enum { GRID_BLOCKS = 132 };

enum { WIDTHS = 4 }; /* 1, 2, 4 and 8 bytes */

/* A real GPU has the most code that depends on the length, and is quick. */
static uint64_t rounds_for(const struct target *target) {
    return test_rounds() * (target->back_end->gpus == TEST_REAL_GPUS ? 2 : 1);
}

static uint64_t length_around(struct rng *rng, uniqd_type type, uint64_t bytes) {
    const uint64_t edge = bytes / uniqd_type_size(type);
    /* The last leaves room for the tail that a misaligned start pushes over the edge. */
    const uint64_t lengths[] = {edge - 1, edge, edge + 1, edge + rng_below(rng, edge),
                                edge - rng_below(rng, MIN(edge, 16))};
    return RNG_PICK(rng, lengths);
}

/* Successive turns go through each edge, then 0, 1 and 2. */
static uint64_t short_length(struct rng *rng, uniqd_type type, uint64_t turn) {
    turn %= SHORT_TURNS;
    if (turn >= EDGE_COUNT) return turn - EDGE_COUNT;
    const uint64_t multiple = rng_one_in(rng, 4) ? 3 : 1;
    return length_around(rng, type, multiple * SHORTEST_EDGE << turn);
}

static void try_one(struct target *target, struct rng *rng, struct form form, uniqd_type type,
                    uint64_t length, bool at_home) {
    struct trial trial = generate_trial(rng, form, type, length);
    if (at_home) target_run(target, &trial, TEST_UNIX, target->home);
    else target_run_anyhow(target, &trial, rng);
    trial_free(&trial);
}

void try_short_arrays(struct target *target, struct rng *rng) {
    for (size_t form = 0; form < COUNT_OF(all_forms); form++) {
        for (size_t t = 0; t < COUNT_OF(all_types); t++) {
            const uint64_t first_turn = rng_below(rng, EDGE_COUNT);
            for (uint64_t round = 0; round < rounds_for(target); round++) {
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
            const uint64_t length = length_around(rng, type, bytes);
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
    {UNIQD_OP_FIND, false}};

void try_full_grid(struct target *target, struct rng *rng) {
    for (uint64_t turn = 0; turn < divide_up(test_rounds(), 4); turn++) {
        for (uint64_t tile = 16 * KIB; tile <= 64 * KIB; tile *= 2) {
            const uniqd_type type = RNG_PICK(rng, all_types);
            try_one(target, rng, tiled_forms[turn % 2], type,
                    length_around(rng, type, GRID_BLOCKS * tile), true);
        }
    }
}

void try_many_tiles(struct target *target, struct rng *rng) {
    for (uint64_t turn = 0; turn < test_rounds(); turn++) {
        /* Each gather meets every width; each other form meets one. */
        const uint64_t form = turn < 2 * WIDTHS ? turn / WIDTHS : turn - 2 * WIDTHS + 2;
        const size_t width = (size_t)1 << (WIDTHS - 1 - turn % WIDTHS);
        /* The reference's time goes by elements, so narrow types get fewer bytes. */
        const uint64_t bytes = rng_between(rng, 40 * MIB, MIN(45 * MIB * width, 100 * MIB));
        try_one(target, rng, tiled_forms[form % COUNT_OF(tiled_forms)],
                any_type_of_width(rng, width), bytes / width, true);
    }
}
