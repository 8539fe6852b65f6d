#include "client/cli/commands/jobs.h"

#include <math.h>

#include "client/cli/commands/keys.h"
#include "client/cli/commands/listing.h"
#include "client/cli/commands/run.h"
#include "client/cli/commands/sema.h"
#include "client/cli/commands/sorting.h"
#include "client/cli/output/statistics.h"
#include "client/cli/util/notice.h"
#include "client/files/arrays/arrange.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

uniqd_job job_for(const struct invocation *call, uniqd_operation operation) {
    const struct cli_args *args = &call->args;
    uniqd_job job =
        UNIQD_JOB(.operation = operation, .equality = args->equality,
                  .predicate.text = call->expression, .rtol = args->rtol, .atol = args->atol,
                  .min_length = args->min_length, .min_count = args->min_count,
                  .unsorted = args->given[OPTION_UNSORTED] != NULL, .invert = args_inverts(args),
                  .whole_rows = args->given[OPTION_WHOLE_ROWS] != NULL);
    if (call->predicate.comparison) job.predicate = call->predicate;
    if (args->given[OPTION_VALUE])
        job.equality = call->seeks_nan ? UNIQD_NANS_EQUAL : UNIQD_DEFAULT_EQUALITY;
    /* So that a file equals its copy. */
    if (operation_of(&job)->source == SOURCE_PAIR && !job.equality && !job.predicate.text)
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
    for (enum input_id source = 0; source < INPUT_END; source++)
        TRY(array_fetch(&call->inputs[source], err));
    return try_in_order(call, job, order, roles, err);
}

static uniqd_status run_as_asked(struct invocation *call, uniqd_job job, unsigned roles,
                                 uniqd_error *err) {
    return run_in_order(call, job, call->args.order, roles, err);
}

/* For an answer that only rows would make depend on the order. */
static uniqd_status run_as_stored(struct invocation *call, uniqd_job job, unsigned roles,
                                  uniqd_error *err) {
    if (args_has_rows(&call->args)) return run_as_asked(call, job, roles, err);
    return run_in_order(call, job, call->inputs[INPUT_A].order, roles, err);
}

/* Whether there is a hit does not depend on the order, so transpose only to locate one. */
static uniqd_status search(struct invocation *call, uniqd_job job, unsigned roles,
                           uniqd_error *err) {
    bool stored_as_wanted = false;
    for (unsigned i = 0; i < MAX_OPERANDS && call->args.inputs[i]; i++)
        stored_as_wanted |= array_lies_in(&call->inputs[i], call->args.order);
    if (!stored_as_wanted && !args_has_rows(&call->args)) {
        TRY(run_as_stored(call, job, 0, err));
        if (!call->result.found) return UNIQD_OK;
    }
    return run_as_asked(call, job, roles, err);
}

uniqd_status run_for_result(struct invocation *call, uniqd_job job, uniqd_error *err) {
    return (job.operation == UNIQD_OP_COUNT ? run_as_stored : search)(call, job, 0, err);
}

static void add_index_if(struct invocation *call, const char *key, bool exists, uint64_t index) {
    add_number_if(&call->answer.properties, key, exists, index);
}

static void explain_miss(const struct invocation *call) {
    const char *why = call->result.count || call->result.found ? "" : sema_explain_miss(call);
    if (*why) notice("%s: %s", call->inputs[INPUT_A].name.text, why);
}

static uniqd_status answer_with_count(struct invocation *call) {
    explain_miss(call);
    add_number(&call->answer.properties, "count", call->result.count);
    return UNIQD_OK;
}

static uniqd_status answer_with_hit(struct invocation *call) {
    explain_miss(call);
    add_index_if(call, "index", call->result.found, call->result.index);
    call->answer.negative = !call->result.found;
    return UNIQD_OK;
}

