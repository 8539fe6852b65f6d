/* The state of a distinct job, as its phases share it.
 *
 * A survey finds the range of the keys. Then one of three routes leaves items in ascending order,
 * with a mark on one for each value: a histogram, a hash table or a sort. All answer alike.
 */
#pragma once

#include "kernels/distinct/layout.h"
#include "kernels/plan/plan.h"
#include "proto/util/error.h"

enum { SCRATCH_ALIGNMENT = 256 }; /* of arrays that share a block */

/* What a sample suggests. It only chooses among ways that all give the same answer. */
struct forecast {
    uint64_t keys;        /* how many different ones; 0 without a sample */
    unsigned group_shift; /* see struct sort */
};

struct distinct {
    struct plan plan;
    struct key_layout layout;
    struct key_pass pass; /* all that is known so far, from which each pass starts */
    bool needs_firsts;    /* the index of each value's first element */
    unsigned word_count;
    unsigned step;           /* the field being surveyed, or the word being sorted or compared */
    struct key_stats *stats; /* on the back end: one for each field, and one for the rest */
    char *input_copy, *sample;
    uint64_t workspace_bytes;
    struct forecast forecast;
    bool has_guessed; /* the range of its only field, which no survey has then confirmed */
    struct key_field unguessed; /* what that field was before */
    struct sort sort;
    struct key_field fields[];
};

static inline struct distinct *distinct_of(const struct quantum *quantum) {
    return CONTAINER_OF(quantum->plan, struct distinct, plan);
}

static inline uint64_t element_count(const struct quantum *quantum) {
    return quantum->task->job->input.length;
}

static inline uint64_t element_cost(const struct quantum *quantum) {
    return operand_cost(&quantum->task->operands[ROLE_INPUT]);
}

static inline bool has_short_rows(const struct quantum *quantum) {
    const struct key_pass *pass = &distinct_of(quantum)->pass;
    return pass->word.has_row && element_count(quantum) / pass->rows.count <= GROUP_LENGTH;
}

/* sample.c: sets the forecast for keys of one word, unless the input is short or out of reach. */
uniqd_status take_sample(const struct quantum *quantum);

/* pieces.c */

/* The next piece of a phase, at the plan's cursor. */
struct key_pass next_pass(const struct quantum *quantum, enum key_pass_kind kind, uint64_t extent,
                          uint64_t bytes_each, unsigned roles);
/* The same over the input, which it brings within reach. */
uniqd_status next_input_pass(const struct quantum *quantum, enum key_pass_kind kind,
                             uint64_t bytes_each, unsigned roles, struct key_pass *out);
uniqd_status run_pass(const struct quantum *quantum, const struct key_pass *pass);
uniqd_status read_findings(const struct quantum *quantum, const struct key_stats *from,
                           struct key_stats *out);
/* For passes that read the input in any order: copies it to the back end, unless it is there. */
phase hold_input;

/* Routes. Each switches the plan to its phases. */

/* survey.c: after a histogram, starts again with a survey if a guessed range was too narrow. */
phase check_guess;
/* tally.c: a histogram or a hash table if either may do, and else a sort. */
phase start_tally;
bool suits_histogram(const struct quantum *quantum);
/* sorting.c */
phase sort_elements, sort_slots;
/* answer.c: marks the items whose bins are used, and goes on to the answer. */
phase mark_bins;
/* The same, for items that are marked already. */
phase start_answer;
