/* The sets of cases that sample operations, types and lengths with the seed. */
#include "tests/differential/case_sets.h"
#include "tests/differential/values.h"

/* Bytes: vectors, then a warp's rows and a block's tiles. */
enum { SHORTEST_EDGE = 16, EDGE_COUNT = 13, SHORT_LENGTHS = EDGE_COUNT + 3 };

/* The blocks that an H100 or H200 keeps resident, each taking tile after tile. */
enum { GRID_BLOCKS = 132 };

/* The reference sorts and searches slowly. */
enum { LONGEST_TO_SORT = 1 << 17 };

enum { WIDTHS = 4 }; /* 1, 2, 4 and 8 bytes */

uint64_t length_around(struct rng *rng, uint64_t edge) {
    /* The last leaves space for the tail that a misaligned start pushes over the edge. */
    const uint64_t lengths[] = {edge - 1, edge, edge + 1, edge + rng_below(rng, edge),
                                edge - rng_below(rng, MIN(edge, 16))};
    return RNG_PICK(rng, lengths);
}

uint64_t length_at_flag_edge(struct rng *rng) {
    static const uint64_t edges[] = {1, 1, 8, 64, 64, 192, 512, 512, 2048, 2048, 4096, 8192, 16384};
    return length_around(rng, RNG_PICK(rng, edges));
}

uniqd_equality any_equality(struct rng *rng) {
    return (uniqd_equality)rng_between(rng, UNIQD_DEFAULT_EQUALITY, UNIQD_BITWISE);
}

enum rows_wanted any_rows(struct rng *rng) {
    return (enum rows_wanted)rng_between(rng, NO_ROWS, OFFSET_ROWS);
}

void try_case(struct target *target, struct rng *rng, struct job_case *job_case, bool is_native) {
    if (is_native) target_run(target, job_case, TEST_UNIX, target->native_storage);
    else target_run_randomized(target, job_case, rng);
    job_case_free(job_case);
}

void try_spec(struct target *target, struct rng *rng, const struct case_spec *spec,
              bool is_native) {
    struct job_case job_case;
    generate_case(&job_case, rng, spec);
    try_case(target, rng, &job_case, is_native);
}

static struct case_spec plain_spec(struct rng *rng, struct job_form form, uniqd_type type,
                                   uint64_t length) {
    const bool sorts = form.operation == UNIQD_OP_DISTINCT || form.operation == UNIQD_OP_ISIN;
    if (sorts && length > LONGEST_TO_SORT) length = length_around(rng, LONGEST_TO_SORT);
    return (struct case_spec){
        form, {.a.type = type, .equality = any_equality(rng)}, .length = length};
}

static uint64_t length_around_bytes(struct rng *rng, uniqd_type type, uint64_t bytes) {
    return length_around(rng, bytes / uniqd_type_size(type));
}

/* Successive indices go through each edge, then 0, 1 and 2. */
static uint64_t short_length(struct rng *rng, uniqd_type type, uint64_t index) {
    index %= SHORT_LENGTHS;
    if (index >= EDGE_COUNT) return index - EDGE_COUNT;
    const uint64_t multiple = rng_one_in(rng, 4) ? 3 : 1;
    return length_around_bytes(rng, type, multiple * SHORTEST_EDGE << index);
}

static void try_one(struct target *target, struct rng *rng, struct job_form form, uniqd_type type,
                    uint64_t length, bool is_native) {
    const struct case_spec spec = plain_spec(rng, form, type, length);
    try_spec(target, rng, &spec, is_native);
}

void try_short_arrays(struct target *target, struct rng *rng, uint64_t rounds) {
    for (size_t form = 0; form < COUNT_OF(all_forms); form++) {
        for (size_t t = 0; t < COUNT_OF(all_types); t++) {
            const uint64_t first_index = rng_below(rng, EDGE_COUNT);
            for (uint64_t round = 0; round < rounds; round++) {
                const uint64_t length = short_length(rng, all_types[t], first_index + round);
                /* An edge that one lap tries in native storage, the next tries in any. */
                const bool is_native = (round + round / SHORT_LENGTHS) % 2 == 0;
                try_one(target, rng, all_forms[form], all_types[t], length, is_native);
            }
        }
    }
}

