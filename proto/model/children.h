/* Arrays that are made of other arrays: a zip of columns, and the many arrays of one job.
 *
 * Such a parent has no memory, and a child has no children. A job's children are numbered from 0,
 * role by role. */
#pragma once

#include "proto/model/job.h"

static inline bool array_is_zip(const uniqd_array *array) {
    return array->children && array->type == UNIQD_RECORD;
}

static inline uint32_t array_child_count(const uniqd_array *array) {
    if (!array->children) return 0;
    return array_is_zip(array) ? array->record->field_count : (uint32_t)array->length;
}

/* The number of the first child in that role or, with ROLE_COUNT, how many the job has. */
uint32_t job_children_before(const uniqd_job *job, enum role role);

/* What a message calls one, such as "input[3]". */
struct child_name {
    char text[32];
};
struct child_name child_name(enum role role, uint32_t index);

/* As array_validate(), for the array in a role, which may have children. */
uniqd_status role_validate(const uniqd_job *job, enum role role, uniqd_error *err);

/* For a job over many arrays: the same job on one of them, with no results. */
uniqd_job job_for_child(const uniqd_job *job, uint32_t index);
/* Passes on the status of that job, and has its message say which array failed. */
uniqd_status blame_child(uniqd_status status, uint32_t index, uniqd_error *err);
