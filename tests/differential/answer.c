#include "tests/differential/answer.h"

#include <stdlib.h>

#include "tests/differential/judge.h"
#include "tests/support/harness.h"

#define NO_PLACE UINT64_MAX

/* A job on its way, one row at a time. */
struct work {
    const uniqd_job *job;
    struct judge judge;
    struct answer answer;
    uint64_t start, end; /* of the row */
    uint64_t count;      /* in the row */
    uint64_t hit;        /* the row's first, as an index into input, or NO_PLACE */
};

static const char *input_at(const struct work *work, uint64_t index) {
    return (const char *)work->job->input.data + index * work->judge.a.size;
}

static const char *other_at(const struct work *work, uint64_t index) {
    return (const char *)work->job->other.data + index * work->judge.b.size;
}

/* Whether the job has that output, with room at that index. */
static inline bool claim(struct work *work, enum role role, const uniqd_array *array,
                         uint64_t index) {
    if (!array->type) return false;
    if (index < array->length) work->answer.written[role]++;
    else work->answer.status = UNIQD_E_OUTPUT_FULL;
    return index < array->length;
}

#define PUT_NUMBER(work, tag, field, index, number)                                                \
    put_number(work, ROLE_##tag, &(work)->job->field, index, number)

static inline void put_number(struct work *work, enum role role, const uniqd_array *to,
                              uint64_t index, uint64_t number) {
    if (claim(work, role, to, index)) element_set(to->data, element_size(to), index, number);
}

static inline void put_element(struct work *work, enum role role, const uniqd_array *to,
                               uint64_t place, const uniqd_array *from, uint64_t index) {
    if (!claim(work, role, to, place)) return;
    const size_t size = element_size(to);
    element_copy((char *)to->data + place * size, (char *)from->data + index * size, size);
}

/* Gathers an element that stands for `members` of them, and gives its place in the row's output. */
static uint64_t keep(struct work *work, uint64_t index, uint64_t members) {
    const uniqd_job *job = work->job;
    const uint64_t place = work->answer.result.count++;
    put_element(work, ROLE_OUTPUT, &job->output, place, &job->input, index);
    put_element(work, ROLE_CARRIED, &job->carried, place, &job->carry, index);
    PUT_NUMBER(work, COUNTS, counts, place, members);
    PUT_NUMBER(work, INDICES, indices, place, index - work->start);
    return work->count++;
}

static void copy(struct work *work) {
    for (uint64_t i = work->start; i < work->end; i++) keep(work, i, 1);
}

static void keep_passing(struct work *work) {
    for (uint64_t i = work->start; i < work->end; i++)
        if (judge_passes(&work->judge, input_at(work, i))) keep(work, i, 1);
}

static void find(struct work *work) {
    for (uint64_t i = work->start; i < work->end && work->hit == NO_PLACE; i++)
        if (judge_passes(&work->judge, input_at(work, i))) work->hit = i;
}

static bool differs(const struct work *work, uint64_t index) {
    return !judge_same(&work->judge, input_at(work, index), other_at(work, index));
}

static void mismatch(struct work *work) {
    const uniqd_job *job = work->job;
    const uint64_t end = MIN(work->end, job->other.length);
    for (uint64_t i = work->start; i < end && work->hit == NO_PLACE; i++)
        if (differs(work, i)) work->hit = i;
    if (work->hit == NO_PLACE && job->input.length != job->other.length) work->hit = end;
}

static void argmax_update(double *peak, uint64_t *peak_index, double error, uint64_t index) {
    if (error < 0 || (*peak_index < index && error <= *peak)) return;
    *peak = error;
    *peak_index = index;
}

static void diff(struct work *work) {
    uniqd_result *result = &work->answer.result;
    for (uint64_t i = work->start; i < work->end; i++) {
        if (!differs(work, i)) continue;
        keep(work, i, 1);
        work->hit = MIN(work->hit, i);
        const struct distance distance =
            judge_distance(&work->judge, input_at(work, i), other_at(work, i));
        result->nans += distance.has_nan;
        argmax_update(&result->max_abs, &result->max_abs_index, distance.absolute, i);
        argmax_update(&result->max_rel, &result->max_rel_index, distance.relative, i);
    }
}

static bool same_at(const struct work *work, uint64_t earlier, uint64_t later) {
    return judge_same(&work->judge, input_at(work, earlier), input_at(work, later));
}

static void adjacent_find(struct work *work) {
    for (uint64_t i = work->start; i + 1 < work->end && work->hit == NO_PLACE; i++)
        if (same_at(work, i, i + 1)) work->hit = i;
}

/* An element to sort. Its first member, roughly, settles most comparisons. */
struct sorted {
    double rough;
    uint64_t index;
};

static uint64_t index_at(const struct work *work, const struct sorted *order, uint64_t i) {
    return order ? order[i].index : work->start + i;
}

/* Keeps the first of each run of the row, taken in that order or else in its own. */
static void keep_runs(struct work *work, const struct sorted *order) {
    const uint64_t length = work->end - work->start;
    for (uint64_t first = 0, end = 1; first < length; first = end++) {
        while (end < length &&
               same_at(work, index_at(work, order, end - 1), index_at(work, order, end)))
            end++;
        const bool kept = end - first >= work->job->min_length;
        const uint64_t place =
            kept ? keep(work, index_at(work, order, first), end - first) : NO_PLACE;
        for (uint64_t i = first; i < end && work->job->inverse.type; i++)
            PUT_NUMBER(work, INVERSE, inverse, index_at(work, order, i), place);
    }
}

static int compare_sorted(const void *left, const void *right, void *context) {
    const struct sorted *a = left, *b = right;
    const struct work *work = context;
    if (a->rough < b->rough) return -1;
    if (a->rough > b->rough) return 1;
    const int order = judge_order(&work->judge, input_at(work, a->index), input_at(work, b->index));
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static void distinct(struct work *work) {
    const struct member first = work->judge.a.members[0];
    struct sorted *order = test_alloc((work->end - work->start) * sizeof *order);
    for (uint64_t i = work->start; i < work->end; i++)
        order[i - work->start] = (struct sorted){
            (double)reference_value(first.type, member_get(input_at(work, i), first)), i};
    qsort_r(order, work->end - work->start, sizeof *order, compare_sorted, work);
    keep_runs(work, order);
    free(order);
}

static void run_row(struct work *work) {
    switch (work->job->operation) {
    case UNIQD_OP_COUNT:
    case UNIQD_OP_SELECT: keep_passing(work); break;
    case UNIQD_OP_FIND: find(work); break;
    case UNIQD_OP_EQUAL:
    case UNIQD_OP_MISMATCH: mismatch(work); break;
    case UNIQD_OP_DIFF: diff(work); break;
    case UNIQD_OP_UNIQUE:
    case UNIQD_OP_UNIQUE_COUNT: keep_runs(work, NULL); break;
    case UNIQD_OP_ADJACENT_FIND: adjacent_find(work); break;
    case UNIQD_OP_DISTINCT: distinct(work); break;
    case UNIQD_OP_COPY: copy(work); break;
    case UNIQD_NO_OPERATION: break;
    }
}

/* A negative offset comes out larger than any length. */
static uint64_t row_edge(const uniqd_job *job, uint64_t row) {
    const uniqd_array *offsets = &job->offsets;
    if (offsets->type) return element_get(offsets->data, element_size(offsets), row);
    return row * (job->row_length ? job->row_length : job->input.length);
}

static bool rows_are_valid(const uniqd_job *job, uint64_t rows) {
    for (uint64_t row = 0; row < rows; row++)
        if (row_edge(job, row) > row_edge(job, row + 1)) return false;
    return row_edge(job, 0) == 0 && row_edge(job, rows) == job->input.length;
}

/* Gives the first hit of all. */
static uint64_t run_rows(struct work *work, uint64_t rows) {
    uint64_t first_hit = NO_PLACE;
    PUT_NUMBER(work, OUTPUT_OFFSETS, output_offsets, 0, 0);
    for (uint64_t row = 0; row < rows; row++) {
        work->start = row_edge(work->job, row);
        work->end = row_edge(work->job, row + 1);
        work->count = 0;
        work->hit = NO_PLACE;
        run_row(work);
        PUT_NUMBER(work, OUTPUT_OFFSETS, output_offsets, row + 1, work->answer.result.count);
        PUT_NUMBER(work, ROW_COUNTS, row_counts, row, work->count);
        PUT_NUMBER(work, ROW_INDICES, row_indices, row, MIN(work->hit, work->end) - work->start);
        PUT_NUMBER(work, ROW_EQUAL, row_equal, row, work->hit == NO_PLACE);
        first_hit = MIN(first_hit, work->hit);
    }
    return first_hit;
}

struct answer reference_run(const uniqd_job *job) {
    const uint64_t rows = job_row_count(job);
    if (!rows_are_valid(job, rows)) return (struct answer){.status = UNIQD_E_INVALID};
    struct work work = {.job = job};
    judge_init(&work.judge, job);
    uniqd_result *result = &work.answer.result;
    const uniqd_operation operation = job->operation;
    if (operation == UNIQD_OP_DIFF)
        result->max_abs_index = result->max_rel_index = job->input.length;

    const uint64_t hit = run_rows(&work, rows);
    if (job->other.type) result->equal = hit == NO_PLACE;
    if (operation == UNIQD_OP_FIND || operation == UNIQD_OP_ADJACENT_FIND ||
        operation == UNIQD_OP_MISMATCH || operation == UNIQD_OP_DIFF) {
        result->found = hit != NO_PLACE;
        result->index = MIN(hit, job->input.length);
    }
    return work.answer;
}
