/* A job on the CPU reads host copies in place of arrays on a GPU; see memory/host_copy.h. */
#pragma once

#include "daemon/sched/job.h"

/* For placing the job: whether the CPU would read this array of a GPU's from host memory. */
bool binding_is_read_from_host(const struct job *job, const struct binding *binding);

/* For a job that has its locks. It gives UNIQD_E_AGAIN once it has set the job waiting, and is then
 * called again. */
uniqd_status host_copies_bind(struct job *job);

/* Before the job's locks are released, however it has ended. */
void host_copies_release(struct job *job);
