/* A job's leaves as one list, whether they are its roles' arrays or their children. */
#pragma once

#include "daemon/sched/job.h"

/* For a valid job. The bindings have no memory yet. It charges for what children take. */
uniqd_status bindings_list(struct job *job, uniqd_error *err);

/* What a message calls it. */
struct child_name binding_name(const struct binding *binding);
/* where names the memory that the array's offset counts into. */
uniqd_status binding_check_range(const struct binding *binding, uint64_t available,
                                 const char *where, uniqd_error *err);

/* Adds the buffer to those that the job locks. Do so for all its bindings before another job's. */
void binding_lock(struct job *job, struct binding *binding, struct buffer *buffer, bool writes);

/* Tells the job's task of the array's present data and location. */
static inline void binding_publish(struct job *job, const struct binding *binding) {
    struct backend *gpu = binding->location ? binding->location->backend : NULL;
    if (binding->index == NO_PARENT)
        job->task.operands[binding->role] = operand_of(binding->array, gpu);
    else job->child_gpus[binding->child] = gpu;
}
