#include "daemon/placement.h"

#include "proto/error.h"

static uniqd_status check_place(const struct devices *devices, uniqd_place on, uniqd_error *err) {
    if (on != UNIQD_ON_AUTO && on != UNIQD_ON_GPU && on != UNIQD_ON_CPU)
        return error_set(err, UNIQD_E_INVALID, "the daemon's places are auto, gpu and cpu");
    if (on == UNIQD_ON_GPU && devices->count == 1)
        return error_set(err, UNIQD_E_UNAVAILABLE, "the daemon has no GPU: %s",
                         devices->no_gpu_reason.message);
    return UNIQD_OK;
}

static uint64_t room_on(const struct device *device) {
    return device->memory_limit - device->memory_used;
}

static uint64_t free_lanes_on(const struct device *device) {
    return device->lane_count - device->busy_lanes;
}

/* NULL with no GPU. */
static struct device *gpu_with_most(struct devices *devices,
                                    uint64_t (*measure)(const struct device *)) {
    struct device *best = NULL;
    for (struct device *gpu = devices->all + 1; gpu < devices->all + devices->count; gpu++)
        if (!best || measure(gpu) > measure(best)) best = gpu;
    return best;
}

uniqd_status place_array(struct devices *devices, uniqd_place on, uint64_t bytes,
                         struct device **out, uniqd_error *err) {
    TRY(check_place(devices, on, err));
    struct device *gpu = gpu_with_most(devices, room_on);
    const bool fits = gpu && bytes < room_on(gpu);
    *out = on == UNIQD_ON_GPU || (on == UNIQD_ON_AUTO && fits) ? gpu : devices_cpu(devices);
    return UNIQD_OK;
}

static struct device *first_home(struct device *const homes[ROLE_COUNT], bool written) {
    FOR_EACH_ROLE (role)
        if (homes[role] && role_is_written(role) == written) return homes[role];
    return NULL;
}

uniqd_status place_job(struct devices *devices, const struct task *task,
                       struct device *const homes[ROLE_COUNT], struct device **out,
                       uniqd_error *err) {
    const uniqd_job *job = task->job;
    /* A copy is made by whichever GPU it touches, so it has no choice of place. */
    const bool is_copy = job->operation == UNIQD_OP_COPY;
    if (!is_copy) TRY(check_place(devices, job->on, err));
    const uniqd_place on = is_copy ? UNIQD_ON_AUTO : job->on;

    /* A few cores scan host memory as fast as PCIe moves it, so auto follows the inputs. */
    struct device *gpu = on == UNIQD_ON_CPU ? NULL : first_home(homes, false);
    if (!gpu && (is_copy || on == UNIQD_ON_GPU)) gpu = first_home(homes, true);
    if (!gpu && on == UNIQD_ON_GPU) gpu = gpu_with_most(devices, free_lanes_on);
    if (gpu && on == UNIQD_ON_AUTO && task->test.program && !gpu->backend->runs_programs)
        gpu = NULL;
    *out = gpu ? gpu : devices_cpu(devices);
    return UNIQD_OK;
}
