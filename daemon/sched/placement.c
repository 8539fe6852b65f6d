#include "daemon/sched/placement.h"

#include <math.h>

#include "daemon/sched/host_copies.h"
#include "kernels/expr/program.h"
#include "proto/util/error.h"

static uniqd_status check_place(const struct devices *devices, uniqd_place on, uniqd_error *err) {
    if (on != UNIQD_ON_AUTO && on != UNIQD_ON_GPU && on != UNIQD_ON_CPU)
        return error_set(err, UNIQD_E_INVALID, "the daemon's places are auto, gpu and cpu");
    if (on == UNIQD_ON_GPU && !devices_first_gpu(devices))
        return error_set(err, UNIQD_E_UNAVAILABLE, "the daemon has no GPU: %s",
                         devices->no_gpu_reason.message);
    return UNIQD_OK;
}

uniqd_status place_array(struct devices *devices, uniqd_place on, uint64_t bytes,
                         struct device **out, uniqd_error *err) {
    TRY(check_place(devices, on, err));
    struct device *gpu = devices_best_gpu(devices, device_capacity);
    const bool fits = gpu && bytes < (uint64_t)device_capacity(gpu);
    *out = on == UNIQD_ON_GPU || (on == UNIQD_ON_AUTO && fits) ? gpu : devices_cpu(devices);
    return UNIQD_OK;
}

/* What the cost model is asked about a job that is to be placed. */
struct cost_query {
    struct devices *devices;
    struct job *job;
    struct work work;
};

struct estimate {
    struct device *device;
    double busy_us;
    double end_us; /* behind the device's load, with nothing left to pin or compile */
};

static enum array_access access_of(const struct job *job, const struct binding *binding,
                                   const struct device *device) {
    const bool is_gpu = device->backend->is_gpu;
    if (binding->location ? binding->location == device : !is_gpu) return ACCESS_DIRECT;
    if (binding->location && is_gpu) return ACCESS_PINNED;
    if (binding->location)
        return binding_is_read_from_host(job, binding) ? ACCESS_DIRECT : ACCESS_PAGEABLE;
    const struct buffer *buffer = binding->buffer;
    return buffer && (buffer->shared.pinned || buffer_can_pin(buffer)) ? ACCESS_PINNED
                                                                       : ACCESS_PAGEABLE;
}

/* The model knows one access for a role, so for children it is asked about each, and the answers
 * are weighted by their bytes. */
static struct cost cost_on(const struct cost_query *query, const struct device *device) {
    enum array_access access[ROLE_COUNT] = {ACCESS_DIRECT};
    double bytes[ACCESS_PAGEABLE + 1] = {0}, total = 0;
    unsigned parents = 0;
    FOR_EACH_BINDING (binding, query->job) {
        access[binding->role] = access_of(query->job, binding, device);
        if (binding->index == NO_PARENT) continue;
        parents |= 1U << binding->role;
        bytes[access[binding->role]] += (double)array_bytes(binding->array);
        total += (double)array_bytes(binding->array);
    }
    if (total == 0) return cost_of_work(&query->work, device->throughput, access);
    struct cost mean = {0};
    for (enum array_access each = ACCESS_DIRECT; each <= ACCESS_PAGEABLE; each++) {
        FOR_EACH_ROLE_IN (role, parents) access[role] = each;
        const struct cost cost = cost_of_work(&query->work, device->throughput, access);
        mean.latency_us += cost.latency_us * bytes[each] / total;
        mean.busy_us += cost.busy_us * bytes[each] / total;
    }
    return mean;
}

static struct estimate estimate_of(const struct cost_query *query, struct device *device) {
    const struct cost cost = cost_on(query, device);
    /* Jobs are time-sliced, so none waits for more than its own length of each of the others. */
    const double wait_us =
        fmin((double)device->load_us, SLICE_US + cost.busy_us * device->load_jobs);
    if (device->card && device_has_context(device)) card_watch(device->card);
    const double others_us = device_is_shared(device)
                                 ? sharing_delay_us(&device->card->sharing, cost, wait_us, now_us())
                                 : 0;
    return (struct estimate){device, cost.busy_us, wait_us + others_us + cost_us(cost)};
}

/* The GPU that holds most of what the job reads, else of what it writes, else NULL. */
static struct device *main_location(const struct cost_query *query) {
    double held[MAX_DEVICES] = {0};
    for (int written = 0; written < 2; written++) {
        struct device *best = NULL;
        FOR_EACH_BINDING (binding, query->job) {
            struct device *location = binding->location;
            if (!location || role_is_written(binding->role) != written) continue;
            held[location->slot] += binding->index == NO_PARENT
                                        ? query->work.bytes[binding->role]
                                        : (double)array_bytes(binding->array);
            if (!best || held[location->slot] > held[best->slot]) best = location;
        }
        if (best) return best;
    }
    return NULL;
}

