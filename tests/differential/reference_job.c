#include "tests/differential/reference_job.h"

#include <stdlib.h>

#include "proto/model/children.h"
#include "tests/differential/reference_set.h"
#include "tests/support/harness.h"

#define NO_PLACE UINT64_MAX

/* A job in progress, one row at a time. With whole_rows there is one, whose elements are rows. */
struct reference_state {
    const uniqd_job *job;
    struct oracle oracle;
    struct reference_set set;
    struct reference_answer answer;
    uint64_t start, end; /* of the row */
    uint64_t bins;       /* of each row, for bincount */
    uint64_t count;      /* in the row */
    uint64_t hit;        /* the row's first, as an index into input, or NO_PLACE */
};

static const char *input_at(const struct reference_state *state, uint64_t index) {
    return (const char *)state->job->input.data + index * state->oracle.a.size;
}

static const char *other_at(const struct reference_state *state, uint64_t index) {
    return (const char *)state->job->other.data + index * state->oracle.b.size;
}

/* Counts a write to that output, and gives whether the job has it and the index fits. */
static inline bool count_write(struct reference_state *state, enum role role,
                               const uniqd_array *array, uint64_t index) {
    if (!array->type) return false;
    if (index < array->length) state->answer.written[role]++;
    else state->answer.status = UNIQD_E_OUTPUT_FULL;
    return index < array->length;
}

