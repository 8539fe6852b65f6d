/* The state of a distinct job, and the helpers that its phases share. */
#pragma once

#include "kernels/distinct/layout.h"
#include "kernels/plan/hashing.h"
#include "kernels/plan/phases.h"
#include "proto/util/error.h"

/* What a sample suggests. It only chooses among ways that all give the same answer. */
struct forecast {
    uint64_t keys;        /* how many different ones; 0 without a sample */
    bool has_repeats;     /* if not, keys says only how small the sample was */
    bool has_long_tail;   /* a few keys are common and most are rare, so keys is far too low */
    unsigned group_shift; /* see struct sort */
};

struct distinct {
    struct plan plan;
    struct key_layout layout;
    struct key_pass pass;    /* all that is known so far, from which each pass starts */
    bool needs_firsts;       /* the index of each value's first element */
    unsigned field;          /* whose range is being found */
    struct key_stats *stats; /* on the back end: one for each field, and one for the rest */
    char *input_copy, *sample;
    uint64_t workspace_bytes;
    struct forecast forecast;
    bool has_guessed; /* the range of its only field, which no range pass has then confirmed */
    struct key_field unguessed; /* what that field was before */
    struct sort sort;
    struct hash_pass hashing; /* as `pass`, for the route that finds each element's first */
    struct key_field fields[];
};

static inline struct distinct *distinct_of(const struct step_context *ctx) {
    return CONTAINER_OF(ctx->plan, struct distinct, plan);
}

static inline uint64_t element_cost(const struct step_context *ctx) {
    return operand_cost(&ctx->task->operands[ROLE_INPUT]);
}

static inline uniqd_status run_pass(const struct step_context *ctx, const struct key_pass *pass) {
    return CALL_BACKEND(ctx, key_pass, ctx->stream, pass);
}

static inline uniqd_status read_stats(const struct step_context *ctx, const struct key_stats *from,
                                      struct key_stats *out) {
    return CALL_BACKEND(ctx, copy, out, from, sizeof *out);
}

/* Whether any output shows the order of the values. */
static inline bool shows_order(const struct step_context *ctx) {
    const unsigned of_rows = ctx->task->job->whole_rows ? ROLE_BIT(OUTPUT_OFFSETS) : 0;
    return ctx->task->roles & (COMPACTED_ROLES | ROLE_BIT(INVERSE) | of_rows);
}

static inline bool wants_inverse(const struct step_context *ctx) {
    return ctx->task->roles & ROLE_BIT(INVERSE);
}

static inline bool orders_by_first(const struct step_context *ctx) {
    return ctx->task->job->unsorted && shows_order(ctx);
}

/* Whether a sort of the elements would give the values in the right order, and all of them. */
static inline bool is_plain_distinct(const struct step_context *ctx) {
    return !orders_by_first(ctx) && ctx->task->job->min_count < 2;
}

static inline bool has_short_rows(const struct step_context *ctx) {
    const struct key_pass *pass = &distinct_of(ctx)->pass;
    return pass->word.has_row && ctx->task->length / pass->rows.count <= GROUP_LENGTH;
}

/* Lays arrays out in one block, since each block takes time to get. With no memory it measures. */
struct block_layout {
    char *memory;
    uint64_t bytes;
};

static inline void *carve(struct block_layout *block, uint64_t bytes) {
    char *start = block->memory && bytes ? block->memory + block->bytes : NULL;
    block->bytes += round_up(bytes, SCRATCH_ALIGNMENT);
    return start;
}

/* The next chunk of a phase, at the plan's cursor. */
struct key_pass next_pass(const struct step_context *ctx, enum key_pass_kind kind, uint64_t extent,
                          uint64_t bytes_each, unsigned roles);
/* The same over the input, which it stages if need be. */
uniqd_status next_input_pass(const struct step_context *ctx, enum key_pass_kind kind,
                             uint64_t bytes_each, unsigned roles, struct key_pass *out);
/* For a sort whose length, key_size and has_order are set: asks for its scratch and `more` at once,
 * and gives it its arrays. */
uniqd_status allocate_sort(const struct step_context *ctx, uint64_t more, bool zeroed);
/* For passes that read the input in any order: copies it to the back end, unless it is there.
 * Whole rows must be packed too. */
phase copy_input;

/* The body of a phase that finds one field's range over the input, in zeroed scratch. After its
 * last chunk it calls `use`, which ends the phase. */
typedef uniqd_status range_user(const struct step_context *ctx, const struct key_stats *stats);
uniqd_status find_field_range(const struct step_context *ctx, const struct key_field *field,
                              struct key_stats *scratch, range_user *use);
