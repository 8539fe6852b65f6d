#include "client/cli/commands/run.h"

#include <stdlib.h>

#include "client/files/arrays/arrange.h"
#include "client/files/util/memory.h"
#include "client/files/util/progress.h"
#include "proto/model/job.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

/* A set is hashed again for each window, which this keeps a small part of the work. */
enum { MIN_PROBES_PER_KEY = 8 };

static uniqd_status use_offsets(struct array *offsets, uniqd_job *job, uniqd_error *err) {
    if (offsets->shape.rank != 1)
        return error_set(err, UNIQD_E_INVALID, "--offsets takes a 1-D array, but %s is %u-D",
                         offsets->name.text, offsets->shape.rank);
    if (offsets->columns || layout_text_count(&offsets->layout))
        return error_set(err, UNIQD_E_INVALID, "--offsets takes integers, but %s %s",
                         offsets->name.text,
                         layout_text_count(&offsets->layout) ? "is text" : "has missing values");
    if (!offsets->length)
        return error_set(err, UNIQD_E_INVALID, "--offsets needs at least a 0, but %s is empty",
                         offsets->name.text);
    TRY(array_fetch(offsets, err));
    TRY(array_arrange(offsets, ORDER_C, err));
    job->offsets = array_view(offsets);
    return UNIQD_OK;
}

/* A row length of 0 means no rows to the library, so empty rows go as offsets that are all 0. */
static uniqd_status use_empty_rows(struct array *offsets, uint64_t rows, uniqd_job *job,
                                   uniqd_error *err) {
    *offsets =
        (struct array){.shape = {1, {rows + 1}}, .length = rows + 1, .stride = sizeof(int64_t)};
    TRY(layout_of_number(UNIQD_I64, &offsets->layout, err));
    TRY(array_reserve(offsets, err));
    return use_offsets(offsets, job, err);
}

/* Gives the job the rows of --rows or --offsets, if any. */
static uniqd_status rows_set(struct invocation *call, uniqd_job *job, uniqd_error *err) {
    const struct cli_args *args = &call->args;
    struct array *offsets = &call->inputs[INPUT_OFFSETS];
    if (args->given[OPTION_OFFSETS]) return use_offsets(offsets, job, err);
    if (!args->given[OPTION_ROWS] && !job->whole_rows) return UNIQD_OK;

    const struct array *input = &call->inputs[INPUT_A];
    const unsigned rank = input->shape.rank;
    const uint64_t axes = args_row_axes(args, rank);
    if (axes > rank)
        return error_set(err, UNIQD_E_INVALID, "--rows=%s names more axes than the %u of %s",
                         text_shortened(args->given[OPTION_ROWS]).text, rank, input->name.text);
    const uint64_t rows = shape_length(&input->shape, 0, (unsigned)axes);
    if (rows > memory_installed() / sizeof(int64_t))
        return error_set(err, UNIQD_E_LIMIT, "%s has %s, more than memory holds the answers for",
                         input->name.text, text_counted(rows, "row").text);
    if (!input->length) return use_empty_rows(offsets, rows, job, err);
    job->row_length = shape_length(&input->shape, (unsigned)axes, rank);
    return UNIQD_OK;
}

uint64_t run_row_start(const struct invocation *call, const uniqd_job *job, uint64_t row) {
    return job->row_length ? row * job->row_length
                           : array_number(&call->inputs[INPUT_OFFSETS], row);
}

uint64_t run_row_length(const struct invocation *call, const uniqd_job *job, uint64_t row) {
    return run_row_start(call, job, row + 1) - run_row_start(call, job, row);
}

/* In the column of each row's index, puts -1 where the library gave the row's length. */
static void rows_mark_misses(const struct invocation *call, const uniqd_job *job) {
    const struct answer_column *column = answer_column(&call->answer, ROLE_ROW_INDICES);
    if (!column) return;
    int64_t *indices = column_numbers(column);
    for (uint64_t row = 0; row < column->array.length; row++)
        if ((uint64_t)indices[row] >= run_row_length(call, job, row)) indices[row] = -1;
}

uniqd_status run_prepare(struct invocation *call, uniqd_job *job, enum order order,
                         uniqd_error *err) {
    uniqd_array *const views[] = {[INPUT_A] = &job->input,
                                  [INPUT_B] = args_has_set(&call->args) ? &job->set : &job->other,
                                  [INPUT_CARRY] = &job->carry};
    for (enum input_id source = 0; source < COUNT_OF(views); source++) {
        if (!args_source(&call->args, source)) continue;
        const bool has_keys = source == INPUT_A && call->keys.layout.count;
        struct array *array = has_keys ? &call->keys : &call->inputs[source];
        TRY(array_arrange(array, views[source] == &job->set ? array->order : order, err));
        /* Columns that lie apart are carried by their indices; see gather.h. */
        if (source != INPUT_CARRY || !array->columns) *views[source] = array_view(array);
    }
    return rows_set(call, job, err);
}

static bool is_named(const uniqd_array *array) {
    return (array->children ? array->children : array)->named;
}