/* That NaN is not zero surprises people, so the summary says how many there were. */
static uniqd_status count_nans(struct invocation *call, uniqd_error *err) {
    const struct array *array = &call->inputs[INPUT_A];
    if (call->style != STYLE_HUMAN || !call->result.count || call->predicate.comparison ||
        call->expression || args_has_set(&call->args) || array->layout.is_record ||
        !field_is_float(array->layout.fields))
        return UNIQD_OK;
    uniqd_job job = UNIQD_JOB(.operation = UNIQD_OP_COUNT, .input = array_view(array));
    if (array->columns) {
        job.predicate = uniqd_where("isnan(x) and not isnull(x)");
    } else {
        job.predicate = uniqd_compare(UNIQD_EQ, uniqd_real(NAN));
        job.equality = UNIQD_NANS_EQUAL;
    }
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

uniqd_status run_isin(struct invocation *call, uniqd_error *err) {
    if (call->args.given[OPTION_COUNT]) return run_count(call, err);
    TRY(run_as_asked(call, job_for(call, UNIQD_OP_ISIN), ROLE_BIT(MASK), err));
    return answer_with_count(call);
}

uniqd_status run_adjacent_find(struct invocation *call, uniqd_error *err) {
    TRY(run_as_asked(call, job_for(call, UNIQD_OP_ADJACENT_FIND), ROLE_BIT(ROW_INDICES), err));
    return answer_with_hit(call);
}

/* Compaction */

static unsigned output_roles(const struct cli_args *args) {
    unsigned roles = ROLE_BIT(ROW_COUNTS);
    if (args->given[OPTION_COUNT]) return roles;
    if (args->given[OPTION_COUNTS] || args->top) roles |= ROLE_BIT(COUNTS);
    if (args->given[OPTION_FIRST]) roles |= ROLE_BIT(INDICES);
    if (args->given[OPTION_INVERSE]) roles |= ROLE_BIT(INVERSE);
    if (args->given[OPTION_CARRY]) roles |= ROLE_BIT(CARRIED);
    return roles | ROLE_BIT(OUTPUT) | ROLE_BIT(OUTPUT_OFFSETS);
}

static uniqd_status check_carry(const struct invocation *call, uniqd_error *err) {
    if (!call->args.given[OPTION_CARRY]) return UNIQD_OK;
    const struct array *keys = &call->inputs[INPUT_A], *carry = &call->inputs[INPUT_CARRY];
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
    if (call->args.given[OPTION_COUNT]) return run_count(call, err);
    TRY(check_carry(call, err));
    TRY(run_as_asked(call, job_for(call, UNIQD_OP_SELECT), output_roles(&call->args), err));
    return answer_with_count(call);
}

uniqd_status run_unique(struct invocation *call, uniqd_error *err) {
    const struct cli_args *args = &call->args;
    const uniqd_operation operation =
        args->given[OPTION_COUNT] ? UNIQD_OP_UNIQUE_COUNT : UNIQD_OP_UNIQUE;
    const unsigned roles = output_roles(args) | (args->top ? ROLE_BIT(INDICES) : 0);
    TRY(check_carry(call, err));
    TRY(run_as_asked(call, job_for(call, operation), roles, err));
    return answer_with_count(call);
}

uniqd_status run_distinct(struct invocation *call, uniqd_error *err) {
    uniqd_job job = job_for(call, UNIQD_OP_DISTINCT);
    call->sorts_listed = sorting_is_deferred(call);
    job.unsorted |= call->sorts_listed;
    TRY(keys_prepare(call, &job, err));
    const struct layout *layout = &call->inputs[INPUT_A].layout;
    const unsigned roles = output_roles(&call->args);
    /* The first of equal values is kept, and equal floats can differ in their bits. */
    const bool bits_may_differ = layout->is_record || type_has_nan(layout_type(layout));
    const bool values_show_order = bits_may_differ || call->args.given[OPTION_UNSORTED];
    const bool order_matters =
        call->args.given[OPTION_WHOLE_ROWS] || roles & (ROLE_BIT(INDICES) | ROLE_BIT(INVERSE) |
                                                        (values_show_order ? ROLE_BIT(OUTPUT) : 0));
    TRY((order_matters ? run_as_asked : run_as_stored)(call, job, roles, err));
    return answer_with_count(call);
}

uniqd_status run_bincount(struct invocation *call, uniqd_error *err) {
    const struct array *array = &call->inputs[INPUT_A];
    if (layout_text_count(&array->layout) || field_is_time(array->layout.fields))
        return error_set(err, UNIQD_E_INVALID, "bincount takes integers, but %s is %s",
                         array->name.text, layout_type_name(&array->layout));
    if (array->columns && !array->layout.is_record)
        return error_set(err, UNIQD_E_INVALID,
                         "%s has missing values, which have no bin; use distinct --counts",
                         array->name.text);
    TRY(run_as_stored(call, job_for(call, UNIQD_OP_BINCOUNT), ROLE_BIT(COUNTS), err));
    add_number(&call->answer.properties, "bins", call->answer.bins);
    return UNIQD_OK;
}

/* Comparing */

/* The shapes decide, but a place that cannot be had or a mistaken expression is still an error:
 * hence an empty job. */
static uniqd_status differ_by_shape(struct invocation *call, uniqd_job job, uniqd_error *err) {
    uniqd_array *const views[] = {[INPUT_A] = &job.input, [INPUT_B] = &job.other};
    for (enum input_id source = INPUT_A; source <= INPUT_B; source++) {
        struct array *array = &call->inputs[source];
        if (!array->columns) array->length = 0;
        TRY(array_arrange(array, array->order, err));
        *views[source] = uniqd_subarray(array_view(array), 0, 0);
    }
    TRY(run_job(call, &job, err));
    call->result.equal = call->result.found = false;
    return UNIQD_OK;
}

static uniqd_status compare(struct invocation *call, uniqd_operation operation, unsigned roles,
                            uniqd_error *err) {
    const struct array *a = &call->inputs[INPUT_A], *b = &call->inputs[INPUT_B];
    const bool lists_indices = roles & ROLE_BIT(INDICES);
    call->shapes_differ = !shapes_match(&a->shape, &b->shape);
    if (!call->shapes_differ)
        return (lists_indices ? run_as_asked : search)(call, job_for(call, operation), roles, err);
    if (lists_indices || args_has_rows(&call->args))
        return error_set(err, UNIQD_E_INVALID, "%s needs one shape, but those of %s and %s differ",
                         lists_indices ? "listing the differences" : "comparing by rows",
                         a->name.text, b->name.text);
    const uniqd_job mismatch = job_for(call, UNIQD_OP_MISMATCH);
    if (a->shape.rank == 1 && b->shape.rank == 1) return search(call, mismatch, 0, err);
    return differ_by_shape(call, mismatch, err);
}

static void add_verdict(struct invocation *call) {
    add_bool(&call->answer.properties, "equal", call->result.equal);
    add_index_if(call, "index", call->result.found, call->result.index);
}

uniqd_status run_equal(struct invocation *call, uniqd_error *err) {
    TRY(compare(call, UNIQD_OP_MISMATCH, ROLE_BIT(ROW_EQUAL) | ROLE_BIT(ROW_INDICES), err));
    add_verdict(call);
    call->answer.negative = !call->result.equal;
    return UNIQD_OK;
}

static void add_largest(struct invocation *call, const char *key, const char *index_key, bool known,
                        double error, uint64_t index) {
    add_real_if(&call->answer.properties, key, known, error);
    add_index_if(call, index_key, known && index < call->inputs[INPUT_A].length, index);
}

uniqd_status run_diff(struct invocation *call, uniqd_error *err) {
    const char *const *given = call->args.given;
    const bool wants_more =
        !args_has_rows(&call->args) && (given[OPTION_LIMIT] || given[OPTION_OUTPUT]);
    unsigned roles = ROLE_BIT(ROW_COUNTS);
    if (!given[OPTION_COUNT]) roles |= ROLE_BIT(ROW_EQUAL) | ROLE_BIT(ROW_INDICES);
    if (given[OPTION_FIRST] || wants_more) roles |= ROLE_BIT(INDICES) | ROLE_BIT(OUTPUT_OFFSETS);
    TRY(compare(call, UNIQD_OP_DIFF, roles, err));

    const uniqd_result *result = &call->result;
    call->answer.negative = !result->equal;
    add_index_if(call, "count", !call->shapes_differ, result->count);
    if (given[OPTION_COUNT]) return UNIQD_OK;
    add_verdict(call);
    const enum measures measures =
        call->shapes_differ ? MEASURES_NONE : measures_of(&call->inputs[INPUT_A].layout);
    add_largest(call, "max_abs", "max_abs_index", measures > MEASURES_NONE, result->max_abs,
                result->max_abs_index);
    add_largest(call, "max_rel", "max_rel_index", measures > MEASURES_DATES, result->max_rel,
                result->max_rel_index);
    add_index_if(call, "nans", !call->shapes_differ, result->nans);
    add_statistics(&call->answer.properties, measures, result);
    return UNIQD_OK;
}
