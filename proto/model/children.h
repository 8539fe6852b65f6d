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

static inline bool array_is_parent(const uniqd_array *array) {
    return array->children || array->type == UNIQD_EACH;
}

/* As array_bytes(), but with all the arrays of a uniqd_each(), and a zip's bytes of text. */
uint64_t array_total_bytes(const uniqd_array *array);

/* The number of the first child in that role or, with ROLE_COUNT, how many the job has. */
uint32_t job_children_before(const uniqd_job *job, enum role role);

/* What a message calls one, such as "input[3]". */
struct child_name {
    char text[32];
};
struct child_name child_name(enum role role, uint32_t index);

/* A leaf is an array that has memory: a child, or a role's array that is no parent. */
struct leaf {
    uniqd_array *array;
    enum role role;
    uint32_t index;  /* among its parent's children, or NO_PARENT */
    uint32_t number; /* among the leaves of the roles that the loop is over */
    uint32_t siblings_left;
    unsigned roles_left;
};

#define NO_PARENT UINT32_MAX

static inline bool leaf_next(struct leaf *leaf, const uniqd_job *job) {
    leaf->number++;
    if (leaf->siblings_left) {
        leaf->siblings_left--;
        leaf->array++;
        leaf->index++;
        return true;
    }
    while (leaf->roles_left) {
        leaf->role = (enum role)__builtin_ctz(leaf->roles_left);
        leaf->roles_left &= leaf->roles_left - 1;
        leaf->array = job_field((uniqd_job *)job, leaf->role);
        leaf->index = NO_PARENT;
        if (!array_is_parent(leaf->array)) return true;
        const uint32_t count = array_child_count(leaf->array);
        if (!count) continue;
        leaf->array = (uniqd_array *)leaf->array->children;
        leaf->index = 0;
        leaf->siblings_left = count - 1;
        return true;
    }
    return false;
}

/* Over a set of roles that the job has. */
#define FOR_EACH_LEAF(name, job, roles)                                                            \
    for (struct leaf name = {.number = UINT32_MAX, .roles_left = (roles)}; leaf_next(&(name), job);)

/* The leaf with that role and index, or NULL if the job has none. */
const uniqd_array *job_leaf(const uniqd_job *job, enum role role, uint32_t index);
/* Its number in a loop over all the job's roles. */
uint32_t job_leaf_number(const uniqd_job *job, enum role role, uint32_t index);
/* It takes longer than most checks, so ask only for a message. */
struct child_name leaf_name(const struct leaf *leaf);

/* As array_validate(), for the array in a role, which may have children. */
uniqd_status role_validate(const uniqd_job *job, enum role role, uniqd_error *err);

/* For a job over many arrays: the same job on one of them, with no results. */
uniqd_job job_for_child(const uniqd_job *job, uint32_t index);
/* Passes on the status of that job, and has its message say which array failed. */
uniqd_status blame_child(uniqd_status status, uint32_t index, uniqd_error *err);
