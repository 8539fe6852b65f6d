#include "daemon/device/device.h"

#include <stdlib.h>

#include "daemon/util/log.h"
#include "proto/util/error.h"

/* A GPU that is named several times stands for several, which share its memory. */
static void divide_memory(struct devices *devices) {
    FOR_EACH_GPU (gpu, devices) {
        unsigned times = 0;
        FOR_EACH_GPU (other, devices)
            times += other->state != DEVICE_VACANT && other->backend->gpu == gpu->backend->gpu;
        devices->accounting->totals[gpu->slot] =
            gpu->state == DEVICE_VACANT ? 0 : gpu->backend->memory_bytes / MAX(times, 1);
    }
}

void devices_note_limits(struct devices *devices) {
    FOR_EACH_DEVICE (device, devices) device_note_refund(device);
}

/* One that is used again keeps its users' standing in the fair queue. */
static struct device *find_slot(struct devices *devices) {
    FOR_EACH_GPU (gpu, devices)
        if (gpu->state == DEVICE_VACANT) return gpu;
    struct device *device = &devices->all[devices->count];
    *device = (struct device){
        .devices = devices, .slot = devices->count++, .accounting = devices->accounting};
    TAILQ_INIT(&device->context_waiters);
    device->loop = devices->wake->loop;
    TAILQ_INIT(&device->copies);
    TAILQ_INIT(&device->memory_waiters);
    allocator_init(&device->allocator, device->loop, &devices->accounting->limits);
    return device;
}

static uniqd_status open_executors(struct device *device, uv_async_t *wake, uniqd_error *err) {
    struct backend *backend = device->backend;
    device->executors = calloc(backend->streams, sizeof *device->executors);
    if (!device->executors)
        return error_set(err, UNIQD_E_NOMEM, "no memory for a device's executors");
    for (unsigned stream = 0; stream < backend->streams; stream = ++device->executor_count)
        TRY(executor_open(&device->executors[stream], backend, stream, wake, err));
    return UNIQD_OK;
}

static void close_now(struct device *device) {
    struct device_parts parts = device_take_parts(device);
    device_parts_close(&parts);
}

uniqd_status device_attach(struct device *device, struct backend *backend, uniqd_error *err) {
    const struct devices *devices = device->devices;
    device->backend = backend;
    device->throughput = throughput_of(backend);
    device->idle_since_us = now_us();
    if (devices->options->slice_bytes) backend->slice_bytes = devices->options->slice_bytes;
    allocator_attach(&device->allocator, backend);
    if (device->card) {
        device->allocator.is_integrated = device->card->identity.is_integrated;
        device->card->contexts++;
        card_watch(device->card);
    }
    device_note_refund(device);
    const uniqd_status status = open_executors(device, devices->wake, err);
    if (status != UNIQD_OK) close_now(device);
    return status;
}

uniqd_status devices_add(struct devices *devices, struct backend *backend,
                         const struct gpu_identity *identity, uniqd_error *err) {
    struct device *device = find_slot(devices);
    device->state = DEVICE_SERVING;
    device->jobs_done = 0;
    if (identity) {
        device->card = &devices->cards[identity->ordinal];
        card_init(device->card, device->loop, identity, &devices->options->gpu_share);
    }
    devices->accounting->totals[device->slot] = backend->memory_bytes;
    const uniqd_status status = device_attach(device, backend, err);
    divide_memory(devices);
    devices_note_limits(devices);
    if (status != UNIQD_OK) devices_free_slot(devices, device);
    else if (identity)
        log_line("gpu %u: %s%s", backend->gpu, backend->name,
                 identity->is_under_mps ? ", under MPS" : "");
    else log_line("cpu: %s", backend->name);
    return status;
}

uniqd_status devices_open(struct devices *devices, const struct options *options,
                          struct accounting *accounting, uv_async_t *wake, uniqd_error *err) {
    devices->accounting = accounting;
    devices->wake = wake;
    devices->options = options;
    struct backend *cpu;
    TRY(cpu_open(options->cpu, &cpu, err));
    return devices_add(devices, cpu, NULL, err);
}

struct device_parts device_take_parts(struct device *device) {
    static const struct backend_ops no_ops;
    if (!device_has_context(device)) return (struct device_parts){0};
    if (device->card) device->card->contexts--;
    const struct device_parts parts = {device->backend, device->executors, device->executor_count};
    uv_timer_stop(&device->allocator.trim_timer);
    device->tombstone = *device->backend;
    device->tombstone.ops = &no_ops;
    device->backend = device->allocator.backend = &device->tombstone;
    device->executors = NULL;
    device->executor_count = 0;
    return parts;
}

void device_parts_close(struct device_parts *parts) {
    while (parts->executor_count) executor_close(&parts->executors[--parts->executor_count]);
    free(parts->executors);
    if (parts->backend) parts->backend->ops->close(parts->backend);
}

void devices_free_slot(struct devices *devices, struct device *device) {
    device->state = DEVICE_VACANT;
    divide_memory(devices);
}

void devices_close(struct devices *devices) {
    for (unsigned slot = devices->count; slot-- > 0;)
        if (devices->all[slot].state != DEVICE_VACANT) close_now(&devices->all[slot]);
}

void device_want_context(struct device *gpu) {
    if (gpu->wants_context) return;
    gpu->wants_context = true;
    gpu->devices->on_context_wanted(gpu->devices->manager);
}

void device_await_context(struct device *gpu, struct context_waiter *waiter) {
    TAILQ_INSERT_TAIL(&gpu->context_waiters, waiter, link);
    device_want_context(gpu);
}

void device_answer_waiters(struct device *gpu, uniqd_status status, const uniqd_error *error) {
    for (struct context_waiter *waiter; (waiter = TAILQ_FIRST(&gpu->context_waiters));) {
        TAILQ_REMOVE(&gpu->context_waiters, waiter, link);
        waiter->answer(waiter, status, error);
    }
}

const struct device *devices_first_gpu(const struct devices *devices) {
    for (unsigned slot = 1; slot < devices->count; slot++)
        if (device_serves(&devices->all[slot])) return &devices->all[slot];
    return NULL;
}

int64_t device_capacity(const struct device *device) {
    const uint64_t cap = accounting_cap(device->accounting, device->slot);
    return (int64_t)(cap - MIN(cap, device->accounting->usage[device->slot].unreclaimable));
}

int64_t device_unused(const struct device *device) {
    const struct accounting *accounting = device->accounting;
    return (int64_t)(accounting_cap(accounting, device->slot) -
                     accounting->usage[device->slot].used);
}

struct device *devices_best_gpu(struct devices *devices, int64_t (*score)(const struct device *)) {
    struct device *best = NULL;
    FOR_EACH_GPU (gpu, devices)
        if (device_serves(gpu) && (!best || score(gpu) > score(best))) best = gpu;
    return best;
}
