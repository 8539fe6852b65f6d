#include "daemon/rpc/metrics_page.h"

#include <stdlib.h>

#include "proto/model/names.h"
#include "proto/util/error.h"

static const char *place_label(bool is_gpu) {
    return place_name(is_gpu ? UNIQD_ON_GPU : UNIQD_ON_CPU);
}

static void expose_one(struct exposition *out, const char *name, const char *type, const char *help,
                       uint64_t value) {
    expose_family(out, name, type, help);
    expose_number(out, NULL, value);
}

/* Jobs */

static void expose_outcomes(struct exposition *out, const char *operation, const char *place,
                            const struct job_metrics *jobs) {
    for (unsigned status = 0; status < STATUS_SLOTS; status++)
        if (status == UNIQD_OK || jobs->outcomes[status])
            expose_number(
                out, LABELS("operation", operation, "place", place, "outcome", status_name(status)),
                jobs->outcomes[status]);
}

static void expose_durations(struct exposition *out, const char *operation, const char *place,
                             const struct job_metrics *jobs) {
    if (jobs->outcomes[UNIQD_OK] || jobs->outcomes[UNIQD_E_OUTPUT_FULL])
        expose_histogram(out, LABELS("operation", operation, "place", place), &jobs->durations);
}

static void for_each_kind_of_job(struct exposition *out, const struct metrics *metrics,
                                 void (*expose)(struct exposition *, const char *, const char *,
                                                const struct job_metrics *)) {
    for (unsigned operation = OPERATION_SLOT_NONE + 1; operation < OPERATION_SLOTS; operation++)
        for (unsigned on_gpu = 0; on_gpu < 2; on_gpu++)
            expose(out, operation_name(operation), place_label(on_gpu),
                   &metrics->jobs[operation][on_gpu]);
}

static void expose_work(struct exposition *out, const struct metrics *metrics) {
    expose_family(out, "jobs_total", "counter", "Jobs that were admitted and have ended.");
    for_each_kind_of_job(out, metrics, expose_outcomes);
    expose_family(out, "job_duration_seconds", "histogram", "From admission to the answer.");
    for_each_kind_of_job(out, metrics, expose_durations);
    expose_family(out, "refusals_total", "counter", "Requests that were refused on arrival.");
    for (unsigned status = UNIQD_OK + 1; status < STATUS_SLOTS; status++)
        expose_number(out, LABELS("reason", status_name(status)), metrics->refusals[status]);
    expose_family(out, "compile_duration_seconds", "histogram",
                  "Waits of jobs for a predicate to be compiled for a GPU.");
    expose_histogram(out, NULL, &metrics->compiles);
}

/* Devices */

static uint64_t jobs_placed(const struct device *device) { return device->load_jobs; }
static uint64_t executors(const struct device *device) { return device->executor_count; }
static uint64_t busy_executors(const struct device *device) { return device->busy_executors; }
static uint64_t is_open(const struct device *device) { return device_has_context(device); }
static uint64_t is_shared(const struct device *device) { return device_is_shared(device); }
static uint64_t cache_bytes(const struct device *device) { return device->copy_bytes; }
static uint64_t cache_uses(const struct device *device) { return device->copy_uses; }
static uint64_t cache_loads(const struct device *device) { return device->copy_loads; }
static uint64_t cache_evictions(const struct device *device) { return device->copy_evictions; }

static uint64_t memory_used(const struct device *device) {
    return device->accounting->usage[device->slot].used;
}

static uint64_t memory_limit(const struct device *device) {
    return accounting_cap(device->accounting, device->slot);
}

static const struct device_metric {
    const char *name, *type, *help;
    uint64_t (*value)(const struct device *device);
} device_metrics[] = {
    {"device_jobs", "gauge", "Jobs that wait for the device or run on it.", jobs_placed},
    {"device_lanes", "gauge", "Steps that it can run at once.", executors},
    {"device_busy_lanes", "gauge", "Steps that it is running.", busy_executors},
    {"device_open", "gauge", "0 while an idle GPU has given its context back.", is_open},
    {"device_shared", "gauge", "1 while other programs are busy on the GPU.", is_shared},
    {"memory_used_bytes", "gauge", "Held by arrays, jobs and the cache.", memory_used},
    {"memory_limit_bytes", "gauge", "The most that the daemon may hold.", memory_limit},
    {"cache_bytes", "gauge", "Held by cached copies and hash tables.", cache_bytes},
    {"cache_reads_total", "counter", "Times that a job has used such a copy.", cache_uses},
    {"cache_loads_total", "counter", "Copies that had to be loaded.", cache_loads},
    {"cache_evictions_total", "counter", "Copies that were dropped.", cache_evictions},
};

