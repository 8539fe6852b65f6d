#include "tests/differential/aux_outputs.h"

#include <stdlib.h>

#include "tests/differential/guarded_array.h"
#include "tests/differential/reference.h"
#include "tests/differential/reference_job.h"
#include "tests/differential/values.h"
#include "tests/support/harness.h"

enum { MAX_CARRY_BYTES = 16 * MIB };

struct test_dtype any_index_dtype(struct rng *rng) {
    static const struct test_dtype dtypes[] = {NUMBER(I32), NUMBER(U32), NUMBER(I64), NUMBER(U64)};
    return RNG_PICK(rng, dtypes);
}

struct array_spacing spacing_for(struct rng *rng, struct test_dtype dtype,
                                 enum spacing_style style) {
    const int64_t size = (int64_t)dtype_size(dtype), sign = rng_one_in(rng, 3) ? -1 : 1;
    const int64_t strides[] = {[BACKWARDS] = -size,
                               [SKIPPING] = sign * size * (int64_t)rng_between(rng, 2, 3),
                               [ODD] = sign * ((size + 2) | 1),
                               [BROADCAST] = UNIQD_BROADCAST,
                               [OVERLAPPING] = sign * ((size + 1) / 2),
                               [PAGES_APART] = sign * (4096 + size)};
    return (struct array_spacing){.stride = strides[style]};
}

struct array_spacing any_spacing(struct rng *rng, struct test_dtype dtype, enum spacing_style end) {
    if (rng_one_in(rng, 4)) return spacing_for(rng, dtype, (enum spacing_style)rng_below(rng, end));
    if (type_is_complex(dtype.type) && rng_one_in(rng, 3))
        return (struct array_spacing){.skew = (unsigned)type_size(type_part(dtype.type))};
    const bool skewed = dtype.record && rng_one_in(rng, 3);
    return (struct array_spacing){.skew = skewed ? (unsigned)rng_between(rng, 1, 8) : 0};
}

static uint64_t choose_row_length(struct rng *rng, uint64_t length) {
    const uint64_t lengths[] = {1,   2,    3,          30,         63,     64,
                                65,  511,  512,        513,        2048,   2049,
                                100, 4096, length / 3, length / 2, length, rng_below(rng, length)};
    for (;;) {
        const uint64_t chosen = RNG_PICK(rng, lengths);
        if (chosen && (chosen <= length || !length)) return chosen;
    }
}

/* Rows of up to twice the typical length, some in runs of empty ones, some ending where a word
 * or a block of flags does. With no array it only counts them. */
static uint64_t lay_offsets(struct rng rng, uint64_t length, const uniqd_array *offsets) {
    static const uint64_t steps[] = {1, 1, 1, 1, 1, 1, 64, 512};
    const uint64_t typical = choose_row_length(&rng, length), step = RNG_PICK(&rng, steps);
    uint64_t rows = 0, empties = rng_one_in(&rng, 4) ? rng_below(&rng, 100) : 0;
    for (uint64_t edge = 0; edge < length || empties;) {
        if (empties) empties--;
        else {
            edge += round_up(rng_below(&rng, 2 * typical + 1), step);
            edge = MIN(edge, length);
            if (rng_one_in(&rng, edge == length ? 3 : 64)) empties = rng_below(&rng, 80);
        }
        rows++;
        if (offsets) element_set(offsets->data, element_size(offsets), rows, edge);
    }
    return rows;
}

uint64_t add_rows(struct job_case *job_case, struct rng *rng, const struct case_spec *spec) {
    const uint64_t length = spec->length;
    const uniqd_operation operation = spec->form.operation;
    if (spec->rows == NO_ROWS || operation == UNIQD_OP_COPY || operation == UNIQD_OP_ISIN)
        return length;
    if (spec->rows == FIXED_ROWS) {
        job_case->job.row_length = choose_row_length(rng, length);
        return length - length % job_case->job.row_length;
    }
    const struct rng twice = {rng_next(rng)};
    const struct test_dtype dtype = any_index_dtype(rng);
    job_case_add_array(job_case, ROLE_OFFSETS, dtype, lay_offsets(twice, length, NULL) + 1);
    lay_offsets(twice, length, &job_case->job.offsets);
    if (rng_one_in(rng, 4))
        job_case->layouts[ROLE_OFFSETS].spacing =
            spacing_for(rng, dtype, (enum spacing_style)rng_below(rng, BROADCAST));
    return length;
}