/* In elements; 0 if the job cannot be cut, or the daemon has all of it already. */
static uint64_t window_length(const uniqd_job *job) {
    if (job_roles(job) & ~(ROLE_BIT(INPUT) | ROLE_BIT(OTHER) | ROLE_BIT(SET)) ||
        job_has_rows(job) || operation_of(job)->may_sort || job->min_length > 1)
        return 0;
    if (is_named(&job->input) && (!job->other.type || is_named(&job->other))) return 0;
    const size_t size = MAX(uniqd_element_size(job->input), uniqd_element_size(job->other));
    return MAX(WINDOW_BYTES / size, MIN_PROBES_PER_KEY * job->set.length);
}

/* Runs a long reduction one window at a time, to show progress and to bound what a daemon is sent.
 */
static uniqd_status run_in_windows(uniqd_client *client, const uniqd_job *job, const char *name,
                                   uniqd_result *out, uniqd_error *err) {
    const struct operation_facts *operation = operation_of(job);
    const uint64_t window = window_length(job), overlap = operation->source == SOURCE_NEIGHBOURS;
    const uint64_t length =
        job->other.type ? MIN(job->input.length, job->other.length) : job->input.length;
    progress_begin("scanning", name, window ? length : 0);
    if (!window || length <= window) return uniqd_run(client, job, out, err);

    *out = (uniqd_result){0};
    for (uint64_t start = 0; start < length && !(out->found && operation->sink == SINK_FIRST);
         start += window) {
        /* The last reaches one past the shorter array, so that a prefix mismatches there. */
        const uint64_t extent = length - start <= window ? length - start + 1 : window + overlap;
        uniqd_job part = *job;
        part.input = uniqd_subarray(job->input, start, extent);
        if (job->other.type) part.other = uniqd_subarray(job->other, start, extent);
        uniqd_result result;
        TRY(uniqd_run(client, &part, &result, err));
        if (start && operation->has_runs) result.count--; /* counted before */
        uniqd_result_merge(out, start, &result, MIN(window, length - start));
        progress_add(window);
    }
    return UNIQD_OK;
}

uniqd_status run_job(struct invocation *call, const uniqd_job *job, uniqd_error *err) {
    const uniqd_status status =
        run_in_windows(call->client, job, call->inputs[INPUT_A].name.text, &call->result, err);
    for (enum input_id source = 0; source < INPUT_END; source++)
        TRY(array_check_file(&call->inputs[source], err));
    return status_has_result(status) ? UNIQD_OK : status;
}

uniqd_status run_attach_columns(struct answer *answer, uniqd_job *job, uint64_t capacity,
                                uniqd_error *err) {
    for (unsigned i = 0; i < answer->column_count; i++) {
        struct answer_column *column = &answer->columns[i];
        if (column->source) continue;
        const bool is_compacted = column_extent(column) == EXTENT_KEPT;
        TRY(column_reserve(column, is_compacted ? capacity : job_min_capacity(job, column->role),
                           err));
        *job_field(job, column->role) = array_view(&column->array);
    }
    return UNIQD_OK;
}

bool run_can_leave_daemon(const struct invocation *call) {
    bool has_named = false;
    for (enum input_id source = 0; source < INPUT_END; source++)
        has_named |= array_is_named(&call->inputs[source]);
    uniqd_place on = call->args.on;
    const char *by_default = getenv("UNIQD_ON");
    if (by_default) place_from_name(by_default, &on);
    return has_named && on == UNIQD_ON_AUTO;
}

static uniqd_status run_with_capacity(struct invocation *call, uniqd_job *job, uint64_t capacity,
                                      uniqd_error *err) {
    TRY(run_attach_columns(&call->answer, job, capacity, err));
    return run_job(call, job, err);
}

uniqd_status run_into_columns(struct invocation *call, uniqd_job *job, uint64_t most,
                              uniqd_error *err) {
    struct answer *answer = &call->answer;
    size_t element_bytes = 0;
    for (unsigned i = 0; i < answer->column_count; i++)
        if (column_extent(&answer->columns[i]) == EXTENT_KEPT)
            element_bytes += answer->columns[i].array.stride;
    uint64_t capacity = uniqd_output_capacity(call->client, job, element_bytes);
    capacity = MIN(capacity, most);
    uniqd_status status = run_with_capacity(call, job, capacity, err);
    /* The guess may exceed a quota or the memory that the true count fits in, so count first. */
    if (capacity &&
        (status == UNIQD_E_LIMIT || status == UNIQD_E_NOMEM || status == UNIQD_E_SYSTEM))
        status = run_with_capacity(call, job, capacity = 0, err);
    TRY(status);
    if (MIN(call->result.count, most) > capacity) {
        capacity = MIN(call->result.count, most);
        TRY(run_with_capacity(call, job, capacity, err));
        if (MIN(call->result.count, most) > capacity)
            return error_set(err, UNIQD_E_SYSTEM, "a file changed while it was being read");
    }
    for (unsigned i = 0; i < answer->column_count; i++)
        if (!answer->columns[i].source)
            answer->columns[i].array.length =
                job_written(job, &call->result, answer->columns[i].role);
    rows_mark_misses(call, job);
    return UNIQD_OK;
}
