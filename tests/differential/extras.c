#include "tests/differential/extras.h"

#include <stdlib.h>

#include "tests/differential/answer.h"
#include "tests/differential/place.h"
#include "tests/differential/reference.h"
#include "tests/differential/values.h"
#include "tests/support/harness.h"

enum { MAX_CARRY_BYTES = 16 * MIB };

static struct kind any_index_kind(struct rng *rng) {
    static const struct kind kinds[] = {NUMBER(I32), NUMBER(U32), NUMBER(I64), NUMBER(U64)};
    return RNG_PICK(rng, kinds);
}

struct spacing spacing_for(struct rng *rng, struct kind kind, enum spacing_style style) {
    const int64_t size = (int64_t)kind_size(kind), sign = rng_one_in(rng, 3) ? -1 : 1;
    const int64_t strides[] = {[BACKWARDS] = -size,
                               [SKIPPING] = sign * size * (int64_t)rng_between(rng, 2, 3),
                               [ODD] = sign * ((size + 2) | 1),
                               [BROADCAST] = UNIQD_BROADCAST,
                               [OVERLAPPING] = sign * ((size + 1) / 2),
                               [PAGES_APART] = sign * (4096 + size)};
    return (struct spacing){.stride = strides[style]};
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

/* Rows of up to twice the typical length, some in stretches of empty ones, some ending where a word
 * or a block of marks does. With no array it only counts them. */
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

uint64_t add_rows(struct trial *trial, struct rng *rng, const struct recipe *recipe) {
    const uint64_t length = recipe->length;
    if (recipe->rows == NO_ROWS || recipe->form.operation == UNIQD_OP_COPY) return length;
    if (recipe->rows == FIXED_ROWS) {
        trial->job.row_length = choose_row_length(rng, length);
        return length - length % trial->job.row_length;
    }
    const struct rng twice = {rng_next(rng)};
    const struct kind kind = any_index_kind(rng);
    trial_add_array(trial, ROLE_OFFSETS, kind, lay_offsets(twice, length, NULL) + 1);
    lay_offsets(twice, length, &trial->job.offsets);
    if (rng_one_in(rng, 4))
        trial->layouts[ROLE_OFFSETS].spacing =
            spacing_for(rng, kind, (enum spacing_style)rng_below(rng, BROADCAST));
    return length;
}

void spoil_offsets(struct trial *trial, struct rng *rng) {
    const uniqd_array *offsets = &trial->job.offsets;
    const size_t size = element_size(offsets);
    const uint64_t last = offsets->length - 1;
    const uint64_t places[] = {0, last, last - (last > 0), rng_below(rng, last)};
    const uint64_t at = RNG_PICK(rng, places), was = element_get(offsets->data, size, at);
    const bool inner = at && at < last;
    const uint64_t wrong[] = {(inner ? element_get(offsets->data, size, at + 1) : was) + 1,
                              (inner ? element_get(offsets->data, size, at - 1) : was) - 1,
                              UINT64_MAX, was + (UINT64_C(1) << (size == 8 ? 32 : 31))};
    element_set(offsets->data, size, at, RNG_PICK(rng, wrong));
    trial->refusal[0] = "offsets";
}

static unsigned outputs_taken(const uniqd_job *job) {
    enum {
        COUNTED = ROLE_BIT(ROW_COUNTS),
        GATHERED = COUNTED | ROLE_BIT(INDICES) | ROLE_BIT(OUTPUT_OFFSETS),
        GROUPED = GATHERED | ROLE_BIT(OUTPUT) | ROLE_BIT(COUNTS) | ROLE_BIT(INVERSE),
        COMPARED = ROLE_BIT(ROW_INDICES) | ROLE_BIT(ROW_EQUAL),
    };
    static const unsigned taken[] = {[UNIQD_OP_COUNT] = COUNTED,
                                     [UNIQD_OP_FIND] = ROLE_BIT(ROW_INDICES),
                                     [UNIQD_OP_SELECT] =
                                         GATHERED | ROLE_BIT(OUTPUT) | ROLE_BIT(CARRIED),
                                     [UNIQD_OP_EQUAL] = ROLE_BIT(ROW_EQUAL),
                                     [UNIQD_OP_MISMATCH] = COMPARED,
                                     [UNIQD_OP_DIFF] = GATHERED | COMPARED,
                                     [UNIQD_OP_UNIQUE] = GROUPED | ROLE_BIT(CARRIED),
                                     [UNIQD_OP_UNIQUE_COUNT] = COUNTED,
                                     [UNIQD_OP_ADJACENT_FIND] = ROLE_BIT(ROW_INDICES),
                                     [UNIQD_OP_DISTINCT] = GROUPED,
                                     [UNIQD_OP_COPY] = ROLE_BIT(OUTPUT)};
    const unsigned per_row = COUNTED | COMPARED | ROLE_BIT(OUTPUT_OFFSETS);
    return taken[job->operation] & (job_has_rows(job) ? ~0U : ~per_row);
}

/* Sets trial->in_place too. */
static unsigned choose_outputs(struct trial *trial, struct rng *rng, const struct recipe *recipe) {
    const uniqd_operation operation = trial->job.operation;
    const unsigned taken = outputs_taken(&trial->job) & ~recipe->unwanted,
                   main = taken & ROLE_BIT(OUTPUT);
    const unsigned both = ROLE_BIT(OUTPUT) | ROLE_BIT(CARRIED);
    if (recipe->form.in_place) {
        const unsigned sets[] = {ROLE_BIT(OUTPUT), both, both, ROLE_BIT(CARRIED)};
        trial->in_place = recipe->has_extras ? RNG_PICK(rng, sets) : ROLE_BIT(OUTPUT);
        if (recipe->subject.a_spacing.stride) trial->in_place = ROLE_BIT(CARRIED);
    }
    if (!recipe->has_extras || operation == UNIQD_OP_COPY) return main | trial->in_place;

    const unsigned some = (unsigned)rng_next(rng), more = (unsigned)rng_next(rng);
    const unsigned subsets[] = {some, some & more, some | more, taken};
    const unsigned chosen = (taken & RNG_PICK(rng, subsets)) | trial->in_place;
    if (chosen || operation == UNIQD_OP_DISTINCT) return chosen;
    return operation == UNIQD_OP_DIFF ? 0 : main ? main : taken;
}

static void add_carry(struct trial *trial, struct rng *rng) {
    const uint64_t length = trial->job.input.length;
    struct kind kind = RNG_PICK(rng, all_records);
    if (rng_one_in(rng, 2) || length * kind_size(kind) > MAX_CARRY_BYTES)
        kind = (struct kind){.type = RNG_PICK(rng, all_types)};
    trial_add_array(trial, ROLE_CARRY, kind, length);
    rng_fill(rng, trial->job.carry.data, array_bytes(&trial->job.carry));

    struct spacing *spacing = &trial->layouts[ROLE_CARRY].spacing;
    if (!(trial->in_place & ROLE_BIT(CARRIED)) && rng_one_in(rng, 3))
        *spacing = spacing_for(rng, kind, (enum spacing_style)rng_below(rng, PAGES_APART));
    settle_overlaps(&trial->job.carry, *spacing);
}

static struct kind output_kind(const uniqd_job *job, struct rng *rng, enum role role) {
    if (role == ROLE_OUTPUT) return kind_of(&job->input);
    if (role == ROLE_CARRIED) return kind_of(&job->carry);
    return role == ROLE_ROW_EQUAL ? (struct kind)NUMBER(BOOL) : any_index_kind(rng);
}

/* Just enough, one too few, or far too few. */
static uint64_t bounded_room(struct rng *rng, uint64_t needed) {
    const uint64_t rooms[] = {needed, needed, needed, needed - (needed > 0), rng_below(rng, needed),
                              0};
    return RNG_PICK(rng, rooms);
}

void add_outputs(struct trial *trial, struct rng *rng, const struct recipe *recipe) {
    const uniqd_job *job = &trial->job;
    const unsigned outputs = choose_outputs(trial, rng, recipe);
    const bool bounded =
        outputs & ~trial->in_place && job->operation != UNIQD_OP_COPY && rng_one_in(rng, 3);
    const uint64_t needed = bounded ? reference_run(job).result.count : 0;
    if (outputs & ROLE_BIT(CARRIED)) add_carry(trial, rng);
    FOR_EACH_ROLE (role) {
        if (!(outputs >> role & 1)) continue;
        const bool gathered = role_extent(role) == EXTENT_KEPT;
        uint64_t room = gathered ? job->input.length : job_min_capacity(job, role);
        if (!(trial->in_place >> role & 1)) {
            if (gathered && bounded) room = bounded_room(rng, needed);
            else if (rng_one_in(rng, 2)) room += rng_below(rng, 100);
        }
        trial_add_array(trial, role, output_kind(job, rng, role), room);
    }
    for (enum role role = ROLE_OUTPUT; role <= ROLE_CARRIED; role++)
        if (job_field(&trial->job, role)->record && rng_one_in(rng, 3))
            trial->layouts[role].spacing.skew = (unsigned)rng_below(rng, 16);
}
