/* A job's named inputs: found at its arrival, then read from a GPU's copy or from their file. */
#pragma once

#include "daemon/sched/job.h"

/* For an array with a name, or a handle with this view. */
uniqd_status source_find(struct job *job, struct binding *binding, const struct member_view *view,
                         uniqd_error *err);
/* For placing the job: gives each the location of a copy that it could read. */
void sources_locate(struct job *job);

/* These two give UNIQD_E_AGAIN once they have set the job waiting, and are then called again. */

/* Opens the files, and verifies the parts that the job reads. */
uniqd_status sources_read(struct job *job, uniqd_error *err);
/* Points the job's task at copies or files. */
uniqd_status sources_bind(struct job *job);

void sources_unbind(struct job *job);
/* Whether what the job has read from files is valid. */
uniqd_status sources_check(struct job *job, uniqd_error *err);
