#include "daemon/placement.h"

#include <math.h>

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

/* NULL with no GPU. */
static struct device *roomiest_gpu(struct devices *devices) {
    struct device *best = NULL;
    FOR_EACH_GPU (gpu, devices)
        if (device_serves(gpu) && (!best || device_room(gpu) > device_room(best))) best = gpu;
    return best;
}

uniqd_status place_array(struct devices *devices, uniqd_place on, uint64_t bytes,
                         struct device **out, uniqd_error *err) {
    TRY(check_place(devices, on, err));
    struct device *gpu = roomiest_gpu(devices);
    const bool fits = gpu && bytes < device_room(gpu);
    *out = on == UNIQD_ON_GPU || (on == UNIQD_ON_AUTO && fits) ? gpu : devices_cpu(devices);
    return UNIQD_OK;
}

/* A job that is to be placed. */
struct weighing {
    struct devices *devices;
    struct job *job;
    struct device *const *homes;
    struct work work;
};

struct offer {
    struct device *device;
    double busy_us;
    double end_us; /* behind the device's load, with nothing left to pin or compile */
};

static const struct buffer *buffer_in(const struct job *job, enum role role) {
    for (const struct hold *hold = job->holds; hold < job->holds + job->hold_count; hold++)
        if (hold->buffer->data == job_array(&job->spec, role)->data) return hold->buffer;
    return NULL;
}

static enum reach reach_of(const struct weighing *weighing, enum role role,
                           const struct device *device) {
    const struct device *home = weighing->homes[role];
    const bool is_gpu = device->backend->is_gpu;
    if (!job_array(&weighing->job->spec, role) || (home ? home == device : !is_gpu))
        return IN_REACH;
    if (home) return is_gpu ? OVER_PINNED : OVER_PAGEABLE;
    const struct buffer *buffer = buffer_in(weighing->job, role);
    return buffer && (buffer->shared.pinned || buffer_can_pin(buffer)) ? OVER_PINNED
                                                                       : OVER_PAGEABLE;
}

static struct offer offer_of(const struct weighing *weighing, struct device *device) {
    enum reach reach[ROLE_COUNT] = {IN_REACH};
    FOR_EACH_ROLE_IN (role, weighing->job->roles) reach[role] = reach_of(weighing, role, device);
    const struct cost cost = cost_of_work(&weighing->work, device->pace, reach);
    /* Jobs take turns, so none waits for more than its own length of each of the others. */
    const double wait_us =
        fmin((double)device->load_us, SLICE_US + cost.busy_us * device->load_jobs);
    return (struct offer){device, cost.busy_us, wait_us + cost_us(cost)};
}

/* The GPU that holds most of what the job reads, else of what it writes, else NULL. */
static struct device *main_home(const struct weighing *weighing) {
    double held[MAX_DEVICES] = {0};
    for (int written = 0; written < 2; written++) {
        struct device *best = NULL;
        FOR_EACH_ROLE_IN (role, weighing->job->roles) {
            struct device *home = weighing->homes[role];
            if (!home || role_is_written(role) != written) continue;
            held[home->slot] += weighing->work.bytes[role];
            if (!best || held[home->slot] > held[best->slot]) best = home;
        }
        if (best) return best;
    }
    return NULL;
}

/* It has no device if there is no GPU. */
static struct offer best_gpu_offer(const struct weighing *weighing) {
    struct device *home = main_home(weighing);
    if (home) return offer_of(weighing, home);
    struct offer best = {0};
    FOR_EACH_GPU (gpu, weighing->devices) {
        if (!device_serves(gpu)) continue;
        const struct offer offer = offer_of(weighing, gpu);
        if (!best.device || offer.end_us < best.end_us) best = offer;
    }
    return best;
}

static bool needs_compile(struct task *task, struct backend *gpu) {
    if (!task->test.program || !task->length) return false;
    task->backend = gpu;
    const struct program_use use = task_program_use(task);
    const void *kernel;
    if (gpu->ops->prepare(gpu, &use, false, &kernel, NULL) != UNIQD_OK) return true;
    gpu->ops->forget(gpu, kernel);
    return false;
}

/* This job's part of what the GPU has yet to pin and compile. */
static double setup_us(const struct weighing *weighing, struct backend *gpu) {
    struct job *job = weighing->job;
    struct history *history = &weighing->devices->history;
    double us = 0;
    for (const struct hold *hold = job->holds; hold < job->holds + job->hold_count; hold++) {
        const struct buffer *buffer = hold->buffer;
        if (!buffer_can_pin(buffer)) continue;
        us += history_share(history, (uintptr_t)buffer, (double)buffer->bytes / PINNING_SPEED);
    }
    if (!needs_compile(&job->task, gpu)) return us;
    size_t size;
    const void *shape = program_shape(job->task.test.program, &size);
    return us + history_share(history, history_key(0, shape, size), COMPILE_US);
}

static struct offer best_offer(const struct weighing *weighing) {
    struct task *task = &weighing->job->task;
    const uniqd_place on = task->job->on;
    /* A copy is made by whichever GPU it touches, so it has no choice of place. */
    const bool is_copy = task->job->operation == UNIQD_OP_COPY;
    const bool tries_gpu = is_copy ? main_home(weighing) != NULL : on != UNIQD_ON_CPU;
    const struct offer gpu = tries_gpu ? best_gpu_offer(weighing) : (struct offer){0};
    if (gpu.device && (is_copy || on == UNIQD_ON_GPU)) return gpu;
    const struct offer cpu = offer_of(weighing, devices_cpu(weighing->devices));
    if (!gpu.device) return cpu;

    struct backend *backend = gpu.device->backend;
    if (gpu.end_us >= cpu.end_us || (task->test.program && !backend->runs_programs)) return cpu;
    return gpu.end_us + setup_us(weighing, backend) < cpu.end_us ? gpu : cpu;
}

/* The loop must neither wait for a disk nor fill the holes of a memfd. */
static bool may_sample(const struct job *job) {
    if (job->spec.operation != UNIQD_OP_DISTINCT) return false;
    if (job->task.operands[ROLE_INPUT].gpu || job->named_roles & ROLE_BIT(INPUT)) return false;
    const struct buffer *buffer = buffer_in(job, ROLE_INPUT);
    return !buffer || buffer_check_solid(buffer, NULL) == UNIQD_OK;
}

uniqd_status place_job(struct devices *devices, struct job *job,
                       struct device *const homes[ROLE_COUNT], uniqd_error *err) {
    if (job->spec.operation != UNIQD_OP_COPY) TRY(check_place(devices, job->spec.on, err));
    const struct work work = work_of(&job->task, may_sample(job));
    const struct offer offer = best_offer(&(struct weighing){devices, job, homes, work});
    unplace_job(job);
    job->load_us = (uint64_t)offer.busy_us;
    place_job_on(job, offer.device);
    return UNIQD_OK;
}

void place_job_on(struct job *job, struct device *device) {
    job->device = device;
    device->load_us += job->load_us;
    device->load_jobs++;
}

void unplace_job(struct job *job) {
    if (!job->device) return;
    job->device->load_us -= job->load_us;
    job->device->load_jobs--;
}
