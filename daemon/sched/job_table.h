/* Every job in the daemon, indexed so that no request has to walk them all. */
#pragma once

#include "daemon/sched/job.h"

struct job_table {
    struct job_queue all;
    RB_HEAD(jobs_by_deadline, job) by_deadline; /* those that have one */
    struct job_counts counts;
    uint64_t last_id;
};

void job_table_init(struct job_table *table);
/* Gives the job its id and its deadline. */
void job_table_add(struct job_table *table, struct job *job);
void job_table_remove(struct job_table *table, struct job *job);
/* For when job_state() may have changed. */
void job_table_recount(struct job_table *table, struct job *job);

/* The job with the lowest id from this one on that the user may see, or NULL. */
struct job *job_table_seek(struct viewer viewer, uint64_t id);

/* The job whose deadline is first, or NULL. */
struct job *job_table_next_due(struct job_table *table);
void job_table_clear_deadline(struct job_table *table, struct job *job);
