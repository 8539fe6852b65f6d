#include "daemon/sched/parsing.h"

#include "daemon/sched/job.h"
#include "daemon/server.h"

static struct job *job_of(struct work_item *item) {
    return CONTAINER_OF(item, struct job, parsing.item);
}

static void parse(struct work_item *item) {
    struct job *job = job_of(item);
    job->parsing.status = task_lower(&job->spec, &job->parsing.predicate, &job->parsing.error);
}

static void after_parse(struct work_item *item) {
    struct job *job = job_of(item);
    struct parsing *parsing = &job->parsing;
    if (parsing->status == UNIQD_OK)
        parsing->status = job_open_task(job, parsing->predicate, &parsing->error);
    if (parsing->status != UNIQD_OK) job_fail(job, parsing->status, &parsing->error);
    if (job->status == UNIQD_OK) job_pin_arrays(job);
    job->phase = JOB_UNREADY;
    scheduler_update(&job_server(job)->scheduler, job);
}

void parsing_start(struct job *job) {
    job->phase = JOB_AWAITS_PARSE;
    job->parsing.item = (struct work_item){.run = parse, .done = after_parse};
    work_start(&job->parsing.item, job_user(job), WORK_PARSE);
}