/* With no metric, the device's name. */
static void expose_each_device(struct exposition *out, struct devices *devices,
                               const struct device_metric *metric) {
    FOR_EACH_DEVICE (device, devices) {
        if (device->state == DEVICE_VACANT || device->state == DEVICE_CLOSING) continue;
        char label[16] = "cpu";
        if (device->backend->is_gpu) snprintf(label, sizeof label, "gpu%u", device->backend->gpu);
        if (metric) expose_number(out, LABELS("device", label), metric->value(device));
        else expose_number(out, LABELS("device", label, "name", device->backend->name), 1);
    }
}

static void expose_devices(struct exposition *out, struct devices *devices) {
    expose_family(out, "device_info", "gauge", "The devices in use.");
    expose_each_device(out, devices, NULL);
    for (size_t i = 0; i < COUNT_OF(device_metrics); i++) {
        const struct device_metric *metric = &device_metrics[i];
        expose_family(out, metric->name, metric->type, metric->help);
        expose_each_device(out, devices, metric);
    }
}

/* The whole */

static const struct {
    enum account account;
    const char *name, *limit_name, *help;
} resources[] = {
    {ACCOUNT_PINNED, "pinned_bytes", "pinned_limit_bytes", "Host memory that is pinned."},
    {ACCOUNT_DISK, "disk_bytes", "disk_limit_bytes", "Disk that named arrays take."},
    {ACCOUNT_NAMES, "named_arrays", "named_arrays_limit", "Named arrays."},
    {ACCOUNT_HANDLES, "handles", "handles_limit", "Shared and resident arrays."},
    {ACCOUNT_JOBS, "requests", "requests_limit", "Jobs and other work that await a reply."},
    {ACCOUNT_CONNECTIONS, "connections", "connections_limit", "Connections that have a user."},
};

static void expose_resources(struct exposition *out, const struct services *services) {
    const struct accounting *accounting = &services->users.accounting;
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        const enum account account = resources[i].account;
        expose_one(out, resources[i].name, "gauge", resources[i].help,
                   accounting->usage[account].used);
        expose_one(out, resources[i].limit_name, "gauge", "The limit for all users together.",
                   accounting_cap(accounting, account));
    }
    expose_one(out, "connections_opened_total", "counter", "Connections of every kind.",
               services->metrics.connections_opened);
    expose_one(out, "connections_dropped_total", "counter",
               "TCP connections that were closed for want of a good token.",
               services->metrics.preauth_dropped);
}

uniqd_status metrics_page(struct services *services, struct iovec *out, uniqd_error *err) {
    char *text = NULL;
    size_t size;
    struct exposition page = {.file = open_memstream(&text, &size)};
    if (!page.file) return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for metrics");
    expose_family(&page, "build_info", "gauge", "The daemon's version.");
    expose_number(&page, LABELS("version", UNIQD_VERSION), 1);
    expose_family(&page, "uptime_seconds", "gauge", "Since the daemon started.");
    expose_seconds(&page, NULL, now_us() - services->started_us);
    expose_work(&page, &services->metrics);
    expose_devices(&page, &services->devices);
    expose_resources(&page, services);
    const bool has_failed = ferror(page.file);
    if (fclose(page.file) != 0 || has_failed || !text) {
        free(text);
        return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for metrics");
    }
    *out = (struct iovec){text, size};
    return UNIQD_OK;
}

uniqd_status metrics_reply(struct request *request, uniqd_error *err) {
    const struct connection *connection = request->connection;
    struct iovec page;
    TRY(metrics_page(services_of(connection), &page, err));
    const bool fits = page.iov_len <= connection->transport->max_payload;
    if (fits) request_reply(request, UNIQD_OK, NULL, &(Uniqd__Reply)UNIQD__REPLY__INIT, &page, 1);
    free(page.iov_base);
    if (fits) return UNIQD_OK;
    return error_set(err, UNIQD_E_LIMIT, "the metrics take %zu bytes; ask on ipc://", page.iov_len);
}
