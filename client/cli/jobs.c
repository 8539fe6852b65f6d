#include "client/cli/jobs.h"

#include "client/cli/output.h"
#include "proto/base.h"
#include "proto/error.h"
#include "proto/job.h"
#include "proto/names.h"

enum { ROWS_ON_A_TERMINAL = 20 };

/* An output that fills up is no failure: it was given room for just what will be shown. */
static uniqd_status run_job(struct invocation *call, const uniqd_job *job, uniqd_error *err) {
    const uniqd_status status = uniqd_run(call->client, job, &call->result, err);
    TRY(memory_check_files(err));
    return status_has_result(status) ? UNIQD_OK : status;
}

static uniqd_status run_in_order(struct invocation *call, uniqd_job job, enum order order,
                                 uniqd_error *err) {
    uniqd_array *const views[MAX_INPUTS] = {&job.input, &job.other};
    for (unsigned i = 0; i < MAX_INPUTS && call->request.inputs[i]; i++) {
        TRY(array_arrange(&call->inputs[i], order, err));
        *views[i] = array_view(&call->inputs[i]);
    }
    return run_job(call, &job, err);
}

/* Whether there is a hit does not depend on the order, so files are reordered only to place one. */
static uniqd_status search(struct invocation *call, uniqd_job job, uniqd_error *err) {
    const enum order wanted = call->request.order;
    bool stored_as_wanted = false;
    for (unsigned i = 0; i < MAX_INPUTS && call->request.inputs[i]; i++)
        stored_as_wanted |= array_lies_in(&call->inputs[i], wanted);
    if (!stored_as_wanted) {
        TRY(run_in_order(call, job, call->inputs[0].order, err));
        if (!call->result.found) return UNIQD_OK;
    }
    return run_in_order(call, job, wanted, err);
}

static uniqd_job job_testing_elements(const struct invocation *call, uniqd_operation operation) {
    const struct request *request = &call->request;
    uniqd_job job = UNIQD_JOB(.operation = operation);
    if (!request->condition.comparison) return job;
    job.predicate = condition_predicate(request->condition, call->inputs[0].type);
    if (constant_is_nan(request->condition.constant))
        job.equality = request->given[OPTION_VALUE] ? UNIQD_NANS_EQUAL : request->equality;
    return job;
}

static void add_index(struct invocation *call) {
    add_fact(&call->answer.facts,
             (struct fact){"index", call->result.found ? FACT_NUMBER : FACT_NOTHING,
                           .number = call->result.index});
}

uniqd_status run_count(struct invocation *call, uniqd_error *err) {
    const enum order as_stored = call->inputs[0].order;
    TRY(run_in_order(call, job_testing_elements(call, UNIQD_OP_COUNT), as_stored, err));
    add_number(&call->answer.facts, "count", call->result.count);
    return UNIQD_OK;
}

uniqd_status run_find(struct invocation *call, uniqd_error *err) {
    TRY(search(call, job_testing_elements(call, UNIQD_OP_FIND), err));
    add_index(call);
    call->answer.negative = !call->result.found;
    return UNIQD_OK;
}

uniqd_status run_adjacent_find(struct invocation *call, uniqd_error *err) {
    const uniqd_job job =
        UNIQD_JOB(.operation = UNIQD_OP_ADJACENT_FIND, .equality = call->request.equality);
    TRY(run_in_order(call, job, call->request.order, err));
    add_index(call);
    call->answer.negative = !call->result.found;
    return UNIQD_OK;
}

/* The shapes decide, but a place that cannot be had is still an error: hence an empty job. */
static uniqd_status differ_by_shape(struct invocation *call, uniqd_error *err) {
    const uniqd_array none = uniqd_view(UNIQD_U8, call->inputs[0].data, 0);
    TRY(run_job(call, &UNIQD_JOB(.operation = UNIQD_OP_EQUAL, .input = none, .other = none), err));
    call->result.equal = call->result.found = false;
    return UNIQD_OK;
}

static uniqd_status compare(struct invocation *call, uniqd_error *err) {
    const struct array *a = &call->inputs[0], *b = &call->inputs[1];
    const bool both_flat = a->shape.rank == 1 && b->shape.rank == 1;
    if (!both_flat && !shapes_match(&a->shape, &b->shape)) return differ_by_shape(call, err);
    if (a->type != b->type)
        return error_set(err, UNIQD_E_INVALID, "equal needs one type, but %s is %s and %s is %s",
                         a->name.text, type_name(a->type), b->name.text, type_name(b->type));
    const uniqd_equality equality = call->request.equality;
    return search(call,
                  UNIQD_JOB(.operation = UNIQD_OP_MISMATCH,
                            .equality = equality ? equality : UNIQD_NANS_EQUAL),
                  err);
}

uniqd_status run_equal(struct invocation *call, uniqd_error *err) {
    TRY(compare(call, err));
    add_fact(&call->answer.facts, (struct fact){"equal", FACT_TRUTH, .number = call->result.equal});
    add_index(call);
    call->answer.negative = !call->result.equal;
    return UNIQD_OK;
}

static uint64_t most_rows_to_list(const struct invocation *call) {
    const struct request *request = &call->request;
    if (request->given[OPTION_LIMIT]) return request->limit;
    if (request->given[OPTION_COUNT] || request->given[OPTION_OUTPUT]) return 0;
    return call->style == STYLE_SENTENCES ? ROWS_ON_A_TERMINAL : UINT64_MAX;
}

static uint64_t most_rows_to_gather(const struct invocation *call) {
    const uint64_t length = call->inputs[0].length;
    return call->request.given[OPTION_OUTPUT] ? length : MIN(length, most_rows_to_list(call));
}

/* Lists or saves the columns that a job has gathered. */
static uniqd_status deliver_rows(struct invocation *call, uniqd_error *err) {
    struct answer *answer = &call->answer;
    const uint64_t count = call->result.count, most = most_rows_to_list(call);
    answer->has_listing = most || call->request.given[OPTION_LIMIT];
    answer->rows_listed = MIN(count, most);
    add_number(&answer->facts, "count", count);
    if (answer->has_listing)
        add_fact(&answer->facts, (struct fact){"truncated", FACT_TRUTH, .number = count > most});
    const char *path = call->request.given[OPTION_OUTPUT];
    if (!path) return UNIQD_OK;
    return output_save(path, uniqd_subarray(answer->columns[0].values, 0, count), err);
}

uniqd_status run_unique(struct invocation *call, uniqd_error *err) {
    uniqd_job job = UNIQD_JOB(.operation = UNIQD_OP_UNIQUE, .equality = call->request.equality);
    TRY(answer_add_column(&call->answer, "values", call->inputs[0].type, most_rows_to_gather(call),
                          &job.output, err));
    if (!job.output.length)
        job = UNIQD_JOB(.operation = UNIQD_OP_UNIQUE_COUNT, .equality = job.equality);
    TRY(run_in_order(call, job, call->request.order, err));
    return deliver_rows(call, err);
}
