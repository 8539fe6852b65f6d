#include "client/cli/commands/listing.h"

#include <stdlib.h>

#include "client/cli/commands/run.h"
#include "client/cli/commands/whole_rows.h"
#include "client/cli/formats/save.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

enum { LINES_ON_A_TERMINAL = 20 };

static const enum role column_order[] = {
    ROLE_ROW_EQUAL, ROLE_ROW_COUNTS, ROLE_ROW_INDICES, ROLE_OUTPUT,         ROLE_COUNTS,
    ROLE_INDICES,   ROLE_CARRIED,    ROLE_INVERSE,     ROLE_OUTPUT_OFFSETS, ROLE_MASK,
};

static uniqd_status add_columns(struct invocation *call, unsigned roles, uniqd_error *err) {
    const struct array *const sources[ROLE_COUNT] = {
        [ROLE_OUTPUT] = &call->inputs[INPUT_A], [ROLE_CARRIED] = &call->inputs[INPUT_CARRY]};
    struct answer *answer = &call->answer;
    answer->listed = EXTENT_ROWS;
    answer->shape = call->inputs[INPUT_A].shape;
    answer->order = call->args.order;
    for (size_t i = 0; i < COUNT_OF(column_order); i++) {
        const enum role role = column_order[i];
        const enum extent extent = role_extent(role);
        const bool needs_rows = extent == EXTENT_ROWS || extent == EXTENT_ROW_EDGES;
        if (!(roles >> role & 1) || (needs_rows && !args_has_rows(&call->args))) continue;
        if (role == ROLE_OUTPUT && call->args.given[OPTION_WHOLE_ROWS])
            TRY(whole_rows_add_column(answer, err));
        else TRY(answer_add_column(answer, role, sources[role], err));
        if (extent == EXTENT_KEPT || role == ROLE_MASK) answer->listed = extent;
    }
    return UNIQD_OK;
}

static uint64_t most_to_list(const struct invocation *call) {
    const struct cli_args *args = &call->args;
    if (args->given[OPTION_LIMIT]) return args->limit;
    if (args->given[OPTION_OUTPUT]) return 0;
    const bool is_bounded = args->top && !args_has_rows(args);
    return call->style == STYLE_HUMAN && !is_bounded ? LINES_ON_A_TERMINAL : UINT64_MAX;
}

/* --limit truncates the listed columns and the inverse. Beside compacted values, per-row columns
 * stay whole. */
static void decide_what_to_show(struct invocation *call) {
    const struct cli_args *args = &call->args;
    struct answer *answer = &call->answer;
    const uint64_t most = most_to_list(call);
    answer->has_listing = most || args->given[OPTION_LIMIT];
    bool truncated = false;
    for (unsigned i = 0; i < answer->column_count; i++) {
        struct answer_column *column = &answer->columns[i];
        const enum extent extent = column_extent(column);
        const bool is_cut =
            answer->has_listing && (extent == answer->listed || extent == EXTENT_ELEMENTS);
        const uint64_t length =
            extent == EXTENT_KEPT && !args->top ? call->result.count : column_lines(column);
        column->is_listed = answer->has_listing || extent == EXTENT_ROWS;
        column->shown = is_cut ? MIN(column_lines(column), most) : column_lines(column);
        truncated |= column->shown < length;
        if (extent == answer->listed) answer->listable = length;
    }
    if (answer->has_listing && (answer->listed != EXTENT_ROWS || args->given[OPTION_LIMIT]))
        add_bool(&answer->properties, "truncated", truncated)->detail = true;
}

/* --top: the longest runs or the commonest values */

/* How many candidates may join the best so far before the two are sorted together. */
enum { SORTED_BATCH = 256, RUNS_PER_BATCH = 1 << 18 };

static int by_falling_count(const void *left, const void *right, void *context) {
    const int64_t *counts = context;
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    if (counts[a] != counts[b]) return counts[a] > counts[b] ? -1 : 1;
    return (a > b) - (a < b);
}

/* Top-k selection: writes the indices of the largest counts in [begin, end) to out, which can
 * hold all of them, and returns how many. */
static uint64_t choose(int64_t *counts, uint64_t begin, uint64_t end, uint64_t top, uint64_t *out) {
    uint64_t held = 0;
    int64_t to_beat = 0;
    for (uint64_t place = begin; place < end; place++) {
        if (counts[place] > to_beat) out[held++] = place;
        if (held < 2 * top + SORTED_BATCH) continue;
        qsort_r(out, held, sizeof *out, by_falling_count, counts);
        held = top;
        to_beat = counts[out[top - 1]];
    }
    qsort_r(out, held, sizeof *out, by_falling_count, counts);
    return MIN(held, top);
}

static uniqd_status gather_rows(struct array *array, const uint64_t *places, uint64_t count,
                                uniqd_error *err) {
    struct mapping kept;
    TRY(memory_reserve(count * array->stride, &kept, err));
    for (uint64_t i = 0; i < count; i++)
        memcpy(kept.start + i * array->stride, array->data + places[i] * array->stride,
               array->stride);
    memcpy(array->memory.start, kept.start, count * array->stride);
    array->length = count;
    memory_release(&kept);
    return UNIQD_OK;
}

