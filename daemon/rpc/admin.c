#include "daemon/rpc/admin.h"

#include <inttypes.h>
#include <unistd.h>

#include "proto/util/error.h"

static Uniqd__Place place_of(const struct device *device) {
    return device->backend->is_gpu ? UNIQD__PLACE__GPU : UNIQD__PLACE__CPU;
}

static Uniqd__Device *describe_device(const struct device *device, Uniqd__Device *out) {
    const struct accounting *accounting = device->accounting;
    *out = (Uniqd__Device)UNIQD__DEVICE__INIT;
    out->place = place_of(device);
    out->gpu = device->backend->gpu;
    out->name = device->backend->name;
    out->lanes = device->executor_count;
    out->memory_used = accounting->usage[device->slot].used;
    out->memory_limit = accounting_cap(accounting, device->slot);
    out->memory_cached = device->copy_bytes;
    if (!device->backend->is_gpu) out->memory_pinned = accounting->usage[ACCOUNT_PINNED].used;
    out->jobs_done = device->jobs_done;
    out->jobs_queued = device->load_jobs;
    out->is_released = !device_has_context(device);
    out->is_shared = device_is_shared(device);
    return out;
}

static const enum account accounts[UNIQD_RESOURCE_COUNT] = {
    [UNIQD_RESOURCE_GPU_BYTES] = ACCOUNT_FIRST_GPU,
    [UNIQD_RESOURCE_PINNED_BYTES] = ACCOUNT_PINNED,
    [UNIQD_RESOURCE_HOST_BYTES] = ACCOUNT_HOST,
    [UNIQD_RESOURCE_DISK_BYTES] = ACCOUNT_DISK,
    [UNIQD_RESOURCE_CONNECTIONS] = ACCOUNT_CONNECTIONS,
    [UNIQD_RESOURCE_JOBS] = ACCOUNT_JOBS,
    [UNIQD_RESOURCE_NAMES] = ACCOUNT_NAMES,
};

struct usage_message {
    Uniqd__Usage usage;
    uint64_t used[UNIQD_RESOURCE_COUNT], limit[UNIQD_RESOURCE_COUNT];
};

static Uniqd__Usage *start_usage(struct usage_message *out) {
    *out = (struct usage_message){.usage = UNIQD__USAGE__INIT};
    out->usage.n_used = UNIQD_RESOURCE_COUNT;
    out->usage.used = out->used;
    out->usage.limit = out->limit;
    return &out->usage;
}

static void add_usage(Uniqd__Usage *sum, const struct user *user, unsigned gpu_count) {
    for (unsigned resource = 0; resource < UNIQD_RESOURCE_COUNT; resource++) {
        const enum account first = accounts[resource];
        const enum account end = first + (first == ACCOUNT_FIRST_GPU ? gpu_count : 1);
        for (enum account account = first; account < end; account++) {
            /* A slot whose GPU was taken back. */
            if (first == ACCOUNT_FIRST_GPU && !user->users->accounting.totals[account]) continue;
            sum->used[resource] += user->usage[account].used;
            sum->limit[resource] += user_quota(user, account);
        }
    }
}

static Uniqd__Usage *describe_user(const struct user *user, unsigned gpu_count,
                                   struct usage_message *out) {
    add_usage(start_usage(out), user, gpu_count);
    out->usage.uid = user->uid;
    out->usage.n_limit = UNIQD_RESOURCE_COUNT;
    return &out->usage;
}

void admin_report(struct request *request) {
    struct services *services = services_of(request->connection);
    const struct user *asker = request->connection->user, *user;
    const unsigned gpu_count = services->devices.count - 1;
    Uniqd__Device devices[MAX_DEVICES], *listed[MAX_DEVICES];
    Uniqd__Report report = UNIQD__REPORT__INIT;
    for (unsigned i = 0; i < services->devices.count; i++)
        if (services->devices.all[i].state != DEVICE_VACANT)
            listed[report.n_devices++] = describe_device(&services->devices.all[i], &devices[i]);
    report.version = UNIQD_VERSION;
    report.pid = (uint32_t)getpid();
    report.uptime_s = (now_us() - services->started_us) / 1000000;
    report.connections = services->connections.count;
    report.arrays = services->users.accounting.usage[ACCOUNT_HANDLES].used;
    report.jobs_active = services->scheduler.jobs.counts.all;
    if (!devices_first_gpu(&services->devices))
        report.no_gpu_reason = services->devices.no_gpu_reason.message;
    report.devices = listed;

    struct usage_message usages[REPORTED_USERS], others;
    Uniqd__Usage *users[REPORTED_USERS] = {describe_user(asker, gpu_count, usages)};
    report.users = users;
    report.n_users = 1;
    report.others = start_usage(&others);
    LIST_FOREACH (user, &services->users.all, link) {
        if (user == asker) continue;
        if (viewer_oversees(connection_viewer(request->connection), user->uid) &&
            report.n_users < REPORTED_USERS) {
            users[report.n_users] = describe_user(user, gpu_count, &usages[report.n_users]);
            report.n_users++;
        } else {
            add_usage(report.others, user, gpu_count);
        }
    }
    REQUEST_REPLY(request, REPORT, report, &report);
}

static Uniqd__JobEntry *describe_job(const struct job *job, Uniqd__JobEntry *out) {
    *out = (Uniqd__JobEntry)UNIQD__JOB_ENTRY__INIT;
    out->id = job->id;
    out->operation = (Uniqd__Operation)job->spec.operation;
    out->uid = job->user->uid;
    out->pid = (uint32_t)job->request->connection->pid;
    out->place = place_of(job->device);
    out->gpu = job->device->backend->gpu;
    out->state = (Uniqd__JobState)job_state(job);
    out->age_us = now_us() - job->arrived_us;
    out->done = task_progress(&job->task);
    out->total = job->task.length;
    return out;
}

void admin_list_jobs(struct request *request, uint64_t after_id) {
    Uniqd__JobEntry entries[JOBS_PAGE], *listed[JOBS_PAGE];
    Uniqd__Jobs jobs = UNIQD__JOBS__INIT;
    jobs.entries = listed;
    const struct viewer asker = connection_viewer(request->connection);
    for (const struct job *job;
         after_id < UINT64_MAX && (job = job_table_seek(asker, after_id + 1)); after_id = job->id) {
        jobs.more = jobs.n_entries == JOBS_PAGE;
        if (jobs.more) break;
        listed[jobs.n_entries] = describe_job(job, &entries[jobs.n_entries]);
        jobs.n_entries++;
    }
    if (!asker.is_root) {
        const struct job_counts *counts = &services_of(request->connection)->scheduler.jobs.counts;
        jobs.other_jobs = counts->all - asker.user->job_counts.all;
        jobs.other_running = counts->running - asker.user->job_counts.running;
    }
    REQUEST_REPLY(request, JOBS, jobs, &jobs);
}

uniqd_status admin_cancel(struct request *request, uint64_t id, uniqd_error *err) {
    const struct viewer asker = connection_viewer(request->connection);
    struct job *job = job_table_seek(asker, id);
    if (!job || job->id != id)
        return error_set(err, UNIQD_E_NOT_FOUND,
                         "there is no job %" PRIu64 ": it has ended, or it is not yours", id);
    job_cancel_for(job, request, asker.is_root ? ABORT_IN_PLACE : SPARE_IN_PLACE,
                   job->user == asker.user ? "its user asked" : "root asked");
    return UNIQD_OK;
}
