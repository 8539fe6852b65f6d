/* What the library asks of a job's leaves, and copies of a job whose leaves it may rewrite. */
#pragma once

#include <string.h>

#include "proto/model/children.h"

/* Whether any leaf in those roles, which the job has, passes the test. */
static inline bool job_has_leaf(const uniqd_job *job, unsigned roles,
                                bool (*test)(const uniqd_array *array)) {
    FOR_EACH_LEAF (leaf, job, roles)
        if (test(leaf.array)) return true;
    return false;
}

static inline bool is_on_device(const uniqd_array *array) { return array->stream; }

/* Copies all the job's children, and points it to the copies. roles are its own. */
static inline void job_move_children(uniqd_job *job, unsigned roles, uniqd_array *to) {
    FOR_EACH_ROLE_IN (role, roles) {
        uniqd_array *parent = job_field(job, role);
        const uint32_t count = array_child_count(parent);
        if (!count) continue;
        parent->children = memcpy(to, parent->children, count * sizeof *to);
        to += count;
    }
}

struct leaf_counts {
    uint32_t leaves, children;
};

static inline struct leaf_counts job_count_leaves(const uniqd_job *job, unsigned roles) {
    struct leaf_counts counts = {0};
    FOR_EACH_ROLE_IN (role, roles) {
        const uniqd_array *array = job_field((uniqd_job *)job, role);
        counts.children += array_child_count(array);
        counts.leaves += !array_is_parent(array);
    }
    counts.leaves += counts.children;
    return counts;
}
