#include "client/cli/commands/jobs.h"

#include <math.h>

#include "client/cli/arrays/arrange.h"
#include "client/cli/commands/listing.h"
#include "client/cli/commands/run.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

/* The job that the options describe, without its arrays. */
static uniqd_job job_for(const struct invocation *call, uniqd_operation operation) {
    const struct request *request = &call->request;
    uniqd_job job = UNIQD_JOB(.operation = operation, .equality = request->equality,
                              .predicate.text = call->expression, .rtol = request->rtol,
                              .atol = request->atol, .min_length = request->min_length);
    if (call->test.comparison) {
        job.predicate = call->test;
        job.equality = call->seeks_nan ? UNIQD_NANS_EQUAL : UNIQD_DEFAULT_EQUALITY;
    }
    /* So that a file equals its copy. */
    if (request->inputs[SOURCE_B] && !job.equality && !job.predicate.text)
        job.equality = UNIQD_NANS_EQUAL;
    return job;
}

static uniqd_status try_in_order(struct invocation *call, uniqd_job job, enum order order,
                                 unsigned roles, uniqd_error *err) {
    TRY(run_prepare(call, &job, order, err));
    return listing_run(call, &job, roles, err);
}

static uniqd_status run_in_order(struct invocation *call, uniqd_job job, enum order order,
                                 unsigned roles, uniqd_error *err) {
    const uniqd_status status = try_in_order(call, job, order, roles, err);
    if (status != UNIQD_E_LIMIT || !run_can_leave_daemon(call)) return status;
    /* Here there is no quota, and what outgrows memory goes to a file. */
    answer_release(&call->answer);
    for (enum source source = 0; source < SOURCE_END; source++)
        TRY(array_fetch(&call->inputs[source], err));
    return try_in_order(call, job, order, roles, err);
}

static uniqd_status run_as_asked(struct invocation *call, uniqd_job job, unsigned roles,
                                 uniqd_error *err) {
    return run_in_order(call, job, call->request.order, roles, err);
}

/* For an answer that only rows would make depend on the order. */
static uniqd_status run_as_stored(struct invocation *call, uniqd_job job, unsigned roles,
                                  uniqd_error *err) {
    if (request_has_rows(&call->request)) return run_as_asked(call, job, roles, err);
    return run_in_order(call, job, call->inputs[SOURCE_A].order, roles, err);
}

/* Whether there is a hit does not depend on the order, so files are reordered only to place one. */
static uniqd_status search(struct invocation *call, uniqd_job job, unsigned roles,
                           uniqd_error *err) {
    bool stored_as_wanted = false;
    for (unsigned i = 0; i < MAX_INPUTS && call->request.inputs[i]; i++)
        stored_as_wanted |= array_lies_in(&call->inputs[i], call->request.order);
    if (!stored_as_wanted && !request_has_rows(&call->request)) {
        TRY(run_as_stored(call, job, 0, err));
        if (!call->result.found) return UNIQD_OK;
    }
    return run_as_asked(call, job, roles, err);
}

static void add_if(struct invocation *call, const char *key, bool exists, uint64_t index) {
    add_number_if(&call->answer.facts, key, exists, index);
}

static uniqd_status answer_with_count(struct invocation *call) {
    add_number(&call->answer.facts, "count", call->result.count);
    return UNIQD_OK;
}

static uniqd_status answer_with_hit(struct invocation *call) {
    add_if(call, "index", call->result.found, call->result.index);
    call->answer.negative = !call->result.found;
    return UNIQD_OK;
}

/* That NaN is not zero surprises people, so a sentence says how many there were. */
static uniqd_status count_nans(struct invocation *call, uniqd_error *err) {
    const struct array *array = &call->inputs[SOURCE_A];
    if (call->style != STYLE_SENTENCES || call->is_for_member || !call->result.count ||
        call->test.comparison || call->request.given[OPTION_WHERE] || array->layout.is_record ||
        type_kind(layout_type(&array->layout)) != KIND_FLOAT)
        return UNIQD_OK;
    const uniqd_job job = UNIQD_JOB(.operation = UNIQD_OP_COUNT, .input = array_view(array),
                                    .predicate = uniqd_compare(UNIQD_EQ, uniqd_real(NAN)),
                                    .equality = UNIQD_NANS_EQUAL);
    const uniqd_result counted = call->result;
    TRY(run_job(call, &job, err));
    call->nans = call->result.count;
    call->result = counted;
    return UNIQD_OK;
}