void corrupt_offsets(struct job_case *job_case, struct rng *rng) {
    const uniqd_array *offsets = &job_case->job.offsets;
    const size_t size = element_size(offsets);
    const uint64_t last = offsets->length - 1;
    const uint64_t places[] = {0, last, last - (last > 0), rng_below(rng, last)};
    const uint64_t at = RNG_PICK(rng, places), was = element_get(offsets->data, size, at);
    const bool inner = at && at < last;
    const uint64_t wrong[] = {(inner ? element_get(offsets->data, size, at + 1) : was) + 1,
                              (inner ? element_get(offsets->data, size, at - 1) : was) - 1,
                              UINT64_MAX, was + (UINT64_C(1) << (size == 8 ? 32 : 31))};
    element_set(offsets->data, size, at, RNG_PICK(rng, wrong));
    job_case->refusal[0] = "offsets";
}

static unsigned outputs_taken(const uniqd_job *job) {
    enum {
        COUNTED = ROLE_BIT(ROW_COUNTS),
        COMPACTED = COUNTED | ROLE_BIT(INDICES) | ROLE_BIT(OUTPUT_OFFSETS),
        GROUPED = COMPACTED | ROLE_BIT(OUTPUT) | ROLE_BIT(COUNTS) | ROLE_BIT(INVERSE),
        COMPARED = ROLE_BIT(ROW_INDICES) | ROLE_BIT(ROW_EQUAL),
    };
    static const unsigned taken[] = {[UNIQD_OP_COUNT] = COUNTED,
                                     [UNIQD_OP_FIND] = ROLE_BIT(ROW_INDICES),
                                     [UNIQD_OP_SELECT] =
                                         COMPACTED | ROLE_BIT(OUTPUT) | ROLE_BIT(CARRIED),
                                     [UNIQD_OP_EQUAL] = ROLE_BIT(ROW_EQUAL),
                                     [UNIQD_OP_MISMATCH] = COMPARED,
                                     [UNIQD_OP_DIFF] = COMPACTED | COMPARED,
                                     [UNIQD_OP_UNIQUE] = GROUPED | ROLE_BIT(CARRIED),
                                     [UNIQD_OP_UNIQUE_COUNT] = COUNTED,
                                     [UNIQD_OP_ADJACENT_FIND] = ROLE_BIT(ROW_INDICES),
                                     [UNIQD_OP_DISTINCT] = GROUPED,
                                     [UNIQD_OP_ISIN] = ROLE_BIT(MASK),
                                     [UNIQD_OP_COPY] = ROLE_BIT(OUTPUT)};
    const unsigned per_row = COUNTED | COMPARED | ROLE_BIT(OUTPUT_OFFSETS);
    if (job->whole_rows) return GROUPED & ~COUNTED;
    return taken[job->operation] & (job_has_rows(job) ? ~0U : ~per_row);
}

