#include "client/cli/commands/top.h"

#include <stdlib.h>

#include "client/cli/commands/run.h"
#include "client/cli/commands/sorting.h"
#include "client/files/arrays/fetch.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

/* How many candidates may join the best so far before the two are sorted together. */
enum { SORTED_BATCH = 256, RUNS_PER_BATCH = 1 << 18 };

/* A long list is cut into pieces, whose tops are found on several threads. */
enum { MAX_PIECES = 64, SHORTEST_PIECE = 1 << 15 };

struct top_k {
    const int64_t *counts;
    uint64_t k;
    /* If the values are not in order, ties go by this array's, at their first indices. */
    const struct array *values;
    const int64_t *firsts;
};

static int by_falling_count(const void *left, const void *right, void *context) {
    const struct top_k *top_k = context;
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    if (top_k->counts[a] != top_k->counts[b]) return top_k->counts[a] > top_k->counts[b] ? -1 : 1;
    const int order = top_k->values ? sorting_compare(top_k->values, (uint64_t)top_k->firsts[a],
                                                      (uint64_t)top_k->firsts[b])
                                    : 0;
    return order ? order : (a > b) - (a < b);
}

static uint64_t sort_and_cut(struct top_k *top_k, uint64_t *places, uint64_t count) {
    qsort_r(places, count, sizeof *places, by_falling_count, top_k);
    return MIN(count, top_k->k);
}

/* Top-k selection: writes the places of the largest counts in [begin, end) to out, which can
 * hold all of them, and returns how many. */
static uint64_t choose(struct top_k *top_k, uint64_t begin, uint64_t end, uint64_t *out) {
    uint64_t held = 0;
    int64_t to_beat = 0;
    for (uint64_t place = begin; place < end; place++) {
        if (top_k->counts[place] > to_beat ||
            (top_k->values && top_k->counts[place] == to_beat &&
             by_falling_count(&place, &out[top_k->k - 1], top_k) < 0))
            out[held++] = place;
        if (held < 2 * top_k->k + SORTED_BATCH) continue;
        held = sort_and_cut(top_k, out, held);
        to_beat = top_k->counts[out[held - 1]];
    }
    return sort_and_cut(top_k, out, held);
}

struct top_pieces {
    struct top_k *top_k;
    uint64_t begin, end, length;
    uint64_t *out;
    uint64_t chosen[MAX_PIECES];
};

static void choose_in_pieces(void *context, uint64_t first, uint64_t end) {
    struct top_pieces *pieces = context;
    for (uint64_t piece = first; piece < end; piece++) {
        const uint64_t begin = pieces->begin + piece * pieces->length;
        pieces->chosen[piece] =
            choose(pieces->top_k, begin, MIN(begin + pieces->length, pieces->end),
                   pieces->out + piece * pieces->length);
    }
}

static uint64_t choose_in_parallel(struct top_k *top_k, uint64_t begin, uint64_t end,
                                   uint64_t *out) {
    const uint64_t count = MIN((end - begin) / SHORTEST_PIECE, MAX_PIECES);
    if (count < 2) return choose(top_k, begin, end, out);
    struct top_pieces pieces = {top_k, begin, end, divide_up(end - begin, count), .out = out};
    uniqd_parallel_for(count, 1, choose_in_pieces, &pieces);
    uint64_t held = 0;
    for (uint64_t piece = 0; piece < count; held += pieces.chosen[piece++])
        memmove(out + held, out + piece * pieces.length, pieces.chosen[piece] * sizeof *out);
    return sort_and_cut(top_k, out, held);
}

/* Moves the top of each row, among the first `written` of the columns, to their start. */
static uniqd_status keep_top(struct answer *answer, uint64_t written, uint64_t top,
                             const struct array *values, uniqd_error *err) {
    const struct answer_column *rows = answer_column(answer, ROLE_OUTPUT_OFFSETS);
    int64_t one_row[] = {0, (int64_t)written}, *offsets = rows ? column_numbers(rows) : one_row;
    const uint64_t edges = rows ? rows->array.length : COUNT_OF(one_row);
    struct top_k top_k = {column_numbers(answer_column(answer, ROLE_COUNTS)), top, values,
                          values ? column_numbers(answer_column(answer, ROLE_INDICES)) : NULL};
    struct mapping memory;
    TRY(memory_reserve(written * sizeof(uint64_t), &memory, err));
    uint64_t *places = (uint64_t *)memory.start, kept = 0, begin = 0;
    for (uint64_t edge = 1; edge < edges; edge++) {
        const uint64_t end = (uint64_t)offsets[edge];
        kept += choose_in_parallel(&top_k, begin, end, places + kept);
        offsets[edge] = (int64_t)kept;
        begin = end;
    }
    const uniqd_status status = answer_keep_lines(answer, places, kept, err);
    memory_release(&memory);
    return status;
}

/* The job for the input from start on, which adds to the first `held` of each output. */
static uniqd_job rest_of(const uniqd_job *job, uint64_t start, uint64_t held) {
    uniqd_job rest = *job;
    FOR_EACH_ROLE (role) {
        const uniqd_array *array = job_array(job, role);
        if (array)
            *job_field(&rest, role) =
                uniqd_subarray(*array, role_is_written(role) ? held : start, array->length);
    }
    return rest;
}

/* Noise has as many runs as elements, so they are listed in batches. After the first batch only
 * runs longer than the current top are asked for, so the second is usually the last. */
static uniqd_status find_longest_runs(struct invocation *call, uniqd_job *job, uint64_t top,
                                      uniqd_error *err) {
    struct answer *answer = &call->answer;
    uint64_t capacity = 2 * top + RUNS_PER_BATCH, start = 0, held = 0, runs = 0;
    capacity = MIN(capacity, job->input.length);
    TRY(run_attach_columns(answer, job, capacity, err));
    const int64_t *counts = column_numbers(answer_column(answer, ROLE_COUNTS));
    int64_t *firsts = column_numbers(answer_column(answer, ROLE_INDICES));
    for (;; held = top) {
        const uniqd_job rest = rest_of(job, start, held);
        TRY(run_job(call, &rest, err));
        if (!held) runs = call->result.count;
        const uint64_t written = MIN(held + call->result.count, capacity);
        for (uint64_t i = held; i < written; i++) firsts[i] += (int64_t)start;
        const bool has_more = held + call->result.count > capacity;
        if (has_more) start = (uint64_t)(firsts[capacity - 1] + counts[capacity - 1]);
        TRY(keep_top(answer, written, top, NULL, err));
        if (!has_more) break;
        job->min_length = (uint64_t)counts[top - 1] + 1;
    }
    call->result.count = runs;
    return UNIQD_OK;
}

uniqd_status top_run(struct invocation *call, uniqd_job *job, uniqd_error *err) {
    const uint64_t top = MIN(call->args.top, MAX(job->input.length, call->whole_rows) + 1);
    if (job->operation == UNIQD_OP_UNIQUE && !job_has_rows(job))
        return find_longest_runs(call, job, top, err);
    struct array *input = &call->inputs[INPUT_A];
    TRY(run_into_columns(call, job, UINT64_MAX, err));
    if (call->sorts_listed) TRY(array_fetch(input, err));
    return keep_top(&call->answer, call->result.count, top, call->sorts_listed ? input : NULL, err);
}