uniqd_status run_count(struct invocation *call, uniqd_error *err) {
    TRY(run_as_stored(call, job_for(call, UNIQD_OP_COUNT), ROLE_BIT(ROW_COUNTS), err));
    TRY(count_nans(call, err));
    return answer_with_count(call);
}

uniqd_status run_find(struct invocation *call, uniqd_error *err) {
    TRY(search(call, job_for(call, UNIQD_OP_FIND), ROLE_BIT(ROW_INDICES), err));
    return answer_with_hit(call);
}

uniqd_status run_adjacent_find(struct invocation *call, uniqd_error *err) {
    TRY(run_as_asked(call, job_for(call, UNIQD_OP_ADJACENT_FIND), ROLE_BIT(ROW_INDICES), err));
    return answer_with_hit(call);
}

/* Gathering */

static unsigned roles_to_gather(const struct request *request) {
    unsigned roles = ROLE_BIT(ROW_COUNTS);
    if (request->given[OPTION_COUNT]) return roles;
    if (request->given[OPTION_COUNTS] || request->top) roles |= ROLE_BIT(COUNTS);
    if (request->given[OPTION_FIRST]) roles |= ROLE_BIT(INDICES);
    if (request->given[OPTION_INVERSE]) roles |= ROLE_BIT(INVERSE);
    if (request->given[OPTION_CARRY]) roles |= ROLE_BIT(CARRIED);
    return roles | ROLE_BIT(OUTPUT) | ROLE_BIT(OUTPUT_OFFSETS);
}

static uniqd_status check_carry(const struct invocation *call, uniqd_error *err) {
    if (!call->request.given[OPTION_CARRY]) return UNIQD_OK;
    const struct array *keys = &call->inputs[SOURCE_A], *carry = &call->inputs[SOURCE_CARRY];
    if (keys->length != carry->length)
        return error_set(err, UNIQD_E_INVALID,
                         "--carry needs one length, but %s has %s and %s has %s", keys->name.text,
                         text_counted(keys->length, "element").text, carry->name.text,
                         text_grouped(carry->length).text);
    if (keys->shape.rank > 1 && carry->shape.rank > 1 && !shapes_match(&keys->shape, &carry->shape))
        return error_set(err, UNIQD_E_INVALID,
                         "--carry needs one shape, but those of %s and %s differ", keys->name.text,
                         carry->name.text);
    return UNIQD_OK;
}

uniqd_status run_select(struct invocation *call, uniqd_error *err) {
    if (call->request.given[OPTION_COUNT]) return run_count(call, err);
    TRY(check_carry(call, err));
    TRY(run_as_asked(call, job_for(call, UNIQD_OP_SELECT), roles_to_gather(&call->request), err));
    return answer_with_count(call);
}

uniqd_status run_unique(struct invocation *call, uniqd_error *err) {
    const struct request *request = &call->request;
    const uniqd_operation operation =
        request->given[OPTION_COUNT] ? UNIQD_OP_UNIQUE_COUNT : UNIQD_OP_UNIQUE;
    const unsigned roles = roles_to_gather(request) | (request->top ? ROLE_BIT(INDICES) : 0);
    TRY(check_carry(call, err));
    TRY(run_as_asked(call, job_for(call, operation), roles, err));
    return answer_with_count(call);
}

uniqd_status run_distinct(struct invocation *call, uniqd_error *err) {
    const struct layout *layout = &call->inputs[SOURCE_A].layout;
    const unsigned roles = roles_to_gather(&call->request);
    /* The first of equal values is kept, and equal floats can differ in their bits. */
    const bool has_twins = layout->is_record || type_kind(layout_type(layout)) == KIND_FLOAT;
    const bool order_matters =
        roles & (ROLE_BIT(INDICES) | ROLE_BIT(INVERSE) | (has_twins ? ROLE_BIT(OUTPUT) : 0));
    TRY((order_matters ? run_as_asked : run_as_stored)(call, job_for(call, UNIQD_OP_DISTINCT),
                                                       roles, err));
    return answer_with_count(call);
}