void try_long_arrays(struct target *target, struct rng *rng, uint64_t from_bytes,
                     uint64_t to_bytes) {
    uint64_t index = rng_below(rng, COUNT_OF(all_forms));
    for (uint64_t bytes = from_bytes; bytes <= to_bytes; bytes *= 2) {
        const uint64_t cases = divide_up(rounds_for(target), bytes > 2 * MIB ? 4 : 2);
        for (uint64_t i = 0; i < cases; i++) {
            const uniqd_type type = RNG_PICK(rng, all_types);
            const uint64_t length = length_around_bytes(rng, type, bytes);
            try_one(target, rng, all_forms[index++ % COUNT_OF(all_forms)], type, length,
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

/* Compactions first, since a run with few rounds stops early. */
static const struct job_form tiled_forms[] = {
    {UNIQD_OP_UNIQUE, true}, {UNIQD_OP_UNIQUE, false},       {UNIQD_OP_MISMATCH, false},
    {UNIQD_OP_COUNT, false}, {UNIQD_OP_UNIQUE_COUNT, false}, {UNIQD_OP_ADJACENT_FIND, false},
    {UNIQD_OP_FIND, false},  {UNIQD_OP_SELECT, true},        {UNIQD_OP_SELECT, false},
    {UNIQD_OP_DIFF, false}};

void try_full_grid(struct target *target, struct rng *rng) {
    for (uint64_t index = 0; index < divide_up(test_rounds(), 4); index++) {
        for (uint64_t tile = 16 * KIB; tile <= 64 * KIB; tile *= 2) {
            const uniqd_type type = RNG_PICK(rng, all_types);
            try_one(target, rng, tiled_forms[index % 2], type,
                    length_around_bytes(rng, type, GRID_BLOCKS * tile), true);
        }
    }
}

void try_many_tiles(struct target *target, struct rng *rng) {
    for (uint64_t index = 0; index < test_rounds(); index++) {
        /* Each compaction meets every width; each other form meets one of the two widest. */
        const uint64_t form = index < 2 * WIDTHS ? index / WIDTHS : index - 2 * WIDTHS + 2;
        const size_t width = (size_t)1 << (WIDTHS - 1 - index % (form < 2 ? WIDTHS : 2));
        /* The reference's time goes by elements, so narrow types get fewer bytes. */
        const uint64_t bytes = rng_between(rng, 40 * MIB, (34 + 8 * width) * MIB);
        try_one(target, rng, tiled_forms[form % COUNT_OF(tiled_forms)],
                any_type_of_width(rng, width), bytes / width, true);
    }
}

static struct case_spec spec_with_aux(struct rng *rng, struct job_form form, uint64_t length) {
    struct case_spec spec = plain_spec(rng, form, RNG_PICK(rng, all_types), length);
    spec.has_aux = true;
    spec.rows = any_rows(rng);
    spec.has_set =
        has_unary_predicate(form.operation) && length <= 2 * LONGEST_TO_SORT && rng_one_in(rng, 4);
    return spec;
}

/* Operations with more outputs come up more often. */
static const struct job_form forms_with_aux[] = {
    {UNIQD_OP_UNIQUE, true},    {UNIQD_OP_DIFF, false},   {UNIQD_OP_UNIQUE, false},
    {UNIQD_OP_COUNT, false},    {UNIQD_OP_SELECT, true},  {UNIQD_OP_MISMATCH, false},
    {UNIQD_OP_DISTINCT, false}, {UNIQD_OP_UNIQUE, true},  {UNIQD_OP_ADJACENT_FIND, false},
    {UNIQD_OP_SELECT, false},   {UNIQD_OP_UNIQUE, false}, {UNIQD_OP_FIND, false},
    {UNIQD_OP_DIFF, false},     {UNIQD_OP_EQUAL, false},  {UNIQD_OP_UNIQUE_COUNT, false},
    {UNIQD_OP_DISTINCT, false}};

void try_aux(struct target *target, struct rng *rng) {
    for (uint64_t round = 0; round < 4 * rounds_for(target); round++) {
        for (size_t i = 0; i < COUNT_OF(forms_with_aux); i++) {
            const struct case_spec spec =
                spec_with_aux(rng, forms_with_aux[i], length_at_flag_edge(rng));
            try_spec(target, rng, &spec, round % 3 == 0);
        }
    }
}

void try_long_aux(struct target *target, struct rng *rng, uint64_t from_bytes, uint64_t to_bytes) {
    uint64_t index = rng_below(rng, COUNT_OF(forms_with_aux));
    for (uint64_t bytes = from_bytes; bytes <= to_bytes; bytes *= 2) {
        const uint64_t cases = divide_up(rounds_for(target), bytes > 2 * MIB ? 4 : 2);
        for (uint64_t i = 0; i < cases; i++) {
            const struct job_form form = forms_with_aux[index++ % COUNT_OF(forms_with_aux)];
            const struct case_spec spec =
                spec_with_aux(rng, form, length_around_bytes(rng, UNIQD_I64, bytes));
            try_spec(target, rng, &spec, rng_one_in(rng, 4));
        }
    }
}

void try_bad_offsets(struct target *target, struct rng *rng) {
    for (uint64_t round = 0; round < divide_up(rounds_for(target), 4); round++) {
        for (size_t i = 0; i < COUNT_OF(forms_with_aux); i++) {
            struct case_spec spec = spec_with_aux(rng, forms_with_aux[i], length_at_flag_edge(rng));
            spec.rows = BAD_OFFSETS;
            try_spec(target, rng, &spec, false);
        }
    }
}

/* Mostly a type that can hold so many keys. */
static struct test_dtype dtype_for_keys(struct rng *rng, uint64_t keys, uint64_t length) {
    for (;;) {
        struct test_dtype dtype = {.type = RNG_PICK(rng, all_types)};
        if (rng_one_in(rng, 5)) dtype = RNG_PICK(rng, all_records);
        const size_t size = dtype_size(dtype);
        if (size * length <= 20 * MIB && (size >= 4 || keys <= (UINT64_C(1) << 8 * size) + 1))
            return dtype;
    }
}

void try_key_ranges(struct target *target, struct rng *rng, uint64_t longest) {
    /* The cases are those of a real GPU with the default rounds. Threads share the long arrays. */
    static const struct key_count_range {
        uint64_t keys, length, cases;
    } ranges[] = {{2, 50, 16},           {1 << 8, 6000, 64},    {1 << 12, 100000, 24},
                  {1 << 16, 200000, 12}, {1 << 5, 600000, 8},   {1 << 17, 600000, 4},
                  {1 << 20, 1200000, 4}, {1 << 14, 2400000, 6}, {1 << 18, 2400000, 6}};
    for (const struct key_count_range *range = ranges;
         range < ranges + COUNT_OF(ranges) && range->length <= longest; range++) {
        for (uint64_t left = range->cases * rounds_for(target) / DEFAULT_ROUNDS; left; left--) {
            const uint64_t keys = length_around(rng, range->keys);
            const uint64_t length = MAX(keys, rng_between(rng, range->length / 2, range->length));
            const struct case_spec spec = {
                {.operation = UNIQD_OP_DISTINCT},
                {dtype_for_keys(rng, keys, length), .equality = any_equality(rng)},
                length,
                rng_one_in(rng, 4) ? any_rows(rng) : NO_ROWS,
                .has_aux = true,
                .keys = keys};
            try_spec(target, rng, &spec, rng_one_in(rng, 2));
        }
    }
}
