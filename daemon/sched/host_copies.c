#include "daemon/sched/host_copies.h"

#include "daemon/memory/host_copy.h"
#include "daemon/sched/bindings.h"

bool binding_is_read_from_host(const struct job *job, const struct binding *binding) {
    /* The CPU always reads a named array's file, but that may have left the page cache. */
    if (binding->is_named) return device_is_shared(binding->location);
    return !job->locks[binding->lock].ticket.writes && host_copy_serves(binding->buffer);
}

uniqd_status host_copies_bind(struct job *job) {
    if (job->device->backend->is_gpu) return UNIQD_OK;
    for (; job->host_copies_bound < job->binding_count; job->host_copies_bound++) {
        struct binding *binding = &job->bindings[job->host_copies_bound];
        if (!binding->location || binding->is_named) continue;
        struct buffer_lock *lock = &job->locks[binding->lock];
        if (lock->ticket.writes) continue;
        if (!lock->has_asked_for_copy) host_copy_load(lock->buffer);
        lock->has_asked_for_copy = true;
        struct copy *copy = lock->buffer->host_copy;
        if (copy && !lock->host_copy) {
            if (copy->is_loading) return job_await_load(job, copy);
            lock->host_copy = copy_use(copy);
        }
        if (!lock->host_copy) continue;
        binding->location = NULL;
        binding->array->data = lock->host_copy->data;
        binding_publish(job, binding);
    }
    return UNIQD_OK;
}

void host_copies_release(struct job *job) {
    FOR_EACH_LOCK (lock, job) {
        if (lock->ticket.writes) host_copy_drop(lock->buffer);
        if (lock->host_copy) copy_end_use(lock->host_copy);
    }
}
