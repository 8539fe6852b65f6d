/* The cases of distinct that take each row as one value. */
#include "tests/differential/aux_outputs.h"
#include "tests/differential/case_sets.h"
#include "tests/differential/values.h"

enum { MOST_ELEMENTS = 30000 };

/* Around a word, a warp, the widest record and a tile. */
static const uint64_t row_lengths[] = {1, 2, 3, 8, 32, 64, 130, 512, 1025, 5000};

static struct test_dtype any_dtype(struct rng *rng) {
    static const struct test_dtype dtypes[] = {NUMBER(I64),     NUMBER(I32),    NUMBER(U8),
                                               NUMBER(F32),     RECORD(padded), RECORD(floats),
                                               RECORD(opaque13)};
    if (rng_one_in(rng, 2)) return RNG_PICK(rng, dtypes);
    return (struct test_dtype){.type = RNG_PICK(rng, types_with_complex)};
}

static void try_rows_of(struct target *target, struct rng *rng, uint64_t row_length,
                        uint64_t rows) {
    static const enum rows_wanted kinds[] = {FIXED_ROWS,  FIXED_ROWS,  FIXED_ROWS,  OFFSET_ROWS,
                                             OFFSET_ROWS, OFFSET_ROWS, OFFSET_ROWS, BAD_OFFSETS};
    struct case_spec spec = {{.operation = UNIQD_OP_DISTINCT},
                             {.a = any_dtype(rng)},
                             rows * row_length,
                             .has_aux = true,
                             .whole_row_length = row_length};
    spec.rows = RNG_PICK(rng, kinds);
    spec.signature.equality = any_equality(rng);
    spec.signature.a_spacing = any_spacing(rng, spec.signature.a, PAGES_APART);
    try_spec(target, rng, &spec, rng_one_in(rng, 2));
}

void try_whole_rows(struct target *target, struct rng *rng, uint64_t most_rows) {
    for (uint64_t round = 0; round < 2 + rounds_for(target); round++) {
        for (size_t i = 0; i < COUNT_OF(row_lengths); i++) {
            const uint64_t rows = length_at_flag_edge(rng);
            try_rows_of(target, rng, row_lengths[i],
                        rows % MIN(most_rows, MOST_ELEMENTS / row_lengths[i] + 8));
        }
    }
    /* Enough for several blocks or threads: many rows, and then long ones. */
    const uint64_t elements = is_real_gpu(target) && !target->has_short_slices ? 1 << 20 : 1 << 16;
    for (uint64_t round = 0; round < divide_up(rounds_for(target), 4); round++) {
        try_rows_of(target, rng, 4, MIN(elements / 4, most_rows));
        try_rows_of(target, rng, length_around(rng, elements / 16), 12);
    }
}
