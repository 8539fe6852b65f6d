#include "proto/model/overlap.h"

#include "proto/util/base.h"
#include "proto/util/error.h"

static int64_t start_of(const uniqd_array *array) {
    return (int64_t)((uintptr_t)array->data + array->offset);
}

static bool overlap(const uniqd_array *a, const uniqd_array *b) {
    const struct span in_a = array_span(a), in_b = array_span(b);
    if (a->named || b->named) return false; /* nothing writes one */
    return a->handle == b->handle && MAX(start_of(a) + in_a.low, start_of(b) + in_b.low) <
                                         MIN(start_of(a) + in_a.high, start_of(b) + in_b.high);
}

enum role role_source(enum role role) { return role == ROLE_CARRIED ? ROLE_CARRY : ROLE_INPUT; }

static bool may_be_in_place(const uniqd_job *job, enum role role) {
    return operation_of(job)->selects && (role == ROLE_OUTPUT || role == ROLE_CARRIED);
}

bool leaf_is_in_place(const uniqd_job *job, const struct leaf *leaf) {
    if (!may_be_in_place(job, leaf->role)) return false;
    const uniqd_array *to = leaf->array,
                      *from = job_leaf(job, role_source(leaf->role), leaf->index);
    return from && !from->named && to->handle == from->handle && start_of(to) == start_of(from) &&
           to->length == from->length && element_size(to) == element_size(from) &&
           array_is_packed(from);
}

bool role_is_in_place(const uniqd_job *job, enum role role) {
    if (!may_be_in_place(job, role) || !job_array(job, role)) return false;
    FOR_EACH_LEAF (leaf, job, 1U << role)
        if (leaf_is_in_place(job, &leaf)) return true;
    return false;
}

bool job_is_in_place(const uniqd_job *job) {
    return role_is_in_place(job, ROLE_OUTPUT) || role_is_in_place(job, ROLE_CARRIED);
}

bool job_is_irreversible(const uniqd_job *job) {
    return job->operation == UNIQD_OP_ADD || job_is_in_place(job);
}

uniqd_status job_check_overlap(const uniqd_job *job, unsigned present, uniqd_error *err) {
    FOR_EACH_LEAF (written, job, present & WRITTEN_ROLES) {
        FOR_EACH_LEAF (leaf, job, present) {
            const bool has_same_index = leaf.index == written.index;
            if (leaf.role == written.role && has_same_index) continue;
            if (!overlap(leaf.array, written.array)) continue;
            if (leaf.role == role_source(written.role) && has_same_index &&
                leaf_is_in_place(job, &written))
                continue;
            return error_set(err, UNIQD_E_INVALID,
                             "%s overlaps %s; only unique and select may write over what they "
                             "read, and then both must be the same view",
                             leaf_name(&written).text, leaf_name(&leaf).text);
        }
    }
    return UNIQD_OK;
}
