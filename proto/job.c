#include "proto/job.h"

#include <inttypes.h>

#include "proto/base.h"
#include "proto/error.h"
#include "proto/names.h"

#define AS_ROLE_FACTS(tag, field, written) {#field, offsetof(uniqd_job, field), written},
static const struct {
    const char *name;
    size_t offset;
    bool written;
} roles[] = {JOB_ROLES(AS_ROLE_FACTS)};

#define WITH(role) (1U << ROLE_##role)

static const struct operation_rules {
    unsigned arrays;
    bool takes_predicate;
    bool compares_elements;
} operation_rules[] = {
    [UNIQD_OP_COUNT] = {WITH(INPUT), .takes_predicate = true},
    [UNIQD_OP_FIND] = {WITH(INPUT), .takes_predicate = true},
    [UNIQD_OP_EQUAL] = {WITH(INPUT) | WITH(OTHER), .compares_elements = true},
    [UNIQD_OP_MISMATCH] = {WITH(INPUT) | WITH(OTHER), .compares_elements = true},
    [UNIQD_OP_UNIQUE] = {WITH(INPUT) | WITH(OUTPUT), .compares_elements = true},
    [UNIQD_OP_UNIQUE_COUNT] = {WITH(INPUT), .compares_elements = true},
    [UNIQD_OP_ADJACENT_FIND] = {WITH(INPUT), .compares_elements = true},
    [UNIQD_OP_COPY] = {.arrays = WITH(INPUT) | WITH(OUTPUT)},
};

const char *role_name(enum role role) { return roles[role].name; }

bool role_is_written(enum role role) { return roles[role].written; }

const uniqd_array *job_array(const uniqd_job *job, enum role role) {
    const uniqd_array *array = (const uniqd_array *)((const char *)job + roles[role].offset);
    return array->type == UNIQD_NO_TYPE ? NULL : array;
}

uniqd_array *job_slot(uniqd_job *job, enum role role) {
    return (uniqd_array *)((char *)job + roles[role].offset);
}

uint64_t array_bytes(const uniqd_array *array) { return array->length * type_size(array->type); }

uniqd_status array_validate(const uniqd_array *array, const char *what, uniqd_error *err) {
    const size_t size = type_size(array->type);
    if (!size)
        return error_set(err, UNIQD_E_INVALID, "%s has the unknown type %d", what, array->type);
    if (array->length > MAX_ARRAY_BYTES / size)
        return error_set(err, UNIQD_E_LIMIT,
                         "%s has %" PRIu64 " elements of %s, past the limit of 2^48 bytes", what,
                         array->length, type_name(array->type));
    if (array->offset > MAX_ARRAY_BYTES)
        return error_set(err, UNIQD_E_INVALID, "%s has the offset %" PRIu64 ", out of range", what,
                         array->offset);
    if (array->handle && array->data)
        return error_set(err, UNIQD_E_INVALID, "%s has both data and a handle", what);
    if (array->handle && array->offset % size)
        return error_set(err, UNIQD_E_INVALID,
                         "%s starts at byte %" PRIu64 ", which is not aligned for %s", what,
                         array->offset, type_name(array->type));
    return UNIQD_OK;
}

static uniqd_status validate_arrays(const uniqd_job *job, uniqd_error *err) {
    const char *operation = operation_name(job->operation);
    FOR_EACH_ROLE (role) {
        const uniqd_array *array = job_array(job, role);
        const bool needed = operation_rules[job->operation].arrays & 1U << role;
        if (needed != (array != NULL))
            return error_set(err, UNIQD_E_INVALID, "%s %s %s array", operation,
                             needed ? "needs an" : "takes no", role_name(role));
        if (!array) continue;
        TRY(array_validate(array, role_name(role), err));
        if (array->type != job->input.type)
            return error_set(err, UNIQD_E_INVALID,
                             "%s needs one type, but input is %s and %s is %s", operation,
                             type_name(job->input.type), role_name(role), type_name(array->type));
    }
    if (job->operation == UNIQD_OP_COPY && job->output.length < job->input.length)
        return error_set(err, UNIQD_E_INVALID,
                         "cannot copy %" PRIu64 " elements to an output of %" PRIu64,
                         job->input.length, job->output.length);
    return UNIQD_OK;
}