/* Moves the top of each row, among the first `written` of the columns, to their start. */
static uniqd_status keep_top(struct answer *answer, uint64_t written, uint64_t top,
                             uniqd_error *err) {
    const struct answer_column *rows = answer_column(answer, ROLE_OUTPUT_OFFSETS);
    int64_t one_row[] = {0, (int64_t)written}, *offsets = rows ? column_numbers(rows) : one_row;
    const uint64_t edges = rows ? rows->array.length : COUNT_OF(one_row);
    int64_t *counts = column_numbers(answer_column(answer, ROLE_COUNTS));
    struct mapping memory;
    TRY(memory_reserve(written * sizeof(uint64_t), &memory, err));
    uint64_t *places = (uint64_t *)memory.start, kept = 0, begin = 0;
    for (uint64_t edge = 1; edge < edges; edge++) {
        const uint64_t end = (uint64_t)offsets[edge];
        kept += choose(counts, begin, end, top, places + kept);
        offsets[edge] = (int64_t)kept;
        begin = end;
    }
    uniqd_status status = UNIQD_OK;
    for (unsigned i = 0; i < answer->column_count && status == UNIQD_OK; i++)
        if (column_extent(&answer->columns[i]) == EXTENT_KEPT)
            status = gather_rows(&answer->columns[i].array, places, kept, err);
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
        TRY(keep_top(answer, written, top, err));
        if (!has_more) break;
        job->min_length = (uint64_t)counts[top - 1] + 1;
    }
    call->result.count = runs;
    return UNIQD_OK;
}

/* As run_into_columns(), but leaves only the top of each row. Of equal counts the earlier wins.
 * The answer has a column of counts and, for unique, one of first indices. */
static uniqd_status top_run(struct invocation *call, uniqd_job *job, uniqd_error *err) {
    const uint64_t top = MIN(call->args.top, MAX(job->input.length, call->whole_rows) + 1);
    if (job->operation == UNIQD_OP_UNIQUE && !job_has_rows(job))
        return find_longest_runs(call, job, top, err);
    TRY(run_into_columns(call, job, UINT64_MAX, err));
    return keep_top(&call->answer, call->result.count, top, err);
}

/* Saving */

/* Saving may replace an array, and the columns may yet be listed, so it is given views of them. */
static uniqd_status save_columns(const char *path, const struct saved *columns, unsigned count,
                                 uniqd_error *err) {
    struct array views[ROLE_COUNT];
    struct saved items[ROLE_COUNT] = {0};
    uniqd_status status = UNIQD_OK;
    unsigned made = 0;
    for (; made < count && status == UNIQD_OK; made++) {
        const struct array *array = columns[made].array;
        status = array_borrow(array, &views[made], err);
        if (!array->shape.rank) views[made].shape = (struct array_shape){1, {array->length}};
        items[made] = (struct saved){columns[made].name, &views[made]};
    }
    if (status == UNIQD_OK) status = save_arrays(path, items, count, err);
    while (made) array_release(&views[--made]);
    return status;
}

static void note_bins(struct invocation *call, const uniqd_job *job) {
    const uint64_t rows = job_row_count(job);
    call->answer.bins = rows ? call->result.count / rows : job->min_length;
    call->answer.bins_have_rows = job_has_rows(job);
    if (job_has_rows(job))
        call->answer.columns->array.shape = (struct array_shape){2, {rows, call->answer.bins}};
}

uniqd_status listing_run(struct invocation *call, uniqd_job *job, unsigned roles,
                         uniqd_error *err) {
    if (job->whole_rows) call->whole_rows = job_row_count(job);
    TRY(add_columns(call, roles, err));
    if (!call->answer.column_count) return run_job(call, job, err);
    const char *path = call->args.given[OPTION_OUTPUT];
    struct saved items[ROLE_COUNT] = {0};
    unsigned count = call->answer.column_count;
    for (unsigned i = 0; i < count; i++)
        items[i] = (struct saved){call->answer.columns[i].key, &call->answer.columns[i].array};
    if (job->whole_rows && call->args.given[OPTION_OFFSETS])
        items[count++] = (struct saved){"offsets", &call->answer.columns->edges};
    if (path) TRY(save_check_count(path, items, count, err));
    const uint64_t most = path ? UINT64_MAX : most_to_list(call);
    if (call->args.top) TRY(top_run(call, job, err));
    else TRY(run_into_columns(call, job, call->answer.listed == EXTENT_KEPT ? most : 0, err));
    if (job->whole_rows) TRY(whole_rows_gather(call, job, err));
    decide_what_to_show(call);
    if (job->operation == UNIQD_OP_BINCOUNT) note_bins(call, job);
    return path ? save_columns(path, items, count, err) : UNIQD_OK;
}