/* Among the GPUs with a context, and among the others. Either may have no device. */
struct gpu_estimates {
    struct estimate ready, released;
};

static struct gpu_estimates best_gpu_estimates(const struct cost_query *query) {
    struct device *location = main_location(query);
    if (location) return (struct gpu_estimates){.ready = estimate_of(query, location)};
    struct gpu_estimates all = {{.end_us = INFINITY}, {.end_us = INFINITY}};
    FOR_EACH_GPU (gpu, query->devices) {
        if (!device_serves(gpu)) continue;
        const struct estimate estimate = estimate_of(query, gpu);
        struct estimate *best = device_has_context(gpu) ? &all.ready : &all.released;
        if (estimate.end_us < best->end_us) *best = estimate;
    }
    return all;
}

static bool needs_compile(struct task *task, struct backend *gpu) {
    if (!task->predicate.program || !task->length) return false;
    task->backend = gpu;
    const struct program_use use = task_program_use(task);
    const void *kernel;
    if (gpu->ops->prepare(gpu, &use, false, &kernel, NULL) != UNIQD_OK) return true;
    gpu->ops->forget(gpu, kernel);
    return false;
}

/* This job's part of what the GPU has yet to pin and compile. */
static double setup_us(const struct cost_query *query, struct backend *gpu) {
    struct job *job = query->job;
    struct reuse_history *history = &query->devices->history;
    double us = 0;
    FOR_EACH_LOCK (lock, job) {
        const struct buffer *buffer = lock->buffer;
        if (!buffer_can_pin(buffer)) continue;
        us += history_share(history, (uintptr_t)buffer, (double)buffer->bytes / PINNING_SPEED);
    }
    if (!needs_compile(&job->task, gpu)) return us;
    size_t size;
    const void *signature = program_signature(job->task.predicate.program, &size);
    return us + history_share(history, history_key(0, signature, size), COMPILE_US);
}

static bool beats_cpu(const struct task *task, struct estimate gpu, struct estimate cpu) {
    return gpu.device && gpu.end_us < cpu.end_us &&
           (!task->predicate.program || gpu.device->backend->runs_programs);
}

static struct estimate best_estimate(const struct cost_query *query) {
    struct task *task = &query->job->task;
    const uniqd_place on = task->job->on;
    if (job_required_device(query->job)) return estimate_of(query, job_required_device(query->job));
    /* A copy is made by whichever GPU it touches, so it has no choice of place. */
    const bool is_copy = task->job->operation == UNIQD_OP_COPY;
    const bool tries_gpu = is_copy ? main_location(query) != NULL : on != UNIQD_ON_CPU;
    const struct gpu_estimates gpus =
        tries_gpu ? best_gpu_estimates(query) : (struct gpu_estimates){0};
    const struct estimate gpu = gpus.ready, released = gpus.released;
    /* A context takes too long to wait for, but the next such job will gain by it. */
    const bool would_gain = released.device && released.end_us < gpu.end_us;
    if (tries_gpu && (is_copy || on == UNIQD_ON_GPU)) {
        if (would_gain) device_want_context(released.device);
        return gpu.device ? gpu : released;
    }
    const struct estimate cpu = estimate_of(query, devices_cpu(query->devices));
    if (would_gain && beats_cpu(task, released, cpu)) device_want_context(released.device);
    if (!beats_cpu(task, gpu, cpu)) return cpu;
    return gpu.end_us + setup_us(query, gpu.device->backend) < cpu.end_us ? gpu : cpu;
}

/* The loop must neither wait for a disk nor fill the holes of a memfd. */
static bool may_sample(const struct job *job) {
    if (!operation_of(&job->spec)->may_sort) return false;
    const struct binding *input = job->bindings;
    if (input->index != NO_PARENT || input->location || input->is_named) return false;
    return !input->buffer || buffer_check_holes(input->buffer, NULL) == UNIQD_OK;
}

static void set_load(struct job *job, struct device *device, uint64_t load_us) {
    unplace_job(job);
    job->device = device;
    job->load_us = load_us;
    device->load_us += load_us;
    device->load_jobs++;
    device->was_used = true;
}

void job_move(struct job *job, struct device *device) { set_load(job, device, job->load_us); }

uniqd_status place_job(struct devices *devices, struct job *job, uniqd_error *err) {
    if (job->spec.operation != UNIQD_OP_COPY) TRY(check_place(devices, job->spec.on, err));
    const struct work work = work_of(&job->task, may_sample(job));
    const struct estimate estimate = best_estimate(&(struct cost_query){devices, job, work});
    set_load(job, estimate.device, (uint64_t)estimate.busy_us);
    return UNIQD_OK;
}

void unplace_job(struct job *job) {
    if (!job->device) return;
    job->device->load_us -= job->load_us;
    job->device->load_jobs--;
}