/* Sets job_case->in_place too. */
static unsigned choose_outputs(struct job_case *job_case, struct rng *rng,
                               const struct case_spec *spec) {
    const uniqd_operation operation = job_case->job.operation;
    const unsigned taken = outputs_taken(&job_case->job) & ~spec->unwanted,
                   main = taken & (ROLE_BIT(OUTPUT) | ROLE_BIT(MASK));
    const unsigned both = ROLE_BIT(OUTPUT) | ROLE_BIT(CARRIED);
    if (spec->form.in_place) {
        const unsigned sets[] = {ROLE_BIT(OUTPUT), both, both, ROLE_BIT(CARRIED)};
        job_case->in_place = spec->has_aux ? RNG_PICK(rng, sets) : ROLE_BIT(OUTPUT);
        if (spec->signature.a_spacing.stride) job_case->in_place = ROLE_BIT(CARRIED);
    }
    if (!spec->has_aux || operation == UNIQD_OP_COPY) return main | job_case->in_place;

    const unsigned some = (unsigned)rng_next(rng), more = (unsigned)rng_next(rng);
    const unsigned subsets[] = {some, some & more, some | more, taken};
    const unsigned chosen = (taken & RNG_PICK(rng, subsets)) | job_case->in_place;
    if (chosen || operation == UNIQD_OP_DISTINCT) return chosen;
    return operation == UNIQD_OP_DIFF ? 0 : main ? main : taken;
}

static void add_carry(struct job_case *job_case, struct rng *rng, struct test_dtype wanted) {
    const uint64_t length = job_case->job.input.length;
    struct test_dtype dtype = RNG_PICK(rng, all_records);
    if (rng_one_in(rng, 2) || length * dtype_size(dtype) > MAX_CARRY_BYTES)
        dtype = (struct test_dtype){.type = RNG_PICK(rng, types_with_complex)};
    if (wanted.type) dtype = wanted;
    job_case_add_array(job_case, ROLE_CARRY, dtype, length);
    rng_fill(rng, job_case->job.carry.data, array_bytes(&job_case->job.carry));

    struct array_spacing *spacing = &job_case->layouts[ROLE_CARRY].spacing;
    if (!wanted.type && !(job_case->in_place & ROLE_BIT(CARRIED)) && rng_one_in(rng, 3))
        *spacing = spacing_for(rng, dtype, (enum spacing_style)rng_below(rng, PAGES_APART));
    settle_overlaps(&job_case->job.carry, *spacing);
}

static struct test_dtype output_dtype(const uniqd_job *job, struct rng *rng, enum role role) {
    if (role == ROLE_OUTPUT) return dtype_of(&job->input);
    if (role == ROLE_CARRIED) return dtype_of(&job->carry);
    return role == ROLE_ROW_EQUAL || role == ROLE_MASK ? (struct test_dtype)NUMBER(BOOL)
                                                       : any_index_dtype(rng);
}

/* Just enough, one too few, or far too few. */
static uint64_t bounded_capacity(struct rng *rng, uint64_t needed) {
    const uint64_t capacities[] = {
        needed, needed, needed, needed - (needed > 0), rng_below(rng, needed), 0};
    return RNG_PICK(rng, capacities);
}

void add_outputs(struct job_case *job_case, struct rng *rng, const struct case_spec *spec) {
    const uniqd_job *job = &job_case->job;
    const unsigned outputs = choose_outputs(job_case, rng, spec);
    const bool bounded =
        outputs & ~job_case->in_place && job->operation != UNIQD_OP_COPY && rng_one_in(rng, 3);
    const uint64_t needed = bounded ? reference_run(job).result.count : 0;
    if (outputs & ROLE_BIT(CARRIED)) add_carry(job_case, rng, spec->carry);
    FOR_EACH_ROLE (role) {
        if (!(outputs >> role & 1)) continue;
        const bool is_compacted = job_extent(job, role) == EXTENT_KEPT;
        uint64_t capacity = is_compacted ? job->input.length : job_min_capacity(job, role);
        if (!(job_case->in_place >> role & 1)) {
            if (is_compacted && bounded) capacity = bounded_capacity(rng, needed);
            else if (rng_one_in(rng, 2)) capacity += rng_below(rng, 100);
        }
        job_case_add_array(job_case, role, output_dtype(job, rng, role), capacity);
    }
    for (enum role role = ROLE_OUTPUT; role <= ROLE_CARRIED; role++)
        if (job_field(&job_case->job, role)->record && rng_one_in(rng, 3))
            job_case->layouts[role].spacing.skew = (unsigned)rng_below(rng, 16);
}
