#include "daemon/sched/bindings.h"

#include <inttypes.h>

#include "proto/util/error.h"

enum { PLAN_BYTES_PER_CHILD = 256 }; /* what the task keeps in host memory, or somewhat more */

static uniqd_status allocate_lists(struct job *job, uniqd_error *err) {
    const size_t count = ROLE_COUNT + (size_t)job->parts.child_count;
    const size_t bytes = count * (sizeof *job->bindings + sizeof *job->locks +
                                  sizeof *job->sources + sizeof(struct backend *));
    TRY(request_charge(job->request, bytes + count * PLAN_BYTES_PER_CHILD, "the job's children",
                       err));
    void *memory;
    TRY(allocations_add(&job->parts.allocations, bytes, &memory, err));
    job->bindings = memory;
    job->locks = (struct buffer_lock *)(job->bindings + count);
    job->sources = (struct named_source *)(job->locks + count);
    job->child_gpus = (struct backend **)(job->sources + count);
    return UNIQD_OK;
}

uniqd_status bindings_list(struct job *job, uniqd_error *err) {
    if (job->parts.child_count) TRY(allocate_lists(job, err));
    uint32_t child = 0;
    FOR_EACH_LEAF (leaf, &job->spec, job->roles) {
        job->bindings[job->binding_count++] =
            (struct binding){leaf.array, leaf.role, leaf.index, .child = child};
        child += leaf.index != NO_PARENT;
    }
    return UNIQD_OK;
}

struct child_name binding_name(const struct binding *binding) {
    return leaf_name(&(struct leaf){.role = binding->role, .index = binding->index});
}

uniqd_status binding_check_range(const struct binding *binding, uint64_t available,
                                 const char *where, uniqd_error *err) {
    const uniqd_array *array = binding->array;
    if (array_fits(array, available)) return UNIQD_OK;
    const struct span span = array_span(array);
    return error_set(err, UNIQD_E_INVALID,
                     "%s is out of range: it needs %" PRIu64 " bytes from offset %" PRId64
                     ", but %s has %" PRIu64,
                     binding_name(binding).text, (uint64_t)(span.high - span.low),
                     (int64_t)array->offset + span.low, where, available);
}

void binding_lock(struct job *job, struct binding *binding, struct buffer *buffer, bool writes) {
    if (buffer->lock_index >= job->lock_count || job->locks[buffer->lock_index].buffer != buffer) {
        buffer->lock_index = job->lock_count++;
        job->locks[buffer->lock_index] =
            (struct buffer_lock){buffer_ref(buffer), .spoil_count = buffer->spoil_count};
    }
    job->locks[buffer->lock_index].ticket.writes |= writes;
    binding->buffer = buffer;
    binding->lock = buffer->lock_index;
    if (buffer->location->backend->is_gpu) binding->location = buffer->location;
}
