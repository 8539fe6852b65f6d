#include "daemon/parsing.h"

#include "daemon/job.h"
#include "daemon/server.h"

static struct job *job_of(struct errand *errand) {
    return CONTAINER_OF(errand, struct job, parsing.errand);
}

static void parse(struct errand *errand) {
    struct job *job = job_of(errand);
    job->parsing.status = task_lower(&job->spec, &job->parsing.test, &job->parsing.error);
}

static void after_parse(struct errand *errand) {
    struct job *job = job_of(errand);
    struct parsing *parsing = &job->parsing;
    if (parsing->status == UNIQD_OK)
        parsing->status = job_open_task(job, parsing->test, &parsing->error);
    if (parsing->status != UNIQD_OK) job_fail(job, parsing->status, &parsing->error);
    if (job->status == UNIQD_OK) job_pin_arrays(job);
    job->phase = JOB_UNREADY;
    scheduler_update(&job_server(job)->scheduler, job);
}

void parsing_start(struct job *job) {
    job->phase = JOB_AWAITS_PARSE;
    job->parsing.errand = (struct errand){.run = parse, .done = after_parse};
    errand_start(&job->parsing.errand, job_user(job), ERRAND_PARSE);
}