static uniqd_status validate_predicate(const uniqd_job *job, uniqd_error *err) {
    const uniqd_predicate *predicate = &job->predicate;
    if (!predicate->comparison && !predicate->value.kind) return UNIQD_OK;
    if (!operation_rules[job->operation].takes_predicate)
        return error_set(err, UNIQD_E_INVALID, "%s takes no comparison with a value",
                         operation_name(job->operation));
    if (predicate->comparison < UNIQD_EQ || predicate->comparison > UNIQD_GE)
        return error_set(err, UNIQD_E_INVALID, "the predicate has the unknown comparison %d",
                         predicate->comparison);
    if (predicate->value.kind < UNIQD_SIGNED || predicate->value.kind > UNIQD_REAL)
        return error_set(err, UNIQD_E_INVALID, "the predicate has no value to compare with");
    return UNIQD_OK;
}

static uniqd_status validate_equality(const uniqd_job *job, uniqd_error *err) {
    if ((unsigned)job->equality > UNIQD_BITWISE)
        return error_set(err, UNIQD_E_INVALID, "unknown equality %d", job->equality);
    if (!job->equality || operation_rules[job->operation].compares_elements) return UNIQD_OK;
    const char *operation = operation_name(job->operation);
    if (job->equality == UNIQD_BITWISE)
        return error_set(err, UNIQD_E_INVALID, "%s does not take the bitwise option", operation);
    if (job->predicate.comparison != UNIQD_EQ && job->predicate.comparison != UNIQD_NE)
        return error_set(err, UNIQD_E_INVALID,
                         "%s takes a NaN option only when it compares with == or !=", operation);
    return UNIQD_OK;
}

uniqd_status job_validate(const uniqd_job *job, uniqd_error *err) {
    if (!operation_name(job->operation))
        return error_set(err, UNIQD_E_INVALID, "unknown operation %d", job->operation);
    if (!place_name(job->on)) return error_set(err, UNIQD_E_INVALID, "unknown place %d", job->on);
    TRY(validate_arrays(job, err));
    TRY(validate_predicate(job, err));
    return validate_equality(job, err);
}

static uintptr_t start_of(const uniqd_array *array) {
    return (uintptr_t)array->data + array->offset;
}

static bool overlap(const uniqd_array *a, const uniqd_array *b) {
    return a->handle == b->handle &&
           MAX(start_of(a), start_of(b)) <
               MIN(start_of(a) + array_bytes(a), start_of(b) + array_bytes(b));
}

bool job_is_in_place(const uniqd_job *job) {
    return job->operation == UNIQD_OP_UNIQUE && job->input.handle == job->output.handle &&
           start_of(&job->input) == start_of(&job->output) &&
           job->input.length == job->output.length;
}

uniqd_status job_check_overlap(const uniqd_job *job, uniqd_error *err) {
    if (job_is_in_place(job)) return UNIQD_OK;
    FOR_EACH_ROLE (written) {
        const uniqd_array *output = job_array(job, written);
        if (!output || !role_is_written(written)) continue;
        FOR_EACH_ROLE (role) {
            const uniqd_array *array = job_array(job, role);
            if (array && role != written && overlap(array, output))
                return error_set(err, UNIQD_E_INVALID,
                                 "%s overlaps %s; only unique may write over its input, and then "
                                 "both must be the same view",
                                 role_name(written), role_name(role));
        }
    }
    return UNIQD_OK;
}

uint64_t job_written(const uniqd_job *job, const uniqd_result *result, enum role role) {
    const uniqd_array *array = job_array(job, role);
    return array && role_is_written(role) ? MIN(result->count, array->length) : 0;
}
