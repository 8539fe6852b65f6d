#include "daemon/sched/job_task.h"

#include "daemon/sched/placement.h"
#include "daemon/sched/source.h"
#include "kernels/expr/program.h"
#include "proto/util/error.h"

static void close_task(void *task) { task_close(task); }

void job_task_close(struct job *job) {
    sources_unbind(job);
    if (!job->scratch.user) {
        task_close(&job->task);
        return;
    }
    defer_free(job->device->loop, &job->device->allocator, close_task, &job->task,
               sizeof job->task);
    job->task = (struct task){0};
    charge_release(&job->scratch);
}

static void init_task(struct job *job, struct device *const locations[ROLE_COUNT],
                      struct predicate predicate) {
    struct backend *gpus[ROLE_COUNT] = {0};
    FOR_EACH_ROLE_IN (role, job->roles)
        gpus[role] = locations[role] ? locations[role]->backend : NULL;
    task_init(&job->task, &job->spec, gpus, predicate);
}

static uniqd_status open_and_place(struct job *job, struct predicate predicate, uniqd_error *err) {
    struct device *locations[ROLE_COUNT];
    memcpy((void *)locations, (void *)job->locations, sizeof locations);
    FOR_EACH_SOURCE (role, job) locations[role] = source_location(job, role);
    init_task(job, locations, predicate);
    if (predicate.program)
        TRY(request_charge(job->request, program_facts(predicate.program).memory_bytes,
                           "the compiled expression", err));
    return place_job(job->context->devices, job, locations, err);
}

void job_task_reset(struct job *job) {
    const struct predicate predicate = task_take_predicate(&job->task);
    job_task_close(job);
    init_task(job, job->locations, predicate);
}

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
        parsing->status = open_and_place(job, parsing->predicate, &parsing->error);
    if (parsing->status != UNIQD_OK) job_fail(job, parsing->status, &parsing->error);
    if (job->status == UNIQD_OK) job_pin_arrays(job);
    job->phase = JOB_UNREADY;
    job->context->on_change(job);
}

uniqd_status job_task_open(struct job *job, uniqd_error *err) {
    if (task_lowers_quickly(&job->spec)) {
        struct predicate predicate;
        TRY(task_lower(&job->spec, &predicate, err));
        return open_and_place(job, predicate, err);
    }
    /* It takes its place in its arrays' order now, and waits on the CPU for a device. */
    init_task(job, job->locations, (struct predicate){0});
    job_move(job, devices_cpu(job->context->devices));
    job->phase = JOB_AWAITS_PARSE;
    job->parsing.item = (struct work_item){.run = parse, .done = after_parse};
    work_start(&job->parsing.item, job->user, WORK_PARSE);
    return UNIQD_OK;
}
