#include "proto/model/children.h"

#include <inttypes.h>
#include <stdio.h>

#include "proto/model/columns.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

#define REFUSE(...) return error_set(err, UNIQD_E_INVALID, __VA_ARGS__)

uint32_t job_children_before(const uniqd_job *job, enum role role) {
    uint32_t count = 0;
    FOR_EACH_ROLE_IN (earlier, job_roles(job) & ((1U << role) - 1))
        count += array_child_count(job_array(job, earlier));
    return count;
}

struct child_name child_name(enum role role, uint32_t index) {
    struct child_name name;
    (void)snprintf(name.text, sizeof name.text, "%s[%u]", role_name(role), index);
    return name;
}

uint64_t array_total_bytes(const uniqd_array *array) {
    uint64_t bytes = array_bytes(array);
    /* Capped, since broadcasts could add up to more than 64 bits. */
    for (uint32_t i = 0; i < array_child_count(array); i++)
        if (array->type == UNIQD_EACH || array->record->fields[i].type == UNIQD_TEXT)
            bytes = MIN(bytes + array_bytes(&array->children[i]), MAX_ARRAY_BYTES);
    return bytes;
}

const uniqd_array *job_leaf(const uniqd_job *job, enum role role, uint32_t index) {
    const uniqd_array *array = job_array(job, role);
    if (array && array_is_parent(array))
        return index < array_child_count(array) ? &array->children[index] : NULL;
    return index == NO_PARENT ? array : NULL;
}

uint32_t job_leaf_number(const uniqd_job *job, enum role role, uint32_t index) {
    uint32_t number = index == NO_PARENT ? 0 : index;
    FOR_EACH_ROLE_IN (earlier, job_roles(job) & ((1U << role) - 1)) {
        const uniqd_array *array = job_array(job, earlier);
        number += array_is_parent(array) ? array_child_count(array) : 1;
    }
    return number;
}

struct child_name leaf_name(const struct leaf *leaf) {
    if (leaf->index != NO_PARENT) return child_name(leaf->role, leaf->index);
    struct child_name name;
    (void)snprintf(name.text, sizeof name.text, "%s", role_name(leaf->role));
    return name;
}

/* Naming a child takes longer than checking it, so only one that fails is named. */
static uniqd_status validate_children(const uniqd_array *array, enum role role, uniqd_error *err) {
    for (uint32_t i = 0; i < array_child_count(array); i++) {
        if (!array->children[i].type) REFUSE("%s has no type", child_name(role, i).text);
        if (array_validate(&array->children[i], "", NULL) != UNIQD_OK)
            return array_validate(&array->children[i], child_name(role, i).text, err);
    }
    return UNIQD_OK;
}

static uniqd_status validate_each(const uniqd_array *array, enum role role, uniqd_error *err) {
    if (role > ROLE_OTHER) REFUSE("%s cannot be many arrays", role_name(role));
    if (array->length > UNIQD_MAX_ARRAYS)
        return error_set(err, UNIQD_E_LIMIT, "%s has %" PRIu64 " arrays, past the limit of %d",
                         role_name(role), array->length, UNIQD_MAX_ARRAYS);
    if (array->length && !array->children) REFUSE("%s lacks its arrays", role_name(role));
    return validate_children(array, role, err);
}

static uniqd_status validate_zip(const uniqd_array *array, enum role role, uniqd_error *err) {
    if (!array->record || !array->record->field_count)
        REFUSE("%s has children, but no fields for them", role_name(role));
    if (array->length > MAX_ARRAY_BYTES / element_size(array))
        return error_set(err, UNIQD_E_LIMIT, "%s is past the limit of 2^48 bytes", role_name(role));
    TRY(validate_children(array, role, err));
    for (uint32_t i = 0; i < array->record->field_count; i++)
        if (zip_validate_child(array, i, "", NULL) != UNIQD_OK)
            return zip_validate_child(array, i, child_name(role, i).text, err);
    return UNIQD_OK;
}

uniqd_status role_validate(const uniqd_job *job, enum role role, uniqd_error *err) {
    const uniqd_array *array = job_array(job, role);
    /* A copy is how such a child gets into the daemon's memory. */
    if (array->type == UNIQD_BITS && job->operation != UNIQD_OP_COPY)
        REFUSE("%s is bits, which only a zip's child can be", role_name(role));
    if (!array_is_parent(array)) return array_validate(array, role_name(role), err);
    TRY(array_validate_type(array, role_name(role), err));
    if (array->data || array->handle || array->named || array->stream || array->offset ||
        array->stride)
        REFUSE("%s is made of other arrays, so only they can have memory, an offset or a stride",
               role_name(role));
    return (array->type == UNIQD_EACH ? validate_each : validate_zip)(array, role, err);
}

uniqd_job job_for_child(const uniqd_job *job, uint32_t index) {
    uniqd_job one = *job;
    one.input = job->input.children[index];
    if (job->other.type) one.other = job->other.children[index];
    one.results = (uniqd_array){0};
    return one;
}

uniqd_status blame_child(uniqd_status status, uint32_t index, uniqd_error *err) {
    if (status == UNIQD_OK || !err) return status;
    const uniqd_error cause = *err;
    return error_set(err, status, "array %u: %s", index, cause.message);
}