#define PUT_NUMBER(state, tag, field, index, number)                                               \
    put_number(state, ROLE_##tag, &(state)->job->field, index, number)

static inline void put_number(struct reference_state *state, enum role role, const uniqd_array *to,
                              uint64_t index, uint64_t number) {
    if (count_write(state, role, to, index)) element_set(to->data, element_size(to), index, number);
}

static inline void put_element(struct reference_state *state, enum role role, const uniqd_array *to,
                               uint64_t place, const uniqd_array *from, uint64_t index) {
    if (!count_write(state, role, to, place)) return;
    const size_t size = element_size(to);
    element_copy((char *)to->data + place * size, (char *)from->data + index * size, size);
    if (role == ROLE_OUTPUT) blank_missing(&state->oracle.a, (char *)to->data + place * size);
}

static void put_whole_row(struct reference_state *state, uint64_t place, uint64_t row) {
    const uniqd_job *job = state->job;
    uint64_t *end = &state->answer.result.index;
    for (uint64_t i = reference_row_edge(job, row); i < reference_row_edge(job, row + 1); i++)
        put_element(state, ROLE_OUTPUT, &job->output, (*end)++, &job->input, i);
    PUT_NUMBER(state, OUTPUT_OFFSETS, output_offsets, place + 1, *end);
}

/* Keeps an element that stands for `members` of them, and gives its place in the row's output. */
static uint64_t keep(struct reference_state *state, uint64_t index, uint64_t members) {
    const uniqd_job *job = state->job;
    const uint64_t place = state->answer.result.count++;
    if (job->whole_rows) put_whole_row(state, place, index);
    else put_element(state, ROLE_OUTPUT, &job->output, place, &job->input, index);
    put_element(state, ROLE_CARRIED, &job->carried, place, &job->carry, index);
    PUT_NUMBER(state, COUNTS, counts, place, members);
    PUT_NUMBER(state, INDICES, indices, place, index - state->start);
    return state->count++;
}

static void copy(struct reference_state *state) {
    for (uint64_t i = state->start; i < state->end; i++) keep(state, i, 1);
}

static void keep_passing(struct reference_state *state) {
    for (uint64_t i = state->start; i < state->end; i++)
        if (reference_set_passes(&state->set, input_at(state, i))) keep(state, i, 1);
}

static void isin(struct reference_state *state) {
    for (uint64_t i = state->start; i < state->end; i++) {
        const bool passes = reference_set_passes(&state->set, input_at(state, i));
        PUT_NUMBER(state, MASK, mask, i, passes);
        state->answer.result.count += passes;
    }
}

static void find(struct reference_state *state) {
    for (uint64_t i = state->start; i < state->end && state->hit == NO_PLACE; i++)
        if (reference_set_passes(&state->set, input_at(state, i))) state->hit = i;
}

static bool differs(const struct reference_state *state, uint64_t index) {
    return !oracle_same(&state->oracle, input_at(state, index), other_at(state, index));
}

static void mismatch(struct reference_state *state) {
    const uniqd_job *job = state->job;
    const uint64_t end = MIN(state->end, job->other.length);
    for (uint64_t i = state->start; i < end && state->hit == NO_PLACE; i++)
        if (differs(state, i)) state->hit = i;
    if (state->hit == NO_PLACE && job->input.length != job->other.length) state->hit = end;
}

static void argmax_update(double *largest, uint64_t *largest_index, double error, uint64_t index) {
    if (error < 0 || (*largest_index < index && error <= *largest)) return;
    *largest = error;
    *largest_index = index;
}

static bool is_opaque(const uniqd_array *array) {
    return array->record && !array->record->field_count;
}

static void diff(struct reference_state *state) {
    uniqd_result *result = &state->answer.result;
    const bool has_numbers = !is_opaque(&state->job->input) && !is_opaque(&state->job->other);
    for (uint64_t i = state->start; i < state->end; i++) {
        if (has_numbers)
            reference_sums_add(&state->answer.sums, &state->oracle, input_at(state, i),
                               other_at(state, i));
        if (!differs(state, i)) continue;
        keep(state, i, 1);
        state->hit = MIN(state->hit, i);
        const struct distance distance =
            oracle_distance(&state->oracle, input_at(state, i), other_at(state, i));
        result->nans += distance.has_nan;
        argmax_update(&result->max_abs, &result->max_abs_index, distance.absolute, i);
        argmax_update(&result->max_rel, &result->max_rel_index, distance.relative, i);
    }
}

/* The elements that distinct takes as one value. */
struct key {
    const char *elements;
    uint64_t length;
};

static inline struct key key_at(const struct reference_state *state, uint64_t index) {
    if (!state->job->whole_rows) return (struct key){input_at(state, index), 1};
    const uint64_t start = reference_row_edge(state->job, index);
    return (struct key){input_at(state, start), reference_row_edge(state->job, index + 1) - start};
}

static bool same_at(const struct reference_state *state, uint64_t earlier, uint64_t later) {
    const struct key a = key_at(state, earlier), b = key_at(state, later);
    const size_t size = state->oracle.a.size;
    for (uint64_t i = 0; i < MIN(a.length, b.length); i++)
        if (!oracle_same(&state->oracle, a.elements + i * size, b.elements + i * size))
            return false;
    return a.length == b.length;
}

/* As in a dictionary. */
static int key_order(const struct oracle *oracle, struct key a, struct key b) {
    for (uint64_t i = 0; i < MIN(a.length, b.length); i++) {
        const size_t at = i * oracle->a.size;
        const int order = oracle_order(oracle, &oracle->a, a.elements + at, b.elements + at);
        if (order) return order;
    }
    return (a.length > b.length) - (a.length < b.length);
}

static void adjacent_find(struct reference_state *state) {
    for (uint64_t i = state->start; i + 1 < state->end && state->hit == NO_PLACE; i++)
        if (same_at(state, i, i + 1)) state->hit = i;
}

/* An element to sort. Its first member, roughly, settles most comparisons. */
struct sorted {
    double rough;
    uint64_t index;
};

static uint64_t index_at(const struct reference_state *state, const struct sorted *order,
                         uint64_t i) {
    return order ? order[i].index : state->start + i;
}

/* Keeps the first of each run of the row, taken in that order or else in its own. */
static void keep_runs(struct reference_state *state, const struct sorted *order) {
    const uint64_t length = state->end - state->start;
    for (uint64_t first = 0, end = 1; first < length; first = end++) {
        while (end < length &&
               same_at(state, index_at(state, order, end - 1), index_at(state, order, end)))
            end++;
        const bool kept = end - first >= MAX(state->job->min_length, state->job->min_count);
        const uint64_t place =
            kept ? keep(state, index_at(state, order, first), end - first) : NO_PLACE;
        for (uint64_t i = first; i < end && state->job->inverse.type; i++)
            PUT_NUMBER(state, INVERSE, inverse, index_at(state, order, i), place);
    }
}

static int compare_sorted(const void *left, const void *right, void *context) {
    const struct sorted *a = left, *b = right;
    const struct reference_state *state = context;
    if (a->rough < b->rough) return -1;
    if (a->rough > b->rough) return 1;
    const int order = key_order(&state->oracle, key_at(state, a->index), key_at(state, b->index));
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

/* Ranks each element of the sorted row by the first that is the same as it. */
static void rank_by_first(const struct reference_state *state, struct sorted *order) {
    for (uint64_t i = 0; i < state->end - state->start; i++) {
        const bool repeats = i && same_at(state, order[i - 1].index, order[i].index);
        order[i].rough = repeats ? order[i - 1].rough : (double)order[i].index;
    }
}

static long double value_at(const struct reference_state *state, uint64_t index) {
    const struct member first = state->oracle.a.members[0];
    return reference_value(first.type, member_get(input_at(state, index), first));
}

static void distinct(struct reference_state *state) {
    const bool first_member_leads = !state->job->whole_rows && !state->oracle.a.has_missing &&
                                    !type_is_complex(state->oracle.a.numbers[0].type);
    struct sorted *order = test_alloc((state->end - state->start) * sizeof *order);
    for (uint64_t i = state->start; i < state->end; i++)
        order[i - state->start] =
            (struct sorted){first_member_leads ? (double)value_at(state, i) : 0, i};
    qsort_r(order, state->end - state->start, sizeof *order, compare_sorted, state);
    if (state->job->unsorted) {
        rank_by_first(state, order);
        qsort_r(order, state->end - state->start, sizeof *order, compare_sorted, state);
    }
    keep_runs(state, order);
    free(order);
}

static uint64_t bins_of(const struct reference_state *state) {
    if (state->job->bins) return state->job->bins;
    uint64_t bins = state->job->min_length;
    for (uint64_t i = 0; i < state->job->input.length; i++)
        bins = MAX(bins, (uint64_t)value_at(state, i) + 1);
    return bins;
}

static void bincount(struct reference_state *state) {
    const uint64_t bins = state->bins;
    uint64_t *counts = test_alloc(bins * sizeof *counts);
    for (uint64_t i = state->start; i < state->end; i++) {
        const long double value = value_at(state, i);
        counts[value >= 0 && value < bins ? (uint64_t)value : bins - 1]++;
    }
    for (uint64_t bin = 0; bin < bins; bin++)
        PUT_NUMBER(state, COUNTS, counts, state->answer.result.count++, counts[bin]);
    free(counts);
}

static void run_row(struct reference_state *state) {
    switch (state->job->operation) {
    case UNIQD_OP_COUNT:
    case UNIQD_OP_SELECT: keep_passing(state); break;
    case UNIQD_OP_FIND: find(state); break;
    case UNIQD_OP_EQUAL:
    case UNIQD_OP_MISMATCH: mismatch(state); break;
    case UNIQD_OP_DIFF: diff(state); break;
    case UNIQD_OP_UNIQUE:
    case UNIQD_OP_UNIQUE_COUNT: keep_runs(state, NULL); break;
    case UNIQD_OP_ADJACENT_FIND: adjacent_find(state); break;
    case UNIQD_OP_DISTINCT: distinct(state); break;
    case UNIQD_OP_ISIN: isin(state); break;
    case UNIQD_OP_BINCOUNT: bincount(state); break;
    case UNIQD_OP_COPY: copy(state); break;
    case UNIQD_OP_ADD: /* which adds.c checks by way of distinct */
    case UNIQD_NO_OPERATION: break;
    }
}

/* A negative offset comes out larger than any length. */
uint64_t reference_row_edge(const uniqd_job *job, uint64_t row) {
    const uniqd_array *offsets = &job->offsets;
    if (offsets->type) return element_get(offsets->data, element_size(offsets), row);
    return row * (job->row_length ? job->row_length : job->input.length);
}

static bool rows_are_valid(const uniqd_job *job, uint64_t rows) {
    for (uint64_t row = 0; row < rows; row++)
        if (reference_row_edge(job, row) > reference_row_edge(job, row + 1)) return false;
    return reference_row_edge(job, 0) == 0 && reference_row_edge(job, rows) == job->input.length;
}

/* Gives the first hit of all. */
static uint64_t run_rows(struct reference_state *state, uint64_t rows) {
    uint64_t first_hit = NO_PLACE;
    PUT_NUMBER(state, OUTPUT_OFFSETS, output_offsets, 0, 0);
    if (state->job->whole_rows) {
        state->end = rows;
        distinct(state);
        return NO_PLACE;
    }
    for (uint64_t row = 0; row < rows; row++) {
        state->start = reference_row_edge(state->job, row);
        state->end = reference_row_edge(state->job, row + 1);
        state->count = 0;
        state->hit = NO_PLACE;
        run_row(state);
        PUT_NUMBER(state, OUTPUT_OFFSETS, output_offsets, row + 1, state->answer.result.count);
        PUT_NUMBER(state, ROW_COUNTS, row_counts, row, state->count);
        PUT_NUMBER(state, ROW_INDICES, row_indices, row,
                   MIN(state->hit, state->end) - state->start);
        PUT_NUMBER(state, ROW_EQUAL, row_equal, row, state->hit == NO_PLACE);
        first_hit = MIN(first_hit, state->hit);
    }
    return first_hit;
}

static struct reference_answer no_answer(const uniqd_job *job) {
    const uint64_t none = job->operation == UNIQD_OP_DIFF ? job->input.length : 0;
    return (struct reference_answer){.result = {.max_abs_index = none, .max_rel_index = none}};
}

static void report_hit(const uniqd_job *job, uint64_t hit, struct reference_answer *answer) {
    const uniqd_operation operation = job->operation;
    uniqd_result *result = &answer->result;
    if (job->other.type) result->equal = hit == NO_PLACE;
    if (operation == UNIQD_OP_FIND || operation == UNIQD_OP_ADJACENT_FIND ||
        operation == UNIQD_OP_MISMATCH || operation == UNIQD_OP_DIFF) {
        result->found = hit != NO_PLACE;
        result->index = MIN(hit, job->input.length);
    }
    if (operation == UNIQD_OP_DIFF) reference_sums_report(&answer->sums, result);
}

struct reference_answer reference_run(const uniqd_job *job) {
    const uint64_t rows = job_row_count(job);
    if (!rows_are_valid(job, rows)) return (struct reference_answer){.status = UNIQD_E_INVALID};
    struct reference_state state = {job, .answer = no_answer(job)};
    oracle_init(&state.oracle, job);
    state.set = reference_set_open(job, &state.oracle);
    if (job->operation == UNIQD_OP_BINCOUNT) state.bins = bins_of(&state);
    const uint64_t hit = run_rows(&state, rows);
    reference_set_close(&state.set);
    report_hit(job, hit, &state.answer);
    return state.answer;
}

static void add_array(struct reference_answer *total, const struct reference_answer *part,
                      uint64_t length, uint64_t number) {
    uniqd_result *to = &total->result;
    const uniqd_result *from = &part->result;
    to->count += from->count;
    to->nans += from->nans;
    if (from->max_abs_index < length) {
        argmax_update(&to->max_abs, &to->max_abs_index, from->max_abs, number);
        argmax_update(&to->max_rel, &to->max_rel_index, from->max_rel, number);
    }
    reference_sums_merge(&total->sums, &part->sums);
}

struct reference_answer reference_run_each(const uniqd_job *job) {
    struct reference_answer total = no_answer(job);
    uint64_t hit = NO_PLACE;
    for (uint32_t i = 0; i < job->input.length; i++) {
        const uniqd_job one = job_for_child(job, i);
        const struct reference_answer part = reference_run(&one);
        if (part.result.found || (one.other.type && !part.result.equal)) hit = MIN(hit, i);
        add_array(&total, &part, one.input.length, i);
        if (job->results.type)
            ((uniqd_result *)job->results.data)[total.written[ROLE_RESULTS]++] = part.result;
    }
    report_hit(job, hit, &total);
    return total;
}
