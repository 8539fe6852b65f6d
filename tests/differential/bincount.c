/* The cases of bincount, whose values must be small. */
#include "tests/differential/aux_outputs.h"
#include "tests/differential/case_sets.h"
#include "tests/differential/reference.h"
#include "tests/differential/reference_job.h"

enum { MOST_COUNTS = 1 << 20 };

static const uniqd_type integer_types[] = {UNIQD_BOOL, UNIQD_I8,  UNIQD_U8,  UNIQD_I16, UNIQD_U16,
                                           UNIQD_I32,  UNIQD_U32, UNIQD_I64, UNIQD_U64};

/* Around the ends of the narrow types, of each kind of counter, and of rows that are packed. */
static const uint64_t bin_edges[] = {2,    8,    64,    128,   256,    1024,
                                     2048, 8192, 32768, 65536, 150000, 400000};

/* With a number of bins, some values are anything at all. */
static void fill_values(const uniqd_job *job, struct rng *rng, uint64_t bins) {
    const uniqd_array *input = &job->input;
    const size_t size = element_size(input);
    const unsigned bits = 8 * (unsigned)size - (type_kind(input->type) == KIND_SIGNED);
    const uint64_t end = MIN(bins, input->type == UNIQD_BOOL ? 2 : UINT64_C(1) << MIN(bits, 32));
    for (uint64_t i = 0; i < input->length; i++) {
        const uint64_t strays[] = {rng_next(rng), ~rng_below(rng, 3), bins + rng_below(rng, 2),
                                   UINT64_C(1) << 32};
        const bool is_stray = job->bins && rng_one_in(rng, 16);
        element_set(input->data, size, i, is_stray ? RNG_PICK(rng, strays) : rng_below(rng, end));
    }
}

static void try_bins(struct target *target, struct rng *rng, uniqd_type type, uint64_t bins,
                     uint64_t length, enum rows_wanted rows) {
    struct job_case job_case = {.job = UNIQD_JOB(.operation = UNIQD_OP_BINCOUNT)};
    uniqd_job *job = &job_case.job;
    const struct case_spec spec = {{UNIQD_OP_BINCOUNT, false}, .length = length, .rows = rows};
    const struct test_dtype dtype = {.type = type};
    job_case_add_array(&job_case, ROLE_INPUT, dtype, add_rows(&job_case, rng, &spec));
    bins = MAX(MIN(bins, MOST_COUNTS / MAX(job_row_count(job), 1)), 1);
    const bool must_be_fixed = target->in_stream && target->backend->style != BLOCKING;
    if (must_be_fixed || rng_one_in(rng, 2)) job->bins = bins;
    else if (rng_one_in(rng, 2)) job->min_length = rng_below(rng, 2 * bins);
    fill_values(job, rng, bins);
    job_case.layouts[ROLE_INPUT].spacing = any_spacing(rng, dtype, BROADCAST);

    const uint64_t needed = reference_run(job).result.count;
    const uint64_t capacities[] = {needed, needed, needed + 5, rng_below(rng, needed)};
    job_case_add_array(&job_case, ROLE_COUNTS, (struct test_dtype)NUMBER(I64),
                       RNG_PICK(rng, capacities));
    job_case.layouts[ROLE_COUNTS].after.length = 8;
    if (rows == BAD_OFFSETS) corrupt_offsets(&job_case, rng);
    try_case(target, rng, &job_case, rng_one_in(rng, 2));
}

void try_bincount(struct target *target, struct rng *rng, uint64_t longest) {
    static const enum rows_wanted rows[] = {NO_ROWS,    NO_ROWS,     NO_ROWS,     FIXED_ROWS,
                                            FIXED_ROWS, OFFSET_ROWS, OFFSET_ROWS, BAD_OFFSETS};
    for (uint64_t round = 0; round < rounds_for(target); round++)
        for (size_t i = 0; i < COUNT_OF(bin_edges); i++)
            try_bins(target, rng, RNG_PICK(rng, integer_types), length_around(rng, bin_edges[i]),
                     length_at_flag_edge(rng) % longest, RNG_PICK(rng, rows));
    /* Long enough for a CPU's threads to have bins of their own, and for a GPU to partition. */
    for (size_t i = 0; i < COUNT_OF(integer_types); i++)
        try_bins(target, rng, integer_types[i], i % 2 ? 400000 : 40000,
                 MIN(longest, (1 << 20) + 77), NO_ROWS);
}
