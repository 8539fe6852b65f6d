#include "daemon/device.h"

#include <stdlib.h>

#include "daemon/log.h"
#include "proto/util/error.h"

/* A card that is named several times stands for several, which share its memory. */
static void share_out_memory(struct devices *devices) {
    FOR_EACH_GPU (gpu, devices) {
        unsigned times = 0;
        FOR_EACH_GPU (other, devices)
            times += other->state != DEVICE_VACANT && other->backend->gpu == gpu->backend->gpu;
        devices->ledger->wholes[gpu->slot] =
            gpu->state == DEVICE_VACANT ? 0 : gpu->backend->memory_bytes / MAX(times, 1);
    }
}

void devices_note_limits(struct devices *devices) {
    const bool may_linger = limit_value(&devices->ledger->limits, LIMIT_LINGERING, 0) != 0;
    for (struct device *device = devices->all; device < devices->all + devices->count; device++) {
        __atomic_store_n(&device->backend->may_linger, may_linger, __ATOMIC_RELAXED);
        device_note_refund(device);
    }
}

/* One that is used again keeps its users' standing in the fair queue. */
static struct device *find_slot(struct devices *devices) {
    FOR_EACH_GPU (gpu, devices)
        if (gpu->state == DEVICE_VACANT) return gpu;
    struct device *device = &devices->all[devices->count];
    *device = (struct device){.slot = devices->count++, .ledger = devices->ledger};
    TAILQ_INIT(&device->waiting);
    TAILQ_INIT(&device->copies);
    TAILQ_INIT(&device->demands);
    trimmer_init(&device->trimmer, devices->wake->loop, NULL);
    return device;
}

static uniqd_status open_lanes(struct device *device, uv_async_t *wake, uniqd_error *err) {
    struct backend *backend = device->backend;
    device->lanes = calloc(backend->lanes, sizeof *device->lanes);
    if (!device->lanes) return error_set(err, UNIQD_E_NOMEM, "no memory for a device's lanes");
    for (unsigned lane = 0; lane < backend->lanes; lane = ++device->lane_count)
        TRY(lane_open(&device->lanes[lane], backend, lane, wake, err));
    return UNIQD_OK;
}

static void close_now(struct devices *devices, struct device *device) {
    struct device_parts parts = device_take_parts(device);
    device_parts_close(&parts);
    devices_vacate(devices, device);
}

uniqd_status devices_add(struct devices *devices, struct backend *backend, uniqd_error *err) {
    struct device *device = find_slot(devices);
    device->state = DEVICE_SERVING;
    device->backend = device->trimmer.backend = backend;
    device->pace = pace_of(backend);
    device->jobs_done = 0;
    if (devices->slice_bytes) backend->slice_bytes = devices->slice_bytes;
    if (backend->is_gpu) headroom_guard(&device->headroom, backend, &devices->ledger->limits);
    devices->ledger->wholes[device->slot] = backend->memory_bytes;
    share_out_memory(devices);
    devices_note_limits(devices);
    const uniqd_status status = open_lanes(device, devices->wake, err);
    if (status != UNIQD_OK) close_now(devices, device);
    else if (backend->is_gpu) log_line("gpu %u: %s", backend->gpu, backend->name);
    else log_line("cpu: %s", backend->name);
    return status;
}

uniqd_status devices_open(struct devices *devices, const struct options *options,
                          struct ledger *ledger, uv_async_t *wake, uniqd_error *err) {
    devices->ledger = ledger;
    devices->wake = wake;
    devices->slice_bytes = options->slice_bytes;
    struct backend *cpu;
    TRY(cpu_open(options->cpu, &cpu, err));
    return devices_add(devices, cpu, err);
}

struct device_parts device_take_parts(struct device *device) {
    static const struct backend_ops no_ops;
    const struct device_parts parts = {device->backend, device->lanes, device->lane_count};
    uv_timer_stop(&device->trimmer.timer);
    device->epitaph = *device->backend;
    device->epitaph.ops = &no_ops;
    device->backend = device->trimmer.backend = &device->epitaph;
    device->lanes = NULL;
    device->lane_count = 0;
    device->state = DEVICE_CLOSING;
    return parts;
}

void device_parts_close(struct device_parts *parts) {
    while (parts->lane_count) lane_close(&parts->lanes[--parts->lane_count]);
    free(parts->lanes);
    parts->backend->ops->close(parts->backend);
}

void devices_vacate(struct devices *devices, struct device *device) {
    device->state = DEVICE_VACANT;
    share_out_memory(devices);
}

void devices_close(struct devices *devices) {
    for (unsigned slot = devices->count; slot-- > 0;)
        if (devices->all[slot].state != DEVICE_VACANT) close_now(devices, &devices->all[slot]);
}

const struct device *devices_first_gpu(const struct devices *devices) {
    for (unsigned slot = 1; slot < devices->count; slot++)
        if (device_serves(&devices->all[slot])) return &devices->all[slot];
    return NULL;
}

uint64_t device_room(const struct device *device) {
    const uint64_t cap = ledger_cap(device->ledger, device->slot);
    return cap - MIN(cap, device->ledger->usage[device->slot].lasting);
}

static int64_t spare_on(const struct device *device) {
    const struct ledger *ledger = device->ledger;
    return (int64_t)(ledger_cap(ledger, device->slot) - ledger->usage[device->slot].used);
}

struct device *devices_emptiest_gpu(struct devices *devices) {
    struct device *best = NULL;
    FOR_EACH_GPU (gpu, devices)
        if (device_serves(gpu) && (!best || spare_on(gpu) > spare_on(best))) best = gpu;
    return best;
}