/* Comparing */

/* The shapes decide, but a place that cannot be had or a mistaken expression is still an error:
 * hence an empty job. */
static uniqd_status differ_by_shape(struct invocation *call, uniqd_job job, uniqd_error *err) {
    uniqd_array *const views[] = {[SOURCE_A] = &job.input, [SOURCE_B] = &job.other};
    for (enum source source = SOURCE_A; source <= SOURCE_B; source++) {
        call->inputs[source].length = 0;
        TRY(array_arrange(&call->inputs[source], call->request.order, err));
        *views[source] = array_view(&call->inputs[source]);
    }
    TRY(run_job(call, &job, err));
    call->result.equal = call->result.found = false;
    return UNIQD_OK;
}

static uniqd_status compare(struct invocation *call, uniqd_operation operation, unsigned roles,
                            uniqd_error *err) {
    const struct array *a = &call->inputs[SOURCE_A], *b = &call->inputs[SOURCE_B];
    const bool lists_indices = roles & ROLE_BIT(INDICES);
    call->shapes_differ = !shapes_match(&a->shape, &b->shape);
    if (!call->shapes_differ)
        return (lists_indices ? run_as_asked : search)(call, job_for(call, operation), roles, err);
    if (lists_indices || request_has_rows(&call->request))
        return error_set(err, UNIQD_E_INVALID, "%s needs one shape, but those of %s and %s differ",
                         lists_indices ? "listing the differences" : "comparing by rows",
                         a->name.text, b->name.text);
    const uniqd_job mismatch = job_for(call, UNIQD_OP_MISMATCH);
    if (a->shape.rank == 1 && b->shape.rank == 1) return search(call, mismatch, 0, err);
    return differ_by_shape(call, mismatch, err);
}

static void add_verdict(struct invocation *call) {
    add_fact(&call->answer.facts, (struct fact){"equal", FACT_TRUTH, .number = call->result.equal});
    add_if(call, "index", call->result.found, call->result.index);
}

uniqd_status run_equal(struct invocation *call, uniqd_error *err) {
    TRY(compare(call, UNIQD_OP_MISMATCH, ROLE_BIT(ROW_EQUAL) | ROLE_BIT(ROW_INDICES), err));
    add_verdict(call);
    call->answer.negative = !call->result.equal;
    return UNIQD_OK;
}

static void add_largest(struct invocation *call, const char *key, const char *index_key, bool known,
                        double error, uint64_t index) {
    add_fact(&call->answer.facts,
             (struct fact){key, known ? FACT_REAL : FACT_NOTHING, .real = error});
    add_if(call, index_key, known && index < call->inputs[SOURCE_A].length, index);
}

uniqd_status run_diff(struct invocation *call, uniqd_error *err) {
    const char *const *given = call->request.given;
    const bool wants_more =
        !request_has_rows(&call->request) && (given[OPTION_LIMIT] || given[OPTION_OUTPUT]);
    unsigned roles = ROLE_BIT(ROW_COUNTS);
    if (!given[OPTION_COUNT]) roles |= ROLE_BIT(ROW_EQUAL) | ROLE_BIT(ROW_INDICES);
    if (given[OPTION_FIRST] || wants_more) roles |= ROLE_BIT(INDICES) | ROLE_BIT(OUTPUT_OFFSETS);
    TRY(compare(call, UNIQD_OP_DIFF, roles, err));

    const uniqd_result *result = &call->result;
    call->answer.negative = !result->equal;
    add_if(call, "count", !call->shapes_differ, result->count);
    if (given[OPTION_COUNT]) return UNIQD_OK;
    add_verdict(call);
    const struct layout *layout = &call->inputs[SOURCE_A].layout;
    const bool known = !call->shapes_differ && !layout_is_coded(layout);
    add_largest(call, "max_abs", "max_abs_index", known, result->max_abs, result->max_abs_index);
    add_largest(call, "max_rel", "max_rel_index", known && !layout_date_count(layout),
                result->max_rel, result->max_rel_index);
    add_if(call, "nans", !call->shapes_differ, result->nans);
    return UNIQD_OK;
}
