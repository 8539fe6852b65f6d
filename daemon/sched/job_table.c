#include "daemon/sched/job_table.h"

static int compare_ids(const struct job *a, const struct job *b) {
    return COMPARE_NUMBERS(a->id, b->id);
}

static int compare_deadlines(const struct job *a, const struct job *b) {
    return a->deadline_us != b->deadline_us ? COMPARE_NUMBERS(a->deadline_us, b->deadline_us)
                                            : compare_ids(a, b);
}

TREE_FUNCTIONS(jobs_by_id, job, by_id, compare_ids)
TREE_FUNCTIONS(jobs_by_deadline, job, by_deadline, compare_deadlines)

void job_table_init(struct job_table *table) { TAILQ_INIT(&table->all); }

void job_table_add(struct job_table *table, struct job *job) {
    job->id = ++table->last_id;
    job->deadline_us = deadline_after(job->spec.timeout_us);
    TAILQ_INSERT_TAIL(&table->all, job, in_table);
    RB_INSERT(jobs_by_id, &job->user->jobs, job);
    if (job->deadline_us != NO_DEADLINE) RB_INSERT(jobs_by_deadline, &table->by_deadline, job);
    table->counts.all++;
    job->user->job_counts.all++;
}

static void count_as_running(struct job_table *table, struct job *job, bool is_running) {
    const int change = is_running - job->counts_as_running;
    job->counts_as_running = is_running;
    table->counts.running += (uint64_t)change;
    job->user->job_counts.running += (uint64_t)change;
}

void job_table_recount(struct job_table *table, struct job *job) {
    count_as_running(table, job, job_state(job) == UNIQD_JOB_RUNNING);
}

void job_table_remove(struct job_table *table, struct job *job) {
    count_as_running(table, job, false);
    job_table_clear_deadline(table, job);
    TAILQ_REMOVE(&table->all, job, in_table);
    RB_REMOVE(jobs_by_id, &job->user->jobs, job);
    table->counts.all--;
    job->user->job_counts.all--;
}

struct job *job_table_seek(struct viewer viewer, uint64_t id) {
    struct job key, *first = NULL;
    key.id = id;
    struct user *user;
    LIST_FOREACH (user, &viewer.user->users->all, link) {
        if (!viewer_oversees(viewer, user->uid)) continue;
        struct job *found = RB_NFIND(jobs_by_id, &user->jobs, &key);
        if (found && (!first || found->id < first->id)) first = found;
    }
    return first;
}

struct job *job_table_next_due(struct job_table *table) {
    return RB_MIN(jobs_by_deadline, &table->by_deadline);
}

void job_table_clear_deadline(struct job_table *table, struct job *job) {
    if (job->deadline_us != NO_DEADLINE) RB_REMOVE(jobs_by_deadline, &table->by_deadline, job);
    job->deadline_us = NO_DEADLINE;
}
