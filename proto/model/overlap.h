/* Outputs that lie over a job's other arrays, which only one in place may. */
#pragma once

#include "proto/model/children.h"

/* The input that an output may be written over. */
enum role role_source(enum role role);

/* Refuses an output that overlaps another array, unless it is in place. This and
 * the next two go by handle, data and offset, so each array must have a handle,
 * data or a name. present is the job's roles. A zip is in place if any column is. */
uniqd_status job_check_overlap(const uniqd_job *job, unsigned present, uniqd_error *err);
bool role_is_in_place(const uniqd_job *job, enum role role);
bool job_is_in_place(const uniqd_job *job);
/* Whether it changes what it reads, so that its result cannot be had by running it again. */
bool job_is_irreversible(const uniqd_job *job);

/* Whether it is an output, and the same view as its source's leaf of that index. */
bool leaf_is_in_place(const uniqd_job *job, const struct leaf *leaf);
